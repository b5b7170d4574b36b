"""People get the first few alerts of a storm, and then a digest. Each route is counted apart."""

from collections import Counter
from dataclasses import field
from functools import partial

from idwarden.alerts import wording
from idwarden.aws import queues
from idwarden.deployment import names
from idwarden.deployment.settings import Route
from idwarden.model import Cause, Record, Severity, values
from idwarden.primitives.clock import DAY
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen, replace
from idwarden.primitives.text import count
from idwarden.runtime import Runtime
from idwarden.store.table import Conflict, body_of, make_item
from idwarden.store.versioned import Versioned, compare_and_swap, read_versioned

ALERTS_BEFORE_DIGEST = 5
_LISTED = 20


@frozen
class Window:
    sent: dict[str, float] = field(default_factory=dict)
    digest_at: float = 0


@frozen
class Held:
    id: str
    time: str
    severity: Severity
    headline: str
    codes: tuple[str, ...] = ()


def admit(runtime: Runtime, route: Route, record: Record) -> bool:
    """Whether to send the alert now. If not, it has been stored for the digest."""
    if record.trigger.type is Cause.TEST:
        return True
    window = partial(read_versioned, runtime.table, f"storm#{route.id}", _window_of(record), Window())
    try:
        return compare_and_swap(window, partial(_admit, runtime, route, record))
    except Conflict:
        return True  # one alert too many is better than one lost


def _admit(runtime: Runtime, route: Route, record: Record, stored: Versioned[Window]) -> bool:
    now, length = runtime.clock.now(), runtime.settings.timing.digest
    expires = round(now + 14 * DAY)
    sent = {id: time for id, time in stored.value.sent.items() if time > now - length}
    if record.id in sent:
        return True
    if len(sent) < ALERTS_BEFORE_DIGEST and stored.value.digest_at <= now:
        runtime.table.write(stored.setting(replace(stored.value, sent=sent | {record.id: now}), expires=expires))
        return True
    codes = tuple(dict.fromkeys(finding.code for finding in record.findings if finding.matters))
    held = Held(record.id, record.time, record.severity, wording.headline(record), codes)
    runtime.table.write(runtime.table.put(make_item(f"held#{route.id}", record.id, encode(held), expires=expires)))
    # The margin covers a digest that is being put together at this moment.
    if stored.value.digest_at <= runtime.clock.now() + 1:
        queues.send(runtime.cloud, names.DELIVERY_QUEUE, [{"digest": route.id}], delay=length)
        runtime.table.write(stored.setting(replace(stored.value, digest_at=now + length), expires=expires))
    return False


def _window_of(record: Record) -> str:
    """Each cause of critical alerts is counted apart, so that no storm hides a new one."""
    if record.severity is not Severity.CRITICAL:
        return "window"
    codes = sorted({finding.code for finding in record.findings if finding.severity is Severity.CRITICAL})
    # Without the account, since a StackSet or a script uses the same role in each.
    caller = (record.actor.role or record.actor.arn).split(":", 5)[-1] if record.actor and codes else None
    return f"critical#{values.digest([record.kind, codes, caller])}"


def held_for(runtime: Runtime, route: Route) -> list[Held]:
    return [decode(Held, body_of(item)) for item in runtime.table.query("#pk = :pk", pk=f"held#{route.id}")]


def release(runtime: Runtime, route: Route, held: list[Held]) -> None:
    for start in range(0, len(held), 100):
        runtime.table.write(
            *(runtime.table.delete(f"held#{route.id}", each.id) for each in held[start : start + 100])
        )


def digest(held: list[Held]) -> tuple[str, list[str], str]:
    """A title, lines, and the command that lists them all."""
    codes = Counter(code for each in held for code in each.codes or ("cleared",))
    gravest = sorted(held, key=lambda each: -each.severity.rank)[:_LISTED]
    critical = sum(each.severity is Severity.CRITICAL for each in held)
    lines = [
        *(f"{number:,} x {code}" for code, number in codes.most_common(_LISTED)),
        *(f"{each.severity.upper()} {each.headline}" for each in gravest),
        *([f"and {len(held) - _LISTED:,} more"] if len(held) > _LISTED else []),
    ]
    return (
        f"Digest of {count(len(held), 'more alert')}" + f", {critical:,} critical" * bool(critical),
        lines,
        f"idwarden audit --since {min(each.time for each in held)}",
    )

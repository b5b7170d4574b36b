"""People get the first few alerts of a storm, and then a digest. Each route is counted apart."""

from collections import Counter
from contextlib import suppress
from dataclasses import field
from functools import partial

from idwarden.alerts import wording
from idwarden.aws import queues
from idwarden.deployment import names
from idwarden.deployment.settings import Route
from idwarden.model import DISTRUSTED, NOBODY_TRUSTED, Cause, Record, Severity, values
from idwarden.primitives.clock import DAY, HOUR
from idwarden.primitives.codec import decode, encode
from idwarden.primitives.frozen import frozen
from idwarden.primitives.text import count
from idwarden.runtime import Runtime
from idwarden.store.table import Conflict, body_of, make_item
from idwarden.store.versioned import Versioned, compare_and_swap, read_versioned

ALERTS_BEFORE_DIGEST = 5
# While nobody is trusted: this many critical ones, and as many others. With four digests, that is ten messages.
HOURLY_ALERTS_OF_A_CALLER = 3
_LISTED, _KEPT = 20, 14 * DAY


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
    caller: str | None = None


def is_day_one(record: Record) -> bool:
    return NOBODY_TRUSTED in record.details


def comes_in_bulk(record: Record) -> bool:
    return is_day_one(record) or DISTRUSTED in record.details


def admit(runtime: Runtime, route: Route, record: Record) -> bool:
    """Whether to send the alert now. If not, it has been stored for the digest."""
    if record.trigger.type is Cause.TEST:
        return True
    if DISTRUSTED in record.details:  # its operator has seen the list, and everybody else gets it in one message
        _hold(runtime, route, record)
        return False
    limits = [(_window_of(record), ALERTS_BEFORE_DIGEST, runtime.settings.timing.digest)]
    if is_day_one(record):
        critical = record.severity is Severity.CRITICAL
        limits.insert(0, (f"caller#{values.digest([_caller(record), critical])}", HOURLY_ALERTS_OF_A_CALLER, HOUR))
    try:
        for window, most, seconds in limits:
            if not compare_and_swap(
                partial(_window, runtime, route, window), partial(_take, runtime, record, most, seconds)
            ):
                _hold(runtime, route, record)
                return False
    except Conflict:
        return True  # one alert too many is better than one lost
    return True


def _window(runtime: Runtime, route: Route, name: str) -> Versioned[Window]:
    return read_versioned(runtime.table, f"storm#{route.id}", name, Window())


def _take(runtime: Runtime, record: Record, most: int, seconds: float, stored: Versioned[Window]) -> bool:
    """Once a window is full, it stays shut until the next digest."""
    now, window = runtime.clock.now(), stored.value
    sent = {id: time for id, time in window.sent.items() if time > now - seconds}
    if record.id in sent:
        return True
    if window.digest_at > now:
        return False
    has_room = len(sent) < most
    window = Window(sent | {record.id: now}) if has_room else Window(sent, now + runtime.settings.timing.digest)
    runtime.table.write(stored.setting(window, expires=round(now + _KEPT)))
    return has_room


def _hold(runtime: Runtime, route: Route, record: Record) -> None:
    """All of a route's windows share one digest."""
    now, length = runtime.clock.now(), runtime.settings.timing.digest
    codes = tuple(dict.fromkeys(finding.code for finding in record.findings if finding.matters))
    held = Held(record.id, record.time, record.severity, wording.headline(record), codes, _caller(record))
    item = make_item(f"held#{route.id}", record.id, encode(held), expires=round(now + _KEPT))
    runtime.table.write(runtime.table.put(item))
    timer = _window(runtime, route, "digest")
    # The margin covers a digest that is being put together at this moment.
    if timer.value.digest_at <= runtime.clock.now() + 1:
        queues.send(runtime.cloud, names.DELIVERY_QUEUE, [{"digest": route.id}], delay=length)
        with suppress(Conflict):  # another worker has queued one too
            runtime.table.write(timer.setting(Window(digest_at=now + length), expires=round(now + _KEPT)))


def _caller(record: Record) -> str | None:
    """Without the account, since a StackSet or a script uses the same role in each."""
    return (record.actor.role or record.actor.arn).split(":", 5)[-1] if record.actor else None


def _window_of(record: Record) -> str:
    """Each cause of critical alerts is counted apart, so that no storm hides a new one."""
    if record.severity is not Severity.CRITICAL:
        return "window"
    codes = sorted({finding.code for finding in record.findings if finding.severity is Severity.CRITICAL})
    return f"critical#{values.digest([record.kind, codes, _caller(record) if codes else None])}"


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
    callers = Counter(each.caller for each in held if each.caller)
    gravest = sorted(held, key=lambda each: -each.severity.rank)[:_LISTED]
    critical = sum(each.severity is Severity.CRITICAL for each in held)
    lines = [
        *(f"{number:,} x {code}" for code, number in codes.most_common(_LISTED)),
        *(f"{number:,} by {caller}" for caller, number in callers.most_common()[-_LISTED:]),
        *(f"{each.severity.upper()} {each.headline}" for each in gravest),
        *([f"and {len(held) - _LISTED:,} more"] if len(held) > _LISTED else []),
    ]
    return (
        f"Digest of {count(len(held), 'more alert')}" + f", {critical:,} critical" * bool(critical),
        lines,
        f"idwarden audit --since {min(each.time for each in held)}",
    )

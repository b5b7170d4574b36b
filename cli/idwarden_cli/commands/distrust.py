"""`idwarden distrust`."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Context, Option

from idwarden.engine.authorship import hindsight
from idwarden.engine.messages.rejudging import records_of
from idwarden.engine.read.roles import role_kind, suspicion
from idwarden.kinds import KINDS
from idwarden.model import Actor, Record, path_of
from idwarden.model.actors import principal_of, role_of
from idwarden.model.periods import Period
from idwarden.model.records import record_json
from idwarden.model.values import EXISTS, field_of, is_member
from idwarden.primitives.clock import DAY, iso
from idwarden.primitives.text import clip, command, count, series, show
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden.store.fleet import read_fleet
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.errors import FINE, Failure
from idwarden_cli.options import Format, Output, Time, Yes, example
from idwarden_cli.suspect_calls import calls_of, print_calls
from idwarden_cli.terminal import confirm, note, print_json, say, working_through

_LISTED = 50


@example("distrust deploy-web --since 2026-01-05T09:00:00Z --reason 'Its token leaked'")
def distrust(
    context: Context,
    role: Annotated[str, Argument(metavar="ROLE", help="A role's name or ARN.")],
    since: Annotated[str, Option(metavar="TIME", help="Such as 3d, 2026-01-05 or 2026-01-05T09:30:00Z.")],
    reason: Annotated[str, Option(metavar="TEXT")],
    until: Time = None,
    account: Annotated[str | None, Option(metavar="ID", help="[default: each in which it is known]")] = None,
    session: Annotated[str | None, Option(metavar="NAME", help="Only the session of this name.")] = None,
    yes: Yes = False,
    output: Output = Format.TABLE,
) -> int:
    connection = connect(context)
    runtime, now = connection.runtime, connection.clock.now()
    start = int(arguments.moment("--since", since, now))
    end = int(min(now, arguments.moment("--until", until, now, end_of_day=True))) if until else None
    if start > (end or now):
        raise Failure("--since must be in the past, and before --until.")
    period, roles = Period(start, end, session=session), _roles(runtime, role, account)
    name, accounts = roles[0][1], [id for id, _ in roles]

    def is_suspect(caller: Actor) -> bool:
        return role_of(caller) in roles and period.covers(caller)

    calls, was_suspect = calls_of(runtime, name, start, is_suspect), suspicion(runtime)
    leaving = [*_leaving(runtime, calls, lambda caller: is_suspect(caller) or was_suspect(caller))]
    note(
        f"The role {name} in {series(accounts)} made {count(len(calls), 'change')} {period}{':' if calls else '.'}"
    )
    print_calls(calls)
    _print_leaving(leaving)
    changed_roles = (call for call in calls if KINDS[call.kind].is_role)
    if others := sorted({each.resource for each in changed_roles if (each.account, each.name) not in roles}):
        note(
            f"It made or changed {series(others)}. Any of those with a trusted name that it made or opened becomes "
            "suspect too, with changes that are not listed here."
        )
    if start < (reach := _reach(runtime, now)):
        note(
            f"warning: the audit trail reaches back only to {iso(reach)}. Earlier changes stay as they were judged."
        )
    confirm("Distrust it? Nothing is changed in AWS.", yes)
    for spelling in dict.fromkeys(name for _, name in roles):
        ids = [id for id, each in roles if each == spelling]
        connection.control(
            "distrust", role=spelling, accounts=ids, since=start, until=end, session=session, reason=reason
        )
    if output == "json":
        about = {
            "role": name,
            "accounts": accounts,
            "since": iso(start),
            "until": end and iso(end),
            "session": session,
        }
        print_json(about | {"trail_since": iso(reach), "calls": [*map(record_json, calls)], "leaving": leaving})
    else:
        say(f"{name} is suspect {period}. Its changes are now judged again. See: {command('idwarden', 'status')}")
    return FINE


def _roles(runtime: Runtime, written: str, account: str | None) -> list[tuple[str, str]]:
    """Each with its account, as IAM spells it: those that are watched, and those that have made a call."""
    if (kind := role_kind(runtime)) is None:
        raise Failure("This deployment does not watch roles. Add RoleTrust to its kinds setting.")
    owner, sort, name = principal_of(written.strip()) or ("*", "role", written.strip())
    if sort != "role":
        raise Failure(f"{written} is not a role.")
    wanted = {each for each in (owner, account and arguments.accounts([account])[0]) if each and each != "*"}
    watched = {
        (each.account, path_of(each.resource)) for each in runtime.index.statuses() if each.kind == kind.name
    }
    callers = {role_of(record.actor) for record in runtime.audit.search(Query(actor=name))} if name else set()
    found = [each for each in watched | callers if each and each[1].lower() == name.lower() and wanted <= {each[0]}]
    if not found:
        raise Failure(f"idwarden knows no role {written!r} there. See: idwarden status --kind {kind.name}")
    return sorted(found)


def _leaving(runtime: Runtime, calls: list[Record], is_suspect: hindsight.IsSuspect) -> Iterator[dict[str, Any]]:
    def of(resource: str) -> list[hindsight.Disowned]:
        stored, records = runtime.resources.load("", resource), records_of(runtime, resource)
        disowned = hindsight.disowned_values(stored.config, stored.state, records, is_suspect)
        leaving = hindsight.leaving_the_config(stored.config, disowned)
        return [each for each in leaving if each.atom == EXISTS] or leaving

    resources = sorted({call.resource for call in calls})
    for resource, found in zip(resources, working_through("Reading", resources, of, parallel=False), strict=True):
        for each in found:
            member = {"member": each.atom.partition(":")[2]} if is_member(each.atom) else {}
            yield {
                "resource": resource,
                "field": field_of(each.atom),
                **member,
                "value": each.value,
                "back_to": each.trusted_value,
            }


def _print_leaving(leaving: list[dict[str, Any]]) -> None:
    note(f"{count(len(leaving), 'value')} would leave the desired config{':' if leaving else '.'}")
    for each in leaving[:_LISTED]:
        if each["field"] == EXISTS:
            what = "its baseline, since the role made it" if each["value"] else "its deletion"
        elif "member" in each:
            what = f"{each['field']} {'with' if each['value'] else 'without'} {clip(each['member'], 300)}"
        else:
            what = f"{each['field']} of {clip(show(each['value']), 150)}, for {clip(show(each['back_to']), 150)}"
        note(f"  {each['resource']}: {what}")
    if len(leaving) > _LISTED:
        note(f"  and {len(leaving) - _LISTED:,} more, in --output json")


def _reach(runtime: Runtime, now: float) -> float:
    return max(now - runtime.settings.retention_days * DAY, read_fleet(runtime.table).value.installed or 0)

"""`idwarden doctor`."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

from typer import Context

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import ACTIVE, CLOSED, Directory, directory
from idwarden.aws.queues import queue_url
from idwarden.control.operating import QUEUES
from idwarden.coverage.checks import holes, unreachable
from idwarden.coverage.forwarding import checked_regions
from idwarden.coverage.health import health_of, inactive
from idwarden.coverage.intake import intake_hole
from idwarden.coverage.scopes import progress_in
from idwarden.deployment import names
from idwarden.kinds import KINDS
from idwarden.model import GLOBAL, Cause, Finding
from idwarden.primitives.clock import DAY, HOUR, MINUTE, epoch, iso
from idwarden.primitives.text import count
from idwarden.runtime import Runtime
from idwarden.store.audit import Query
from idwarden.store.fleet import read_fleet
from idwarden_cli import arguments
from idwarden_cli.connection import connect
from idwarden_cli.errors import DRIFT, FINE, Failure
from idwarden_cli.options import (
    Accounts,
    Format,
    Output,
    Role,
    example,
)
from idwarden_cli.terminal import Styled, print_json, print_table, say, working_through

_RECENT_RECORDS = 200
_EXAMPLES = 5
_NO_EVENT, _NO_SWEEP = "none lately", "never"
_OF_THE_DEPLOYMENT = ("intake", "subscribers", "queues", "restores", "management_account")


@dataclass(frozen=True)
class Check:
    account: str
    region: str
    check: str
    status: str  # ok, fail or info
    message: str = ""
    fix: str | None = None
    code: str | None = None


@example("doctor --account 111122223333")
def doctor(context: Context, accounts: Accounts = None, role: Role = None, output: Output = Format.TABLE) -> int:
    connection = connect(context)
    runtime, cloud = connection.runtime, connection.cloud(role)
    organization = directory(cloud)
    covered, asked = organization.covered(runtime.settings), arguments.accounts(accounts or ())
    if strangers := sorted(set(asked) - set(covered)):
        raise Failure(
            f"This deployment does not cover account {strangers[0]}. See its ous and excluded_accounts settings."
        )
    chosen = [account for account in asked or covered if organization.account(account).state != CLOSED]
    results = working_through(
        "Checking accounts", chosen, lambda account: list(_account(runtime, cloud, organization, account))
    )
    checks = [*_home(runtime, organization, covered), *(check for found in results for check in found)]
    if output == "json":
        print_json([asdict(check) for check in checks])
    else:
        _print(checks, organization, checked_regions(runtime.settings), runtime.clock.now())
    return DRIFT if any(check.status == "fail" for check in checks) else FINE


def _failed(account: str, region: str, check: str, finding: Finding) -> Check:
    return Check(account, region, check, "fail", finding.message, finding.fix, finding.code)


def _home(runtime: Runtime, organization: Directory, covered: list[str]) -> Iterator[Check]:
    settings, cloud = runtime.settings, runtime.cloud
    here = settings.account, settings.region
    hole = intake_hole(cloud, runtime.kinds.values())
    yield _failed(*here, "intake", hole) if hole else Check(*here, "intake", "ok")
    if off := [name for name in KINDS if name not in runtime.kinds]:
        yield Check(
            *here, "kinds", "info", f"These kinds are off: {', '.join(off)}.", 'Set "kinds": ["all"].', "kinds_off"
        )
    topics = {
        names.ALERT_TOPIC,
        *(
            names.EMAIL_TOPIC if each.channel == "email" else names.chat_topic(each.id)
            for each in settings.routes
            if not each.secret
        ),
    }
    heard = any(route.secret for route in settings.routes)
    for topic in (*sorted(topics), names.ALARM_TOPIC):
        subscriptions = list(
            cloud.home("sns").items(
                "ListSubscriptionsByTopic", "Subscriptions", TopicArn=settings.arn("sns", topic)
            )
        )
        pending = [each["Endpoint"] for each in subscriptions if not each["SubscriptionArn"].startswith("arn:")]
        heard |= topic != names.ALARM_TOPIC and len(subscriptions) > len(pending)
        for endpoint in pending:
            yield Check(
                *here,
                "subscribers",
                "fail",
                f"{endpoint} has not confirmed its subscription to {topic}.",
                "Follow the link in SNS's message.",
                "unconfirmed_subscriber",
            )
        if not subscriptions:
            alarms = topic == names.ALARM_TOPIC
            yield Check(
                *here,
                "subscribers",
                "fail" if alarms else "info",
                f"Nobody subscribes to {topic}.",
                "Set alarm_emails." if alarms else None,
                "no_subscriber",
            )
    if heard:
        yield Check(*here, "subscribers", "ok")
    else:
        yield Check(
            *here,
            "subscribers",
            "fail",
            "No alert reaches anybody.",
            "Add to the subscribers setting, and deploy.",
            "no_subscriber",
        )
    for queue in map(names.dead_letters, QUEUES):
        reply = cloud.home("sqs").call(
            "GetQueueAttributes", QueueUrl=queue_url(cloud, queue), AttributeNames=["ApproximateNumberOfMessages"]
        )
        if number := int(reply["Attributes"]["ApproximateNumberOfMessages"]):
            yield Check(
                *here,
                "queues",
                "fail",
                f"{queue} holds {count(number, 'message')}.",
                "Remove the cause, then run: idwarden replay",
                "dead_letters",
            )
    if pause := read_fleet(runtime.table).value.pause_at(cloud.clock.now()):
        yield Check(
            *here,
            "restores",
            "info",
            f"Restores were paused by {pause.by} at {iso(pause.since)}.",
            "Run: idwarden resume",
            "paused",
        )
    if settings.organization_id and organization.management and organization.management not in covered:
        message = "The management account is not covered, so its Identity Center changes wait for a sweep."
        fix = "Deploy the member template there as a plain stack, and set include_management_account."
        yield Check(organization.management, GLOBAL, "management_account", "info", message, fix, "not_covered")


def _account(runtime: Runtime, cloud: Cloud, organization: Directory, account: str) -> Iterator[Check]:
    if (state := organization.account(account).state) != ACTIVE:
        yield _failed(account, GLOBAL, "account", inactive(account, state))
        return
    try:
        cloud.assume(account)
    except AwsError as error:
        yield _failed(account, GLOBAL, "role", unreachable(cloud, account, error))
        return
    yield Check(account, GLOBAL, "role", "ok")
    for region in checked_regions(runtime.settings):
        for name, findings in holes(cloud, runtime.kinds, account, region).items():
            yield from [_failed(account, region, name, finding) for finding in findings] or [
                Check(account, region, name, "ok")
            ]
    # Only the function can try the role that writes, so its last sweep speaks for it.
    for scope, known in health_of(runtime, account).value.findings.items():
        if not scope.endswith("/Coverage"):
            yield from (_failed(account, each.details.get("region", GLOBAL), "sweep", each) for each in known)
    yield from _activity(runtime, account)


def _activity(runtime: Runtime, account: str) -> Iterator[Check]:
    now, installed = runtime.clock.now(), read_fleet(runtime.table).value.installed
    finished: dict[str, float] = {}
    for scope, cell in progress_in(runtime, account).items():
        finished[scope.region] = min(finished.get(scope.region, now), cell.value.finished)
    for region, time in finished.items():
        overdue = now - (time or installed or now) > 2 * DAY
        fix = "Run: idwarden sweep --wait  If it stalls, see the log of idwarden-reconcile." if overdue else None
        yield Check(
            account,
            region,
            "last_sweep",
            "fail" if overdue else "ok",
            iso(time) if time else _NO_SWEEP,
            fix,
            "sweep_overdue" if overdue else None,
        )
    latest: dict[str, str] = {}
    for record in islice(runtime.audit.search(Query(account=account), _RECENT_RECORDS), _RECENT_RECORDS):
        if record.trigger.type is Cause.EVENT:
            latest.setdefault(record.region, record.time)
    yield from (Check(account, region, "last_event", "ok", latest.get(region, _NO_EVENT)) for region in finished)


def _print(checks: list[Check], organization: Directory, regions: tuple[str, ...], now: float) -> None:
    by_account: dict[str, list[Check]] = {}
    for check in checks:
        if check.check not in _OF_THE_DEPLOYMENT:
            by_account.setdefault(check.account, []).append(check)

    def cell(account: str, region: str) -> Styled:
        here = [check for check in by_account[account] if check.region == region]
        failed = dict.fromkeys(check.check for check in here if check.status == "fail")
        return (" ".join(failed), "red") if failed else ("ok", "green") if here else "?"

    def times(account: str, name: str) -> list[str]:
        return [check.message for check in by_account[account] if check.check == name]

    def summary(account: str) -> list[Styled]:
        events, sweeps = times(account, "last_event"), times(account, "last_sweep")
        last_event = max((time for time in events if time != _NO_EVENT), default=_NO_EVENT if events else "?")
        last_sweep = _NO_SWEEP if _NO_SWEEP in sweeps else min(sweeps, default="?")
        name = organization.account(account).name or ""
        return [account, name, cell(account, GLOBAL), _age(last_event, now), _age(last_sweep, now)]

    print_table(["account", "name", GLOBAL, "last event", "last sweep"], map(summary, by_account))
    across = max(1, (shutil.get_terminal_size().columns - 12) // (max(map(len, regions)) + 2))
    for start in range(0, len(regions), across):
        some = regions[start : start + across]
        say()
        print_table(["account", *some], ([id, *(cell(id, region) for region in some)] for id in by_account))
    say()
    _print_problems(checks)


def _age(time: str, now: float) -> str:
    if not time[0].isdigit():
        return time
    seconds = max(0, now - epoch(time))
    size, unit = (DAY, "d") if seconds >= 2 * DAY else (HOUR, "h") if seconds >= 2 * HOUR else (MINUTE, "m")
    return f"{seconds // size:.0f}{unit} ago"


def _print_problems(checks: list[Check]) -> None:
    """One cause, such as an old template, may show in every rule of every account. Its fix is said once."""
    alike: dict[tuple[str, str | None, str | None], list[Check]] = {}
    for check in sorted(checks, key=lambda check: check.status):
        if check.status != "ok":
            alike.setdefault((check.status, check.code, check.fix), []).append(check)
    for (status, _, fix), group in alike.items():
        for check in group[:_EXAMPLES]:
            say(
                (f"{status}: ", "red" if status == "fail" else "dim"),
                f"{check.account} {check.region} {check.check}: {check.message}",
            )
        if rest := group[_EXAMPLES:]:
            where = count(len({check.account for check in rest}), "account")
            say((f"  and {len(rest):,} more in {where}, which --output json lists", "dim"))
        if fix:
            say(("  fix: ", "dim"), fix)
    failures = sum(check.status == "fail" for check in checks)
    say(f"{count(failures, 'problem')}." if failures else "Every check passed.")

"""The order of the checks. One that cannot be made is skipped, and the others go on."""

from collections.abc import Iterator
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.model import Actor, Record
from idwarden.model.actors import role_of
from idwarden_cli.kinds.cognito_client import selftest as cognito_client
from idwarden_cli.kinds.oidc_provider import selftest as oidc_provider
from idwarden_cli.kinds.permission_set import selftest as permission_set
from idwarden_cli.selftest import specimens
from idwarden_cli.selftest.loop import check_event, check_reads
from idwarden_cli.selftest.plumbing import Inbox, check_aws_source, check_history
from idwarden_cli.selftest.results import ASSUMPTIONS, Results
from idwarden_cli.selftest.scratch import Scratch

CLIENT, PROVIDER, PERMISSION_SET = cognito_client.NAME, oidc_provider.NAME, permission_set.NAME
_CHECKS = {CLIENT: cognito_client.CHECKS, PROVIDER: oidc_provider.CHECKS, PERMISSION_SET: permission_set.CHECKS}
_RESTORES = {"cognito": ("client_restore", "restore_keeps_fields"), "iam": ("provider_restore",)}
_NEEDING_A_READ = (
    "cognito_events",
    "iam_events",
    "caller_named",
    "alert_arrives",
    "client_restore",
    "restore_keeps_fields",
    "provider_restore",
)


def creations(scratch: Scratch, *, identity_center: bool) -> Iterator[str]:
    settings, kinds, account = scratch.runtime.settings, scratch.runtime.kinds, scratch.account
    if CLIENT in kinds:
        yield f"In {account}, {scratch.region}: a user pool without users, and an app client."
    if PROVIDER in kinds:
        yield f"In {account}: an OIDC provider that no role trusts, and a parameter."
    if nouns := [kinds[kind].noun for kind, _ in specimens.SPECIMENS.values() if kind in kinds]:
        yield f"In {account}: one of each of these, which lets nobody in: {', '.join(nouns)}."
    if identity_center:
        yield f"In Identity Center ({settings.identity_center[0]}): an empty permission set, and an empty group."
    yield f"In {settings.account}: a queue that subscribes to the test's alerts, and desired config for the above."


def run_checks(scratch: Scratch, results: Results, identity_center: Cloud | None) -> list[Any]:
    """Gives the CloudTrail events of the test's own calls."""
    for kind, names in _CHECKS.items():
        if kind not in scratch.runtime.kinds:
            results.skip(f"The deployment does not guard {kind}.", *names)
    events = _check_resources(scratch, results)
    with results.trying("aws_source_refused"):
        check_aws_source(scratch, results)
    if PROVIDER in scratch.runtime.kinds:
        with results.trying("parameter_writer"):
            oidc_provider.check_parameter(scratch, results)
    if identity_center and PERMISSION_SET in scratch.runtime.kinds:
        with results.trying(*permission_set.CHECKS):
            permission_set.check_permission_set(scratch, results, identity_center)
    specimens.check_kinds(scratch, results, identity_center)
    results.skip("It takes --identity-center.", *permission_set.CHECKS, "group_read")
    results.skip("What it needs could not be made.", *ASSUMPTIONS)
    return events


def _check_resources(scratch: Scratch, results: Results) -> list[Any]:
    inbox = client = provider = None
    with results.trying("alert_arrives"):
        inbox = Inbox(scratch)
    with results.trying(*cognito_client.CHECKS):
        if client := cognito_client.Client(scratch) if CLIENT in scratch.runtime.kinds else None:
            client.check_new(results)
    with results.trying("iam_events", "provider_restore", "iam_event_shape"):
        provider = oidc_provider.Provider(scratch) if PROVIDER in scratch.runtime.kinds else None
    made = {service: each for service, each in (("cognito", client), ("iam", provider)) if each}
    if not made:
        return []
    readable, calls, events = check_reads(scratch, results, [each.resource for each in made.values()]), {}, []
    for service, each in made.items():
        with results.trying(f"{service}_events", f"{service}_event_shape"):
            calls[service] = each.drift()
    if calls:
        # First, because only the test's own clock can tell how late the history is.
        shapes = {f"{service}_event_shape": (call, made[service].sent) for service, call in calls.items()}
        with results.trying("history_lag", *shapes):
            events = check_history(scratch, results, shapes)
    if not readable:
        results.skip("The deployment could not read the test's resources.", *_NEEDING_A_READ)
    elif calls:
        records = {
            service: check_event(scratch, results, f"{service}_events", call) for service, call in calls.items()
        }
        _check_caller(scratch, results, [each for each in records.values() if each])
        if inbox and any(records.values()):
            with results.trying("alert_arrives"):
                inbox.check(results, [*calls.values()])
        for service, record in records.items():
            with results.trying(*_RESTORES[service]):
                if record:
                    made[service].check_restore(results)
        results.skip("The change's event did not arrive.", *_NEEDING_A_READ)
    if client:
        with results.trying("update_resets"):
            client.check_omitted(results)
    return events


def _check_caller(scratch: Scratch, results: Results, records: list[Record]) -> None:
    if not records:
        results.skip("No event arrived.", "caller_named")
        return
    wrong = [each.actor for each in records if role_of(each.actor) != role_of(Actor(scratch.roles[0]))]
    named = wrong[0].arn if wrong and wrong[0] else "nobody"
    results.judge("caller_named", not wrong, "It names the test's role.", f"It names {named}.")

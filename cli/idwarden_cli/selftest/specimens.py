"""One resource of each watch-only kind, which lets nobody in, and what the deployment should read of it."""

from collections.abc import Callable
from functools import partial

from idwarden.aws.cloud import Cloud
from idwarden.model import GLOBAL, Outcome, Place
from idwarden.model.values import Values
from idwarden.primitives.text import show
from idwarden.store.sweeps import SweepScope, progress_of
from idwarden_cli.kinds import modules
from idwarden_cli.kinds.directory_group import selftest as group
from idwarden_cli.selftest.results import Results
from idwarden_cli.selftest.scratch import Made, Scratch, Specimen

_INSTANCE = "IdentityCenterInstance"
SPECIMENS: dict[str, tuple[str, Callable[[Scratch], Specimen]]] = {
    each.READ_CHECK: (each.NAME, each.specimen) for each in modules("selftest") if hasattr(each, "READ_CHECK")
}


def check_kinds(scratch: Scratch, results: Results, identity_center: Cloud | None) -> None:
    makers = SPECIMENS | (
        {"group_read": ("DirectoryGroup", partial(group.specimen, identity_center))} if identity_center else {}
    )
    calls = []
    for name, (kind, make) in makers.items():
        if kind not in scratch.runtime.kinds:
            results.skip(f"The deployment does not guard {kind}.", name)
            continue
        with results.trying(name):
            specimen = make(scratch)
            resource = scratch.declare({"kind": kind, **specimen.identity}, {})
            _check_read(scratch, results, name, resource, specimen.expected)
            calls += [Made(resource, specimen.operation, scratch.region, scratch.started)] * bool(
                specimen.operation
            )
    _check_events(scratch, results, calls)
    _check_instance(scratch, results)
    if any(each.operation == "CreateRole" for each in calls):
        with results.trying("history_by_name"):
            _check_history(scratch, results)


def _check_read(scratch: Scratch, results: Results, name: str, resource: str, expected: Values) -> None:
    scratch.wait(
        "a read", lambda: (status := scratch.state(resource).shown.status) and status.owner == scratch.name
    )
    state = scratch.state(resource)
    findings, values = state.shown.status.findings if state.shown.status else (), state.read.values
    problems = [each.message for each in findings if each.code.endswith("unreadable")] or [
        f"{field} is {show(values[field]) if field in values else 'unknown'}, not {show(value)}."
        for field, value in expected.items()
        if values.get(field, ...) != value
    ]
    results.judge(name, not problems, "The deployment read what was made.", " ".join(problems))


def _check_events(scratch: Scratch, results: Results, calls: list[Made]) -> None:
    if not calls or results.any_broken("cognito_events", "iam_events", "member_role_reads"):
        results.skip("There is nothing whose events could arrive.", "watch_only_events")
        return
    missing = [each.operation for each in calls if not scratch.record_of_event(each)]
    results.judge("watch_only_events", not missing, "Each was recorded.", f"None arrived of {', '.join(missing)}.")


def _check_instance(scratch: Scratch, results: Results) -> None:
    """There is only the real one, so it is read by a sweep, and never written to."""
    runtime = scratch.runtime
    if _INSTANCE not in runtime.kinds:
        results.skip(f"The deployment does not guard {_INSTANCE}.", "instance_read")
        return
    scope = SweepScope(*runtime.settings.identity_center, _INSTANCE)
    started = scratch.connection.control("sweep", kinds=[_INSTANCE], accounts=[scope.account])["started"]
    swept = scratch.wait("a sweep", lambda: progress_of(runtime.table, scope).value.finished >= started)
    place = Place(scope.account, scope.region, runtime.kinds[_INSTANCE].segment)
    error, status = (
        progress_of(runtime.table, scope).value.error,
        scratch.state(place.resource("instance")).shown.status,
    )
    statuses = [status] if status else []
    problems = [each.message for status in statuses if status.outcome is Outcome.ERROR for each in status.findings]
    if swept and not (error or statuses):
        results.skip("There is no instance.", "instance_read")
    else:
        said = " ".join(problems) or f"The sweep ended with {error or 'no result in time'}. Run: idwarden doctor"
        results.judge("instance_read", swept and not (error or problems), "A sweep read it.", said)


def _check_history(scratch: Scratch, results: Results) -> None:
    def probe() -> bool:
        by_name = [{"AttributeKey": "ResourceName", "AttributeValue": scratch.name}]
        found = scratch.api("cloudtrail", GLOBAL).items("LookupEvents", "Events", LookupAttributes=by_name)
        return any(each["EventName"] == "CreateRole" for each in found)

    if results.any_broken("history_lag"):
        results.skip("CloudTrail's history is late.", "history_by_name")
        return
    found = scratch.wait("CloudTrail's history", probe, scratch.runtime.settings.timing.settle)
    results.judge("history_by_name", found, "It had CreateRole.", "It had no CreateRole under that name.")

"""A set's attachments and assignments are often in another stack than the set, and provisioning can fail."""

from collections.abc import Iterator, Sequence

from idwarden.aws.directory import ACTIVE
from idwarden.kinds.permission_set.fields import ASSIGNMENTS
from idwarden.kinds.permission_set.fields import NAME as NAME
from idwarden.kinds.permission_set.preflight import Needs, predictions, survey
from idwarden.model import Finding, Record, Severity, path_of
from idwarden.primitives.frozen import replace
from idwarden_cli.gate.findings import Forecast, KindChecks
from idwarden_cli.importers.resources import Resource, folded, text_of
from idwarden_cli.importers.unread import UNREAD
from idwarden_cli.kinds.permission_set.resource_types import SET

_MISSING_POLICY = ("missing_customer_policy", "missing_boundary_policy")


def _with_sets_from_elsewhere(resources: list[Resource], statuses: Sequence[Record]) -> list[Resource]:
    """Each stands in for a set that the plan only names, and manages none of its values."""
    own = {text_of(each.get("permission_set_arn", "arn")) for each in resources if each.type is SET}
    namers = {text_of(each.get("permission_set_arn")): each for each in reversed(resources)}
    return [
        *(each for each in resources if each.type is not UNREAD),  # the gate names those itself
        *(
            Resource(SET, "", namers[arn].address, folded({"arn": arn, "name": path_of(status.resource)}))
            for status in statuses
            if status.kind == NAME and (arn := status.arn) and arn in namers and arn not in own
        ),
    ]


def _preflight(forecast: Forecast) -> Iterator[Finding]:
    if not (forecast.changes and forecast.after):
        return
    known, needs = forecast.known, Needs.of(forecast.after)
    reach = known.kind.access.reach if known and known.kind.access else None
    provisioned = set(reach(known.state.read.memory)) if known and reach else set()
    assigned, already = (
        {each.partition("/")[0] for each in side.get(ASSIGNMENTS, ())} for side in (forecast.after, forecast.live)
    )
    new = assigned - provisioned - already
    accounts = new if needs == Needs.of(forecast.live) else new | provisioned
    inactive = frozenset(each for each in accounts if forecast.directory.account(each).state != ACTIVE)
    for finding in predictions(survey(forecast.cloud, needs, sorted(accounts), new, inactive), set()):
        policy = str(finding.details.get("policy", "")).rpartition("/")[2]
        if finding.code in _MISSING_POLICY and policy in forecast.plan.new_policies:
            message = f"{finding.message} This plan creates a policy of that name, and the gate cannot tell where."
            finding = replace(finding, severity=Severity.INFO, message=message)
        yield finding


CHECKS = KindChecks(_preflight, _with_sets_from_elsewhere)

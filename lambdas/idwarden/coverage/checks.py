"""Looking for holes in one account and region. The daily sweep and `doctor` make the same checks."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Api, Cloud
from idwarden.coverage.forwarding import DESCRIPTION, FORWARDER_PREFIX, ForwardingRule, rules_in
from idwarden.coverage.gaps import UPGRADE_FIX, UPGRADES
from idwarden.coverage.roles import Role, as_outdated, changes_to_policies, changes_to_role, roles_in
from idwarden.deployment import names
from idwarden.deployment.settings import NAME_PREFIX
from idwarden.kinds.protocol import Kind
from idwarden.model import GLOBAL, Finding, Place, Severity
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import command

# CloudFormation does not notice what was changed behind its back, so a plain update would mend nothing.
_REDEPLOY = "Make the rules and roles anew here, as docs/runbook.md describes under Redeploying."


def holes(
    cloud: Cloud, kinds: dict[str, Kind], account: str, region: str, *, retried: bool = False
) -> dict[str, list[Finding]]:
    """The findings of each check, by its name.

    A check that could not be made is a finding too, unless the cause may pass and the caller is `retried`.
    """
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "trail": lambda: _trail(cloud, account, region),
        "rules": lambda: _rules(cloud, kinds, account, region),
        "roles": lambda: _roles(cloud, kinds, account, region),
    }
    found = {}
    for name, check in checks.items():
        try:
            found[name] = list(check())
        except AwsError as error:
            if retried and error.transient:
                raise
            found[name] = [could_not_sweep(region, f"the {name}", error)]
    return found


def unreachable(cloud: Cloud, account: str, error: AwsError) -> Finding:
    return Finding(
        "role_unavailable",
        Severity.HIGH,
        f"The role {cloud.role} cannot be assumed in {account}, so nothing there can be read: {error}",
        fix="Deploy the member template to this account, or add the account to excluded_accounts.",
    )


def could_not_sweep(region: str, what: str, error: AwsError) -> Finding:
    by_policy = "service control policy" in error.message
    return Finding(
        "denied_by_policy" if by_policy else "unreadable",
        Severity.HIGH,
        f"Could not read {what} in {region}: {error}",
        fix="Exempt idwarden's roles from that policy, or take the region out of the regions setting."
        if by_policy
        else "Check the role's permissions, that the region is enabled, and the identity_center setting.",
        details={"region": region},
    )


def _trail(cloud: Cloud, account: str, region: str) -> Iterator[Finding]:
    api = cloud.api("cloudtrail", account, region)
    unreadable, unchecked = None, None
    for trail in api.call("DescribeTrails", includeShadowTrails=True).get("trailList", ()):
        arn = trail["TrailARN"]
        try:
            if (
                (region != cloud.settings.global_region or trail.get("IncludeGlobalServiceEvents"))
                and api.call("GetTrailStatus", Name=arn).get("IsLogging")
                and _logs_management_writes(api.call("GetEventSelectors", TrailName=arn))
            ):
                return
        except AwsError as error:
            # One good trail is enough. AWS may refuse a member the settings of the organization's.
            refused = error.denied or error.code == "TrailNotFoundException"
            if refused and f":{account}:trail/" not in arn and "service control policy" not in error.message:
                unchecked = error
            else:
                unreadable = error
    if unchecked:
        message = (
            f"The organization's trail is there in {region}, and this account may not read what it logs: "
            f"{unchecked}"
        )
        fix = "Check once, from the management account, that it logs management write events."
        yield Finding("trail_unchecked", Severity.INFO, message, fix=fix, details={"region": region})
        return
    if unreadable:
        raise unreadable
    yield Finding(
        "no_trail",
        Severity.HIGH,
        f"No trail is logging management write events in {region}, so EventBridge gets no events there.",
        fix="Start an organization trail for all regions, with global service events and management write events.",
        details={"region": region},
    )


def _logs_management_writes(selectors: dict[str, Any]) -> bool:
    for basic in selectors.get("EventSelectors") or ():
        if basic.get("IncludeManagementEvents", True) and basic.get("ReadWriteType", "All") != "ReadOnly":
            return True
    for advanced in selectors.get("AdvancedEventSelectors") or ():
        equals = {field["Field"]: field.get("Equals") for field in advanced["FieldSelectors"]}
        if equals.get("eventCategory") == ["Management"] and equals.get("readOnly") != ["true"]:
            return True
    return False


def _rules(cloud: Cloud, kinds: dict[str, Kind], account: str, region: str) -> Iterator[Finding]:
    api = cloud.api("events", account, region)
    rules = rules_in(cloud.settings, kinds.values(), region)
    problems = {rule.name: problem for rule in rules if (problem := _rule(cloud, api, rule, region))}
    outdated = any(code == UPGRADES for code, _, _ in problems.values())
    if outdated:
        yield outdated_stack(region)
    for name, (code, what, fix) in problems.items():
        # An earlier template rightly lacks the rules that are new.
        if not (outdated and code in (UPGRADES, "rule_missing")):
            yield Finding(
                code, Severity.HIGH, f"The rule {name} in {region} {what}.", fix=fix, details={"region": region}
            )


def outdated_stack(region: str) -> Finding:
    message = f"The member stack in {region} comes from an earlier template."
    return Finding(UPGRADES, Severity.MEDIUM, message, fix=UPGRADE_FIX, details={"region": region})


def awaits_upgrade(cloud: Cloud, kinds: dict[str, Kind], kind: Kind, place: Place) -> bool:
    """Whether the account's stack is from before this kind had its newest rule, and so may not read it."""
    region = cloud.settings.global_region if place.region == GLOBAL else place.region
    kinds_rules = {f"{NAME_PREFIX}{source.rule}" for source in kind.events.sources}
    api = cloud.api("events", place.account, region)
    # A kind whose calls are all forwarded by another kind's rule has none of its own to look for.
    names = [rule.name for rule in rules_in(cloud.settings, kinds.values(), region) if rule.name in kinds_rules]
    if names and api.find("DescribeRule", "ResourceNotFoundException", Name=names[-1]):
        return False
    return _has_outdated_stack(cloud, kinds, place.account, cloud.settings.region)


def unsearched_region(region: str, error: AwsError) -> Finding:
    """A service control policy that keeps idwarden out of a region keeps everybody out."""
    finding = could_not_sweep(region, "Cognito", error)
    if finding.code == "denied_by_policy":
        return replace(finding, severity=Severity.INFO, fix=None)
    return replace(
        finding, fix=f"Remove the cause or, to leave {region} out on purpose, add it to unguarded_regions."
    )


def _rule(cloud: Cloud, api: Api, rule: ForwardingRule, region: str) -> tuple[str, str, str] | None:
    live = api.find("DescribeRule", "ResourceNotFoundException", Name=rule.name)
    if live is None:
        return "rule_missing", "does not exist", _REDEPLOY
    if live.get("State") == "DISABLED":
        return (
            "rule_disabled",
            "is disabled",
            f"Run: {command('aws', 'events', 'enable-rule', '--name', rule.name, '--region', region)}",
        )
    bus = cloud.settings.arn("events", f"event-bus/{names.BUS}")
    if not any(
        target["Arn"] == bus and target.get("RoleArn", "").endswith(f"/{FORWARDER_PREFIX}{region}")
        for target in api.items("ListTargetsByRule", "Targets", Rule=rule.name)
    ):
        return "rule_changed", "does not forward to idwarden's bus", _REDEPLOY
    if _is_outdated(cloud, live):
        return UPGRADES, "comes from an earlier member template", UPGRADE_FIX
    if json.loads(live.get("EventPattern") or "{}") != rule.pattern:
        return "rule_changed", "has a pattern that is not idwarden's", _REDEPLOY
    return None


def _is_outdated(cloud: Cloud, rule: dict[str, Any]) -> bool:
    description: str = rule.get("Description", "")
    return description.startswith(DESCRIPTION) and cloud.settings.member_version not in description


def _has_outdated_stack(cloud: Cloud, kinds: dict[str, Kind], account: str, region: str) -> bool:
    """Roles carry no version, so the rules of the same stack speak for them."""
    api = cloud.api("events", account, region)
    return any(
        _is_outdated(cloud, api.find("DescribeRule", "ResourceNotFoundException", Name=rule.name) or {})
        for rule in rules_in(cloud.settings, kinds.values(), region)
    )


def _roles(cloud: Cloud, kinds: dict[str, Kind], account: str, region: str) -> Iterator[Finding]:
    for role in roles_in(cloud.settings, kinds.values(), account, region):
        if live := cloud.api("iam", account).find("GetRole", "NoSuchEntity", RoleName=role.name):
            code = "role_changed"
            messages = [*changes_to_role(role, live["Role"])]
            if messages and _has_outdated_stack(cloud, kinds, account, region):
                messages = [*changes_to_role(as_outdated(role, cloud.settings, live["Role"]), live["Role"])]
            messages += _policies(cloud, kinds, account, region, role)
        else:
            code, messages = "role_missing", [f"The role {role.name} does not exist."]
        if messages:
            yield Finding(code, Severity.HIGH, " ".join(messages), fix=_REDEPLOY, details={"region": region})


def _policies(cloud: Cloud, kinds: dict[str, Kind], account: str, region: str, role: Role) -> list[str]:
    """An earlier template rightly grants other things, and is already a finding of the rules' check."""
    try:
        changes = list(changes_to_policies(cloud.api("iam", account), role))
    except AwsError as error:
        # The role that reads comes with the home region's stack, and an earlier one may not read policies.
        if error.denied and _has_outdated_stack(cloud, kinds, account, cloud.settings.region):
            return []
        raise
    return [] if changes and _has_outdated_stack(cloud, kinds, account, region) else changes

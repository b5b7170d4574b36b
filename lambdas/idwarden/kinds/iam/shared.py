"""Customer managed policies and IAM groups. They are no resources: a change to one counts for all who hold it."""

from collections.abc import Iterable, Iterator
from typing import Any

from idwarden.aws.administration import is_aws_policy, referenced_policy
from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Api, Cloud
from idwarden.aws.powers import ADMINISTRATOR, Powers, has, powers_of
from idwarden.kinds.iam import policies
from idwarden.kinds.iam.policies import NO_ENTITY
from idwarden.kinds.protocol import EventSource, Grant, Where
from idwarden.model import GLOBAL, Change, Finding, Place, Severity
from idwarden.model.access import INLINE_KEY, AccessEntry, Link, Links, LinkType, shared_resource, shared_scope
from idwarden.model.events import Event, pick, pick_text
from idwarden.model.values import Values, overlay
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip

POLICY, GROUP = "policy", "group"  # in a change's details, which of them its call was about
_NEW_VERSIONS = ("CreatePolicyVersion", "SetDefaultPolicyVersion")
GROUP_CALLS = tuple(f"{verb}GroupPolicy" for verb in ("Attach", "Detach", "Put", "Delete"))
READS = Grant(
    ("iam:GetPolicy", "iam:GetPolicyVersion", "iam:ListEntitiesForPolicy"),
    ("arn:{partition}:iam::{account}:policy/*",),
)


def source(rule: str, *more: str) -> EventSource:
    changing = (*_NEW_VERSIONS, *more)
    return EventSource(
        rule, "iam", Where.GLOBAL, ("CreatePolicy", *changing), evading_reads=changing, every_sweep=()
    )


def read_policies(cloud: Cloud, account: str, arns: Iterable[str]) -> dict[str, Powers]:
    """The powers of the account's own among these. The history of access gets them too."""
    started, own = cloud.clock.now(), sorted({arn for arn in arns if not is_aws_policy(arn)})
    powers = {arn: powers_of(referenced_policy(cloud, account, arn.partition(":policy")[2])) for arn in own}
    note_policies(cloud, account, powers, started)
    return powers


def listed_powers(listed: Iterable[Reply]) -> dict[str, Powers]:
    return {
        policy["Arn"]: powers_of(version["Document"])
        for policy in listed
        for version in policy["PolicyVersionList"]
        if version["IsDefaultVersion"]
    }


def note_policies(cloud: Cloud, account: str, powers: dict[str, Powers], time: float) -> None:
    if powers:
        read = {shared_resource(account, POLICY, arn): _document(account, each) for arn, each in powers.items()}
        cloud.memo.add_reads(account, read, time)


def _document(account: str, powers: Powers) -> Links:
    return {Link(LinkType.POLICY, shared_scope(account), INLINE_KEY, terms=powers): None}


def read_group(cloud: Cloud, account: str, group: Reply) -> Values:
    started, values = cloud.clock.now(), policies.read(cloud.api("iam", account), "Group", group)
    links = policies.links(shared_scope(account), values)
    cloud.memo.add_reads(account, {shared_resource(account, GROUP, group["GroupName"]): links}, started)
    return values


def administrative(powers: dict[str, Powers]) -> list[str]:
    return [arn for arn, each in powers.items() if has(each, ADMINISTRATOR)]


def changes(kind: str, segment: str, event: Event) -> list[Change]:
    """About the whole place. `locate` finds who holds it."""
    request, place = event.request, str(Place(event.account, GLOBAL, segment))
    unused = event.name == "CreatePolicyVersion" and str(pick(request, "setAsDefault")).lower() != "true"
    if event.refusal or unused:
        return []
    details: dict[str, Any]
    if event.name in GROUP_CALLS:
        sent = policies.sent_by(event)
        details = {GROUP: pick_text(request, "groupName"), "values": sent.values, "replaces": [*sent.replaces]}
        details["what"] = pick_text(request, "policyArn") or pick_text(request, "policyName")
    else:
        document = pick_text(request, "policyDocument")
        details = {POLICY: pick_text(request, "policyArn") or pick_text(request, "policyName")}
        details |= {"powers": [*powers_of(document)]} if document else {"version": pick_text(request, "versionId")}
    return [event.change(kind, place, details=details)] if details.get(GROUP) or details.get(POLICY) else []


def is_shared(change: Change) -> bool:
    return POLICY in change.details or GROUP in change.details


def holders(cloud: Cloud, change: Change, noun: str) -> list[str]:
    """Enters the call in the history of access, and gives the names of the roles or users that it affects."""
    account = Place.of(change.resource).account
    api, details = cloud.api("iam", account), change.details
    if GROUP in details:
        _enter_group_call(cloud, account, change)
        return members(api, details[GROUP])
    if (powers := _powers_sent(api, details)) is not None:
        changes = tuple(link.change(change.time) for link in _document(account, powers))
        resource = shared_resource(account, POLICY, details[POLICY])
        cloud.memo.add_call(AccessEntry(resource, shared_scope(account), changes), change)
    if change.trigger.event_name == "CreatePolicy":
        return []
    names = _holding(api, details[POLICY], noun)
    groups = _holding(api, details[POLICY], "Group") if noun == "User" else []
    return sorted({*names, *(name for group in groups for name in members(api, group))})


def _powers_sent(api: Api, details: dict[str, Any]) -> Powers | None:
    if "powers" in details:
        return tuple(details["powers"])
    about = {"PolicyArn": details[POLICY], "VersionId": details["version"]}
    found = details["version"] and api.find("GetPolicyVersion", NO_ENTITY, **about)
    return powers_of(found["PolicyVersion"]["Document"]) if found else None


def _enter_group_call(cloud: Cloud, account: str, change: Change) -> None:
    scope, values = shared_scope(account), change.details["values"]
    links = policies.links(scope, overlay({}, dict.fromkeys(values, True)))
    sent = [link.change(change.time, present=values[link.atom], name=name) for link, name in links.items()]
    resets = policies.resets(scope, replace(change, replaces=tuple(change.details["replaces"])))
    ended = [link.change(change.time, present=False) for link in resets]
    if changes := sent or ended:
        resource = shared_resource(account, GROUP, change.details[GROUP])
        cloud.memo.add_call(AccessEntry(resource, scope, tuple(changes)), change)


def _holding(api: Api, arn: str, noun: str) -> list[str]:
    listed = api.items("ListEntitiesForPolicy", f"Policy{noun}s", "Marker", PolicyArn=arn, EntityFilter=noun)
    return [each[f"{noun}Name"] for each in _unless_gone(listed)]


def members(api: Api, group: str) -> list[str]:
    return [each["UserName"] for each in _unless_gone(api.items("GetGroup", "Users", "Marker", GroupName=group))]


def _unless_gone(items: Iterator[Reply]) -> list[Reply]:
    try:
        return [*items]
    except AwsError as error:
        if error.code != NO_ENTITY:
            raise
        return []


def notices(change: Change) -> list[Finding]:
    details = change.details
    if GROUP in details:
        message = (
            f"The policies of its group {clip(details[GROUP], 128)} have changed: "
            f"{change.trigger.event_name} with {clip(details['what'] or 'a policy', 700)}."
        )
        about = {GROUP: details[GROUP], POLICY: details["what"]}
        return [
            Finding("group_policy_changed", Severity.HIGH, message, details=about, subjects=((details[GROUP],),))
        ]
    arn = clip(details[POLICY], 700)
    administrator = has(tuple(details.get("powers", ())), ADMINISTRATOR)
    return [
        Finding(
            "referenced_policy_changed",
            Severity.CRITICAL if administrator else Severity.HIGH,
            f"Its policy {arn} has a new default version.{' That gives administrator access.' * administrator}",
            details={"policy": arn},
            subjects=((arn, arn.rpartition("/")[2]),),
        )
    ]

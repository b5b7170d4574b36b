"""Undoing calls on managed policies and IAM groups, which count for all who hold them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Cloud
from idwarden.engine.authorship.hindsight import caller_of
from idwarden.kinds.exchange import Step
from idwarden.kinds.iam.policies import NO_ENTITY
from idwarden.model import Actor, Finding, Record
from idwarden.model.access import INLINE_KEY, shared_resource, shared_scope
from idwarden.model.records import UNDO
from idwarden.model.timeline import grants_in
from idwarden.primitives.clock import epoch
from idwarden.primitives.text import command
from idwarden.runtime import Runtime
from idwarden_cli.undo.items import Item, Result, SharedTask
from idwarden_cli.undo.values import Covers

CODES = ("group_policy_changed", "referenced_policy_changed")
_CLOCK_SKEW = 2


@dataclass
class Shared:
    """The calls on one policy, or on one group's use of one."""

    account: str
    group: str | None
    policy: str  # an ARN, or the name of a group's inline policy
    finding: Finding
    calls: dict[str | None, tuple[str | None, Actor]] = field(default_factory=dict)  # by event ID
    holders: set[str] = field(default_factory=set)

    @property
    def resource(self) -> str:
        return shared_resource(self.account, *(("group", self.group) if self.group else ("policy", self.policy)))


def shared_in(runtime: Runtime, records: Sequence[Record]) -> list[Shared]:
    """Everyone's calls, but for those of an `undo`."""
    found: dict[tuple[str, str | None, str], Shared] = {}
    for record in records:
        for finding in record.findings if (caller := caller_of(record)) and UNDO not in record.details else ():
            if caller and finding.code in CODES and (policy := finding.details.get("policy")):
                account, group = finding.details.get("accounts", [record.account])[0], finding.details.get("group")
                policy = (
                    f"arn:{runtime.settings.partition}:iam::{account}:policy{policy}"
                    if policy[0] == "/"
                    else policy
                )
                key = account, group and group.lower(), policy.lower()
                shared = found.setdefault(key, Shared(account, group, policy, finding))
                shared.calls[record.trigger.event_id] = record.trigger.event_name, caller
                shared.holders.add(record.resource)
    return [*found.values()]


def undoing(runtime: Runtime, cloud: Cloud, shared: Shared, covers: Covers) -> Iterator[Item | SharedTask]:
    calls = sorted(shared.calls.values(), key=lambda call: call[1].time or 0)
    if not (meant := [call for call in calls if covers(call[1])]):
        return
    if shared.group:
        words = f"{meant[-1][0]} changed the policy {shared.policy} of the IAM group {shared.group}."
    else:
        words = f"The policy {shared.policy} got another default version."
    events = {str(id) for id, (_, caller) in shared.calls.items() if covers(caller)}
    item = Item(shared.resource, words, Result.PLANNED, shared.finding.severity, events=events)
    try:
        step = (
            _of_group(runtime, cloud, shared, meant, item)
            if shared.group
            else _of_policy(cloud, shared, meant, item)
        )
    except AwsError as error:
        item.leave(Result.FAILED, f"It could not be read: {error}")
        step = None
    others = [caller for _, caller in calls if not covers(caller) and (caller.time or 0) >= (meant[0][1].time or 0)]
    if others and (step or item.result is Result.BY_HAND):
        item.leave(Result.CHANGED_SINCE, f"{others[-1].arn} has changed it since.")
    if step and item.result is Result.PLANNED:
        name, what = shared.group or shared.policy.rpartition("/")[2], step.params.get("VersionId", shared.policy)
        yield SharedTask(item, step, f"{step.operation} {name} {what}", sorted(shared.holders))
    elif item.result is not Result.PLANNED:
        yield item


def _of_policy(cloud: Cloud, shared: Shared, meant: list[tuple[str | None, Actor]], item: Item) -> Step | None:
    reply = cloud.api("iam", shared.account).find("ListPolicyVersions", NO_ENTITY, PolicyArn=shared.policy)
    versions = sorted(reply["Versions"] if reply else (), key=lambda each: epoch(each["CreateDate"]))
    earlier = [each for each in versions if epoch(each["CreateDate"]) < (meant[0][1].time or 0)]
    chose = any(name == "SetDefaultPolicyVersion" for name, _ in meant)
    if not versions or (not chose and any(each["IsDefaultVersion"] for each in earlier)):
        return None
    made_at = next(epoch(each["CreateDate"]) for each in versions if each["IsDefaultVersion"])
    others = [each for each in earlier if not each["IsDefaultVersion"]]
    if not chose and not _is_time_of(made_at, meant):
        item.leave(Result.CHANGED_SINCE, "Somebody has changed it since.")
    elif not others:
        item.leave(Result.BY_HAND, "No earlier version is left. Deploy the policy again.")
    elif chose or len(others) > 1 or not _was_default(others[0], shared, meant):
        options = "--policy-arn", shared.policy, "--version-id", others[-1]["VersionId"]
        line = command("aws", "iam", "set-default-policy-version", *options)
        doubt = "IAM does not say which version was the default, or who made each."
        item.leave(Result.BY_HAND, f"{doubt} Read the newest of the earlier ones. If it is right, run: {line}")
    else:
        params = {"PolicyArn": shared.policy, "VersionId": others[0]["VersionId"]}
        return Step(f"make {params['VersionId']} the default", "iam", "SetDefaultPolicyVersion", params)
    return None


def _was_default(version: Reply, shared: Shared, meant: list[tuple[str | None, Actor]]) -> bool:
    """The actor may have made one without using it. Only a version that becomes the default has a record."""
    others = [call for call in shared.calls.values() if call not in meant]
    return version["VersionId"] == "v1" or _is_time_of(epoch(version["CreateDate"]), others)


def _is_time_of(time: float, calls: Iterable[tuple[str | None, Actor]]) -> bool:
    return any(abs(time - (caller.time or 0)) <= _CLOCK_SKEW for _, caller in calls)


def _of_group(
    runtime: Runtime, cloud: Cloud, shared: Shared, meant: list[tuple[str | None, Actor]], item: Item
) -> Step | None:
    api, about, is_inline = cloud.api("iam", shared.account), {"GroupName": shared.group}, ":" not in shared.policy
    if is_inline:
        params, key = about | {"PolicyName": shared.policy}, f"{INLINE_KEY}{shared.policy.lower()}/"
        is_there = api.find("GetGroupPolicy", NO_ENTITY, **params) is not None
    else:
        params, key = about | {"PolicyArn": shared.policy}, shared.policy.lower()
        attached = api.find("ListAttachedGroupPolicies", NO_ENTITY, **about) or {}
        is_there = any(each["PolicyArn"].lower() == key for each in attached.get("AttachedPolicies", ()))
    began = meant[0][1].time or 0
    grants = grants_in(
        each for each in runtime.access.entries(shared_scope(shared.account)) if each.resource == shared.resource
    )
    was_there = str(meant[0][0]).startswith("De") or any(
        each.key == key and each.start < began <= math.ceil(min(each.end, began)) for each in grants
    )
    if is_there and not was_there:
        return Step("take it away", "iam", "DeleteGroupPolicy" if is_inline else "DetachGroupPolicy", params)
    if was_there and is_inline:
        item.leave(Result.BY_HAND, "The earlier document is not kept. Deploy the group's policy again.")
    elif was_there and not is_there:
        line = command(
            "aws", "iam", "attach-group-policy", f"--group-name={shared.group}", "--policy-arn", shared.policy
        )
        item.leave(Result.BY_HAND, f"Run: {line}")
    return None

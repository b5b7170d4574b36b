"""The calls on IAM users."""

from collections.abc import Callable

from idwarden.aws.cloud import Cloud
from idwarden.kinds.iam import policies, shared
from idwarden.kinds.iam_user.reading import FIELDS, GROUPS, KEYS, MFA, NAME, PASSWORD, SEGMENT, user_named
from idwarden.kinds.protocol import Events
from idwarden.kinds.table import Call, Calls, Does, Sent
from idwarden.model import GLOBAL, Change, Finding, Place, Severity, path_of
from idwarden.model.actors import principal_of
from idwarden.model.events import Event, pick_text
from idwarden.model.values import EXISTS, member_atom
from idwarden.primitives.frozen import replace


def _identify(event: Event) -> list[str | None]:
    """A call that names no user is about its caller."""
    caller = principal_of(event.actor.arn)
    own = caller[2] if caller and caller[1] == "user" else None
    return [pick_text(event.request, "userName") or pick_text(event.response, "accessKey", "userName") or own]


def _member(field: str, key: str, *, present: bool) -> Callable[[Event], Sent]:
    def sent(event: Event) -> Sent:
        member = pick_text(event.request, key) or pick_text(event.response, "accessKey", key)
        active = present and pick_text(event.request, "status") in (None, "Active")
        return Sent({member_atom(field, member): active}) if member else Sent(vague=True)

    return sent


def _credential(message: str, *names: str) -> list[Call]:
    notice = Finding("credential_changed", Severity.HIGH, message, fix="If that was not meant, revoke it.")
    return [Call(name, Does.OTHER, notice=notice) for name in names]


CALLS = Calls(
    "iam-users",
    "iam",
    _identify,
    (
        Call("CreateUser", Does.CREATE, lambda event: Sent(FIELDS.from_api({}) | policies.at_creation(event))),
        Call("UpdateUser", Does.CREATE, lambda event: Sent(vague=True)),  # see `with_names_resolved`
        Call("DeleteUser", Does.DELETE),
        *(
            Call(f"{verb}AccessKey", Does.UPDATE, _member(KEYS, "accessKeyId", present=verb != "Delete"))
            for verb in ("Create", "Update", "Delete")
        ),
        Call("CreateLoginProfile", Does.UPDATE, lambda event: Sent({PASSWORD: True})),
        Call("DeleteLoginProfile", Does.UPDATE, lambda event: Sent({PASSWORD: False})),
        Call("EnableMFADevice", Does.UPDATE, _member(MFA, "serialNumber", present=True)),
        Call("DeactivateMFADevice", Does.UPDATE, _member(MFA, "serialNumber", present=False)),
        Call("AddUserToGroup", Does.UPDATE, _member(GROUPS, "groupName", present=True)),
        Call("RemoveUserFromGroup", Does.UPDATE, _member(GROUPS, "groupName", present=False)),
        Call("UpdateGroup", Does.UPDATE),
        *policies.calls("User"),
        *_credential("Its password was reset. Whoever chose the new one can sign in.", "UpdateLoginProfile"),
        *_credential(
            "It has a new credential for one service, such as an API key for Bedrock.",
            "CreateServiceSpecificCredential",
            "ResetServiceSpecificCredential",
        ),
    ),
    every_sweep=(),
)


def _group_renamed(event: Event) -> list[Change]:
    before, after = (pick_text(event.request, key) for key in ("groupName", "newGroupName"))
    if event.refusal or not (before and after):
        return []
    values = {member_atom(GROUPS, before): False, member_atom(GROUPS, after): True}
    return [
        event.change(NAME, str(Place(event.account, GLOBAL, SEGMENT)), values=values, details={"members_of": after})
    ]


def with_names_resolved(events: Events) -> Events:
    """A call may name a user in any letter case. A rename deletes one resource, and makes another."""

    def changes(event: Event) -> list[Change]:
        if event.name == "UpdateGroup":
            return _group_renamed(event)
        [change] = events.changes(event)
        if event.name != "UpdateUser" or event.refusal:
            return [change]
        name = pick_text(event.request, "newUserName")
        if name is None or name == path_of(change.resource):
            return [replace(change, values={}, creates=False, vague=False)]
        gone = replace(change, values={EXISTS: False}, creates=False, vague=False)
        return [gone, replace(change, resource=Place.of(change.resource).resource(name))]

    def locate(cloud: Cloud, change: Change) -> list[Change]:
        place, name = Place.of(change.resource), path_of(change.resource)
        if group := change.details.get("members_of"):
            members = shared.members(cloud.api("iam", place.account), group)
            return [replace(change, resource=place.resource(each)) for each in members]
        if not name:
            return [] if change.refusal else events.locate(cloud, change)
        if change.creates or change.resource in cloud.memo.known(change.resource):
            return [change]
        if change.values.get(EXISTS) is not False and (user := user_named(cloud, place.account, name)):
            return [replace(change, resource=place.resource(user["UserName"]))]
        same = [each for each in cloud.memo.known(f"{place}/") if each.lower() == change.resource.lower()]
        return [replace(change, resource=each) for each in same] or ([] if change.refusal else [change])

    return replace(events, changes=changes, locate=locate)

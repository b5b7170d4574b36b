"""Changes of membership, which come from the API, the console and SCIM, each under a source of its own."""

import re
from typing import Any

from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import place_of_instance
from idwarden.kinds.directory_group.reading import MEMBERS, MEMBERSHIPS
from idwarden.kinds.table import Call, Calls, Does, Sent, for_each_candidate
from idwarden.model import Cause, Change, Place, path_of
from idwarden.model.access import DELETED_USERS, DIRECTORY_ID, AccessEntry, LinkChange, LinkType
from idwarden.model.events import Event, pick_text
from idwarden.model.values import member_atom
from idwarden.primitives.clock import MINUTE
from idwarden.primitives.frozen import replace


def _id(data: Any, *paths: str) -> str | None:
    found = (pick_text(data, *path.split(".")) for path in paths)
    return next((each for each in found if each and re.fullmatch(DIRECTORY_ID, each)), None)


def _identify(event: Event) -> list[str | None]:
    return [_id(event.request, "groupId", "id") if "Group" in event.name else None]


def _membership(event: Event) -> Sent:
    user = _id(event.request, "memberId.userId", "member.memberId", "memberId")
    membership = _id(event.request, "membershipId") or _id(event.response, "membershipId")
    values = {member_atom(MEMBERS, user): event.name.startswith(("Add", "Create"))} if user else {}
    details = {key: value for key, value in (("user", user), ("membership", membership)) if value}
    return Sent(values, details=details, vague=not user)


def _user(event: Event) -> Sent:
    return Sent(details={"user": user} if (user := _id(event.request, "userId", "id")) else {}, vague=True)


def _calls(rule: str, service: str, *calls: Call) -> Calls:
    return Calls(
        rule, service, _identify, (*calls, Call("DeleteUser", Does.UPDATE, _user), Call("DeleteGroup", Does.DELETE))
    )


SOURCES = (
    _calls(
        "groups",
        "identitystore",
        *(Call(f"{verb}GroupMembership", Does.UPDATE, _membership) for verb in ("Create", "Delete")),
    ),
    _calls(
        "groups-console",
        "sso-directory",
        *(Call(name, Does.UPDATE, _membership) for name in ("AddMemberToGroup", "RemoveMemberFromGroup")),
    ),
    _calls("groups-scim", "identitystore-scim", Call("PatchGroup", Does.UPDATE, lambda event: Sent(vague=True))),
)


def locate(cloud: Cloud, change: Change) -> list[Change]:
    if (place := place_of_instance(cloud, Place.of(change.resource))) is None:
        return []
    if group := path_of(change.resource):
        if change.trigger.type is Cause.HISTORY and change.details.keys() >= {"membership", "user"}:
            # No read may ever have shown this member, and the call that removed them gives only this ID.
            _from_history(cloud, place).setdefault(place.resource(group), {})[change.details["membership"]] = (
                change.details["user"]
            )
        return [replace(change, resource=place.resource(group))]
    if change.refusal:
        return []
    if change.trigger.event_name == "DeleteUser" and (user := change.details.get("user")):
        deletion = LinkChange(LinkType.DELETION, user, change.time)
        cloud.memo.add_call(AccessEntry(str(place), DELETED_USERS, (deletion,)), change)
    if not change.details:
        return for_each_candidate(replace(change, resource=str(place)), cloud.memo.known(f"{place}/"))[1:]
    known = (*_memberships(cloud, place, change.time).items(), *_from_history(cloud, place).items())
    removals = {
        resource: user
        for resource, memberships in known
        for membership, user in memberships.items()
        if membership == change.details.get("membership") or user == change.details.get("user")
    }
    return [
        replace(change, resource=resource, values={member_atom(MEMBERS, user): False}, vague=False, details={})
        for resource, user in removals.items()
    ]


def _from_history(cloud: Cloud, place: Place) -> dict[str, dict[str, str]]:
    """A search goes through the calls that add members before those that remove them."""
    return cloud.cached(("memberships in the history", place), 15 * MINUTE, dict)


def _memberships(cloud: Cloud, place: Place, since: float) -> dict[str, dict[str, str]]:
    """As they were noted at some time after the call, so that a burst of calls shares one load."""

    def load() -> dict[str, dict[str, str]]:
        return {each: cloud.memo.get(f"{MEMBERSHIPS}{each}") or {} for each in cloud.memo.known(f"{place}/")}

    return cloud.cached((MEMBERSHIPS, place), min(MINUTE, cloud.clock.now() - since - 1), load)

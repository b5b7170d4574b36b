"""The calls on roles. Most are about roles that only run AWS's services, and those are dropped."""

from typing import Any

from idwarden.aws.calls import Reply
from idwarden.aws.cloud import Cloud
from idwarden.aws.trust import lets_others_in
from idwarden.kinds.iam import policies
from idwarden.kinds.role_trust.reading import TRUST_FIELD, is_checked_elsewhere, is_open, role_named
from idwarden.kinds.role_trust.statements import TRUST
from idwarden.kinds.table import Call, Calls, Does, Sent, for_each_candidate
from idwarden.model import Cause, Change, Place, path_of
from idwarden.model.actors import IDENTITY_CENTER, role_matches, service_of
from idwarden.model.events import Event, pick, pick_text
from idwarden.model.values import EXISTS
from idwarden.primitives.clock import HOUR, MINUTE, epoch
from idwarden.primitives.frozen import replace

_FRESH_SECONDS = 30


def _identify(event: Event) -> list[str | None]:
    return [pick_text(event.response, "role", "roleName") or pick_text(event.request, "roleName")]


def _trust(given: Any) -> Sent:
    values = TRUST_FIELD.from_api({"AssumeRolePolicyDocument": given}, defaults=False)
    return Sent(values, vague=not values)


def _created(event: Event) -> Sent:
    sent = _trust(pick(event.request, "assumeRolePolicyDocument"))
    return replace(sent, values=sent.values | policies.at_creation(event))


SOURCES = (
    Calls(
        "role-trust",
        "iam",
        _identify,
        (
            Call("CreateRole", Does.CREATE, _created),
            Call(
                "AcquireRole",
                Does.CREATE,
                lambda event: _trust(pick(event.response, "role", "assumeRolePolicyDocument")),
            ),
            Call(
                "UpdateAssumeRolePolicy", Does.UPDATE, lambda event: _trust(pick(event.request, "policyDocument"))
            ),
            Call("DeleteRole", Does.DELETE),
        ),
        every_sweep=("UpdateAssumeRolePolicy",),  # a role that it has opened would seem to have been found so
    ),
    Calls("role-policies", "iam", _identify, policies.calls("Role"), every_sweep=()),
)


def locate(cloud: Cloud, change: Change) -> list[Change]:
    place, name = Place.of(change.resource), path_of(change.resource)
    if service_of(change.actor) == IDENTITY_CENTER or is_checked_elsewhere(name) or (change.refusal and not name):
        return []
    if not name:  # CloudTrail hid which role it was
        roles = cloud.api("iam", place.account).items("ListRoles", "Roles", "Marker", MaxItems=1000)
        listed = [place.resource(role["RoleName"]) for role in roles if is_open(role)]
        return for_each_candidate(change, (*cloud.memo.known(f"{place}/"), *listed))
    opens = change.vague or lets_others_in(change.values.get(TRUST, []))
    if change.trigger.type is Cause.HISTORY and not _may_matter(cloud, place, name, opens=opens):
        return []
    role = None if change.creates else role_named(cloud, place.account, name)
    name = name if change.creates else _spelling(cloud, place, name, change, role)
    change = replace(change, resource=place.resource(name))
    worth_it = (
        opens
        or (role and is_open(role))
        or role_matches(cloud.memo.trusted_roles(place.account), place.account, name)
        or (change.trigger.type is Cause.HISTORY and name.lower() in _opened(cloud, place))
        or change.resource in cloud.memo.known(change.resource, gone=not change.creates)
    )
    return [change] if worth_it else []


def watched_among(cloud: Cloud, place: Place, names: list[str]) -> list[str]:
    known = set(cloud.memo.known(f"{place}/"))
    return [name for name in names if place.resource(name) in known]


def _opened(cloud: Cloud, place: Place) -> set[str]:
    """A search goes through the calls that open roles before the other calls on them."""
    return cloud.cached(("roles opened in the history", place), HOUR, set)


def _may_matter(cloud: Cloud, place: Place, name: str, *, opens: bool) -> bool:
    """With no call to AWS for each, because the history may have thousands of calls on other roles."""

    def watched() -> tuple[set[str], list[str]]:
        known = {path_of(each).lower() for each in cloud.memo.known(f"{place}/", gone=True)}
        return known, [each.lower() for each in cloud.memo.trusted_roles(place.account)]

    known, trusted = cloud.cached(("watched roles", place), _FRESH_SECONDS, watched)
    name, opened = name.lower(), _opened(cloud, place)
    opened.update([name] * opens)
    return name in opened or name in known or role_matches(trusted, place.account, name)


def _spelling(cloud: Cloud, place: Place, name: str, change: Change, role: Reply | None) -> str:
    """A call may name a role in any letter case. A role that was made after the call is not the one it meant."""
    if role and epoch(role["CreateDate"]) < change.time + (change.values.get(EXISTS) is not False):
        return str(role["RoleName"])
    known = [*map(path_of, cloud.cached(("known", place), MINUTE, lambda: cloud.memo.known(f"{place}/")))]
    earlier = [each for each in known if each.lower() == name.lower() and not (role and each == role["RoleName"])]
    return (
        name if name in earlier else next(iter(earlier), role["RoleName"] if role and name not in known else name)
    )

"""Who can assume the roles that are federated or trusted. A resource ID is `account/global/role/name`."""

from typing import Any
from urllib.parse import quote

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Cloud
from idwarden.config.shapes import text
from idwarden.kinds.exchange import Live, Memory, ReadRequest, Watch
from idwarden.kinds.protocol import GivesAccess, Grant, Scope, Where
from idwarden.kinds.role_trust import wording
from idwarden.kinds.role_trust.rules import RULES
from idwarden.kinds.role_trust.statements import (
    TRUST,
    TrustPolicy,
    is_federated,
    statement_in,
    swapped_by_iam,
    way_of,
)
from idwarden.kinds.table import Address, Call, Calls, Does, Field, FieldTable, Sent, table_kind
from idwarden.model import Cause, Change, Place, Severity, path_of
from idwarden.model.access import Link, Links, LinkType
from idwarden.model.actors import IDENTITY_CENTER, role_matches, service_of
from idwarden.model.events import Event, pick, pick_text
from idwarden.model.values import EXISTS, Values, digest, member_atom
from idwarden.primitives.clock import MINUTE, epoch
from idwarden.primitives.frozen import replace

FIELDS = FieldTable(Field(TRUST, "AssumeRolePolicyDocument", TrustPolicy(), [], Severity.HIGH, "way in"))
_FRESH_SECONDS = 30
_MADE_BY_AWS = ("/aws-reserved/", "/aws-service-role/")  # nobody else can make or change a role there


def _role(cloud: Cloud, account: str, name: str) -> Reply | None:
    reply = cloud.api("iam", account).find("GetRole", "NoSuchEntity", RoleName=name)
    return reply["Role"] if reply else None


def _sent_federation(request: ReadRequest) -> bool:
    return any(is_federated(change.values.get(TRUST, [])) for change in request.changes)


def _get(address: Address) -> Live[None] | None:
    role, request = _role(address.cloud, address.place.account, address.ids[0]), address.request
    if not role or role["RoleName"] != address.ids[0]:  # one with other capitals has an ID of its own
        return None
    values = FIELDS.from_api(role)
    if TRUST not in values:
        raise AwsError("MalformedPolicyDocument", "The trust policy could not be parsed.", "GetRole")
    federated = is_federated(values[TRUST])
    # A role may be older than its first record, if it was not worth watching until an update or a new policy.
    updated = any(change.trigger.event_name == "UpdateAssumeRolePolicy" for change in request.changes)
    swapped = swapped_by_iam(request.previous.get(TRUST, []), values[TRUST])
    return Live(
        values,
        None,
        arn=role["Arn"],
        created=epoch(role["CreateDate"]) if federated and not updated else None,
        watch=Watch.FULLY if federated or _sent_federation(request) else Watch.NOT_AT_ALL,
        meaning=wording.meaning(values[TRUST]),
        rule_inputs={"name": role["RoleName"]},
        findings=tuple(wording.deleted_principals(values[TRUST])),
        needs_no_call=lambda atom, value: atom.partition(":")[2] in swapped,
    )


def _list(account: Address) -> list[str]:
    trusted = account.cloud.memo.trusted_roles(account.place.account)
    return [
        role["RoleName"]
        for role in account.api("iam").items("ListRoles", "Roles", "Marker", MaxItems=1000)
        if not role["Path"].startswith(_MADE_BY_AWS)
        and (
            is_federated(FIELDS.from_api(role).get(TRUST, []))
            or role_matches(trusted, account.place.account, role["RoleName"])
        )
    ]


def _reshaped(request: dict[str, Any]) -> dict[str, Any]:
    return request | ({"AssumeRolePolicyDocument": policy} if (policy := pick(request, "policyDocument")) else {})


def _acquired(event: Event) -> Sent:
    values = FIELDS.from_api(pick(event.response, "role"), defaults=False)
    return Sent(values, vague=not values)


_TABLE = table_kind(
    name="RoleTrust",
    noun="role",
    segment="role",
    scope=Scope(Where.GLOBAL, ("iam",), selective=True),
    identity={"name": text(r"[\w+=,.@-]+", "a role's name, without its path", 64)},
    fields=FIELDS,
    reads=(Grant(("iam:ListRoles",), ("*",)), Grant(("iam:GetRole",), ("arn:{partition}:iam::{account}:role/*",))),
    get=_get,
    absent=lambda request: Live(
        {EXISTS: False}, None, watch=Watch.FULLY if _sent_federation(request) else Watch.NOT_AT_ALL
    ),
    list=_list,
    events=Calls(
        "role-trust",
        "iam",
        lambda event: [pick_text(event.response, "role", "roleName") or pick_text(event.request, "roleName")],
        (
            Call("CreateRole", Does.CREATE),
            Call("AcquireRole", Does.CREATE, _acquired),
            Call("UpdateAssumeRolePolicy", Does.UPDATE),
            Call("DeleteRole", Does.DELETE),
        ),
        _reshaped,
    ),
    trusted_services=(IDENTITY_CENTER,),
    rules=RULES,
    console_url=lambda record: (
        f"/iam/home#/roles/details/{quote(path_of(record.resource), safe='')}?section=trust_relationships"
    ),
)


def _locate(cloud: Cloud, change: Change) -> list[Change]:
    """Drops the calls on roles that are not watched, which are most."""
    place, name = Place.of(change.resource), path_of(change.resource)
    if service_of(change.actor) == IDENTITY_CENTER or (change.refusal and not name):
        return []
    if not name:
        return _TABLE.events.locate(cloud, change)
    if change.trigger.type is Cause.HISTORY and not _may_matter(cloud, place, name, change):
        return []
    name = name if change.creates else _spelling(cloud, place, name, change)
    change = replace(change, resource=place.resource(name))
    worth_it = (
        change.vague
        or is_federated(change.values.get(TRUST, []))
        or role_matches(cloud.memo.trusted_roles(place.account), place.account, name)
    )
    return [change] if worth_it or change.resource in cloud.memo.known(change.resource) else []


def _may_matter(cloud: Cloud, place: Place, name: str, change: Change) -> bool:
    """With no call to AWS for each, because the history may have thousands of calls on other roles."""

    def watched() -> tuple[set[str], list[str]]:
        known = {path_of(each).lower() for each in cloud.memo.known(f"{place}/")}
        return known, [each.lower() for each in cloud.memo.trusted_roles(place.account)]

    known, trusted = cloud.cached(("watched roles", place), _FRESH_SECONDS, watched)
    sent_federation = change.vague or is_federated(change.values.get(TRUST, []))
    return sent_federation or name.lower() in known or role_matches(trusted, place.account, name.lower())


def _spelling(cloud: Cloud, place: Place, name: str, change: Change) -> str:
    """A call may name a role in any letter case. A role that was made after the call is not the one it meant."""
    role = _role(cloud, place.account, name)
    if role and epoch(role["CreateDate"]) < change.time + (change.values.get(EXISTS) is not False):
        return str(role["RoleName"])
    known = [*map(path_of, cloud.cached(("known", place), MINUTE, lambda: cloud.memo.known(f"{place}/")))]
    earlier = [each for each in known if each.lower() == name.lower() and not (role and each == role["RoleName"])]
    return (
        name if name in earlier else next(iter(earlier), role["RoleName"] if role and name not in known else name)
    )


def _links(resource: str, values: Values, memory: Memory) -> Links:
    account = Place.of(resource).account
    return {
        Link(LinkType.TRUST, account, digest(way), member_atom(TRUST, way)): wording.who(statement).rstrip(",")
        for way in values.get(TRUST, ())
        if (statement := statement_in(way)).effect == "Allow"
    }


KIND = replace(
    _TABLE,
    events=replace(_TABLE.events, locate=_locate, history_name=path_of),
    compare=wording.compare,
    effect=wording.effect,
    access=GivesAccess(LinkType.TRUST, _links),
    ownership=way_of,
    is_role=True,
)

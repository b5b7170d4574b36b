"""Reading one role, and listing those of an account that are worth watching."""

from typing import Any

from idwarden.aws.calls import AwsError, Reply
from idwarden.aws.cloud import Cloud
from idwarden.aws.powers import Powers
from idwarden.aws.trust import lets_others_in
from idwarden.deployment.settings import MEMBER_ROLE, READER_ROLE
from idwarden.kinds.exchange import Live, Page, ReadRequest, Watch
from idwarden.kinds.iam import policies, shared
from idwarden.kinds.iam.policies import MANAGED, NO_ENTITY
from idwarden.kinds.role_trust import wording
from idwarden.kinds.role_trust.statements import TRUST, TrustPolicy, is_federated, swapped_by_iam
from idwarden.kinds.table import Address, Field, FieldTable
from idwarden.model import Cause, Change, Finding, Place, Severity, Trigger
from idwarden.model.access import ROLES_LISTED
from idwarden.model.actors import role_matches
from idwarden.model.values import EXISTS, Values, digest
from idwarden.primitives.clock import epoch

NAME = "RoleTrust"
TRUST_FIELD = FieldTable(Field(TRUST, "AssumeRolePolicyDocument", TrustPolicy(), [], Severity.HIGH, "way in"))
FIELDS = FieldTable(*TRUST_FIELD.values(), *policies.FIELDS.values())
_MADE_BY_AWS = ("/aws-reserved/", "/aws-service-role/")  # nobody else can make or change a role there


def role_named(cloud: Cloud, account: str, name: str) -> Reply | None:
    reply = cloud.api("iam", account).find("GetRole", NO_ENTITY, RoleName=name)
    return reply["Role"] if reply else None


def is_checked_elsewhere(name: str) -> bool:
    """The checks of coverage know exactly what idwarden's own roles must be."""
    return name.lower() in (MEMBER_ROLE, READER_ROLE)


def is_open(role: Reply) -> bool:
    """True too of a trust policy that cannot be read."""
    trust = TRUST_FIELD.from_api(role).get(TRUST)
    is_ours = role["Path"].startswith(_MADE_BY_AWS) or is_checked_elsewhere(role["RoleName"])
    return not is_ours and (trust is None or lets_others_in(trust))


def get(address: Address) -> Live[None] | None:
    cloud, request, account = address.cloud, address.request, address.place.account
    role = role_named(cloud, account, address.ids[0])
    if not role or role["RoleName"] != address.ids[0]:  # one with other capitals has an ID of its own
        return None
    if (trust := TRUST_FIELD.from_api(role).get(TRUST)) is None:
        raise AwsError("MalformedPolicyDocument", "The trust policy could not be parsed.", "GetRole")
    held, powers, unread = _policies(address, role)
    values, swapped = {TRUST: trust, **held}, swapped_by_iam(request.previous.get(TRUST, []), trust)
    is_trusted = role_matches(cloud.memo.trusted_roles(account), account, role["RoleName"])
    return Live(
        values,
        None,
        arn=role["Arn"],
        created=_created(address, role, trust),
        watch=Watch.FULLY if is_open(role) else _watch(request),
        meaning=wording.meaning(trust),
        rule_inputs={"name": role["RoleName"]},
        findings=(*wording.deleted_principals(trust), *wording.too_wide(role["RoleName"], account, trust), *unread),
        reply=role,
        memory={"arn": role["Arn"], "powers": digest(powers), "administrative": shared.administrative(powers)},
        digest=None if unread else _digest(role, values, powers, is_trusted),
        needs_no_call=lambda atom, value: atom.partition(":")[2] in swapped,
    )


def absent(request: ReadRequest) -> Live[None]:
    return Live({EXISTS: False}, None, watch=_watch(request))


def _watch(request: ReadRequest) -> Watch:
    sent_open = any(lets_others_in(change.values.get(TRUST, [])) for change in request.changes)
    return Watch.FULLY if sent_open else Watch.NOT_AT_ALL


def _policies(address: Address, role: Reply) -> tuple[Values, dict[str, Powers], list[Finding]]:
    """A member stack of an earlier version may read only the trust policy, which must stay guarded meanwhile."""
    try:
        held = policies.read(address.api("iam"), "Role", role)
        return held, shared.read_policies(address.cloud, address.place.account, held[MANAGED]), []
    except AwsError as error:
        if not error.denied or MANAGED in address.request.previous:
            raise
        message = f"What the role may do is not known: {error}"
        return {}, {}, [Finding("policies_unreadable", Severity.INFO, message, fix="Run: idwarden doctor")]


def _created(address: Address, role: Reply, trust: list[str]) -> float | None:
    """None if it may be older than its first record, because it was not worth watching at first."""
    request, created = address.request, epoch(role["CreateDate"])
    updated = any(change.trigger.event_name == "UpdateAssumeRolePolicy" for change in request.changes)
    if request.previous or updated or not is_open(role):
        return None
    if is_federated(trust):
        return created
    # Versions before 0.3.0 passed over the others.
    listed = address.cloud.memo.get(f"{ROLES_LISTED}{address.place.account}")
    return created if listed and created > listed else None


def _digest(role: Reply, values: Values, powers: dict[str, Powers], is_trusted: bool) -> str:
    held = {arn: powers[arn] for arn in values[MANAGED] if arn in powers}
    return digest([role["Arn"], role["RoleId"], values, held, is_trusted])


def list_page(cloud: Cloud, place: Place, cursor: Any, since: float) -> Page:
    """One page, however many IAM has: a role's policies may be on another."""
    started, roles, powers = cloud.clock.now(), list[Reply](), dict[str, Powers]()
    params: dict[str, Any] = {"Filter": ["Role", "LocalManagedPolicy"], "MaxItems": 1000}
    while params.get("Marker", True):
        reply = cloud.api("iam", place.account).call("GetAccountAuthorizationDetails", **params)
        roles += reply.get("RoleDetailList", ())
        powers |= shared.listed_powers(reply.get("Policies", ()))
        params["Marker"] = reply.get("Marker")
    shared.note_policies(cloud, place.account, powers, started)
    if not cloud.memo.get(key := f"{ROLES_LISTED}{place.account}"):
        cloud.memo.put(key, started)
    trusted, digests = cloud.memo.trusted_roles(place.account), {}
    known = set(cloud.memo.known(f"{place}/"))
    for role in roles:
        resource, is_trusted = (
            place.resource(role["RoleName"]),
            role_matches(trusted, place.account, role["RoleName"]),
        )
        if is_open(role) or resource in known or (is_trusted and not role["Path"].startswith(_MADE_BY_AWS)):
            values = TRUST_FIELD.from_api(role) | policies.listed("Role", role)
            digests[resource] = _digest(role, values, powers, is_trusted)
    return Page(tuple(Change(NAME, each, started, Trigger(Cause.SWEEP)) for each in digests), digests=digests)

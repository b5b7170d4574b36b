"""What CloudTrail's events say about permission sets."""

import re
from contextlib import suppress
from typing import Any

from idwarden.aws.calls import AwsError
from idwarden.aws.cloud import Cloud
from idwarden.aws.identity_center import Instance, instance_of, name_for, place_of_instance
from idwarden.kinds.permission_set import catalogue, fields, references
from idwarden.kinds.permission_set.async_requests import REQUESTS
from idwarden.kinds.permission_set.documents import SET_NAME
from idwarden.kinds.permission_set.field_types import reference_from
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, BOUNDARY, CUSTOMER, INLINE, MANAGED, NAME, SEGMENT
from idwarden.kinds.protocol import EventSource, Where
from idwarden.model import Change, Finding, Place, path_of
from idwarden.model.events import Event, pick, pick_text
from idwarden.model.values import EXISTS, MAIN_PART, Values, member_atom
from idwarden.primitives.frozen import replace

_SET_ARN = r"arn:aws[a-z-]*:sso:::permissionSet/[\w.-]{1,40}/ps-[\w./-]{1,40}"
_EDITS = (
    "AttachCustomerManagedPolicyReferenceToPermissionSet",
    "AttachManagedPolicyToPermissionSet",
    "CreateAccountAssignment",
    "CreatePermissionSet",
    "DeleteAccountAssignment",
    "DeleteInlinePolicyFromPermissionSet",
    "DeletePermissionSet",
    "DeletePermissionsBoundaryFromPermissionSet",
    "DetachCustomerManagedPolicyReferenceFromPermissionSet",
    "DetachManagedPolicyFromPermissionSet",
    "PutInlinePolicyToPermissionSet",
    "PutPermissionsBoundaryToPermissionSet",
    "UpdatePermissionSet",
)
# The console and Control Tower may log these. They are undocumented, so no value is read from them.
_OLDER = (
    "AssociateProfile",
    "CreateProfile",
    "DeletePermissionsPolicy",
    "DeleteProfile",
    "DisassociateProfile",
    "PutPermissionsPolicy",
    "UpdateApplicationProfileForAWSAccountInstance",
    "UpdateProfile",
)
SOURCE = EventSource(
    "identity-center", "sso", Where.IDENTITY_CENTER, (*_EDITS, "ProvisionPermissionSet", *_OLDER), _EDITS
)


def changes(event: Event) -> list[Change]:
    """Names the set by ARN or ID, as the event does. `locate` finds its name."""
    if event.name in references.SOURCE.names:
        return references.changes(event)
    request, place = event.request, Place(event.account, event.region, SEGMENT)
    arn = pick_text(request, "permissionSetArn") or pick_text(event.response, "permissionSet", "permissionSetArn")
    id = _matching(arn, _SET_ARN) or _matching(pick_text(request, "permissionSetId"), r"ps-[\w.-]{1,40}")
    name = _matching(pick_text(request, "name"), SET_NAME) if event.name == "CreatePermissionSet" else None
    account = _matching(pick_text(request, "targetId") or pick_text(request, "accountId"), "[0-9]{12}")
    details = {
        key: value for key, value in (("name", name), ("account", account), ("request", _token(event))) if value
    }
    what: dict[str, Any] = {"details": details}
    if event.name in _OLDER:
        what |= {"vague": True, "parts": (MAIN_PART, account) if account else ()}
    elif event.name.endswith("AccountAssignment") and account:
        type = pick_text(request, "principalType")
        principal = _matching(pick_text(request, "principalId"), r"[\w-]{1,64}")
        atom = member_atom(ASSIGNMENTS, f"{account}/{type}/{principal}")
        # The request may yet fail.
        perhaps = {atom: event.name.startswith("Create")} if type in ("USER", "GROUP") and principal else {}
        what |= {"parts": (account,), "perhaps": perhaps, "vague": not perhaps}
    elif event.name in _EDITS:
        what |= {
            "values": (values := _values(event)),
            "vague": not values,
            "creates": event.name == "CreatePermissionSet",
        }
    return [event.change(NAME, place.resource(path) if (path := id or name) else str(place), **what)]


def _matching(text: str | None, pattern: str) -> str | None:
    return text if text and re.fullmatch(pattern, text, re.ASCII) else None


def _token(event: Event) -> str | None:
    for type, request in REQUESTS.items():
        if event.name == request.started_by and not event.refusal:
            id = _matching(pick_text(event.response, request.status, "requestId") or event.request_id, r"[\w-]{36}")
            return id and f"{type}:{id}"
    return None


def _values(event: Event) -> Values:
    request, attaching = event.request, event.name.startswith("Attach")
    match event.name:
        case "CreatePermissionSet":
            return {**fields.EMPTY, **fields.SETTINGS.from_api(request), ASSIGNMENTS: [], EXISTS: True}
        case "UpdatePermissionSet":
            # An omitted relay state is cleared. The others are kept.
            return {"relay_state": None} | fields.SETTINGS.from_api(request, defaults=False)
        case "DeletePermissionSet":
            return {EXISTS: False}
        case "DeleteInlinePolicyFromPermissionSet":
            return {INLINE: None}
        case "DeletePermissionsBoundaryFromPermissionSet":
            return {BOUNDARY: None}
    for name, value in fields.FIELDS.from_api(request, defaults=False).items():
        if value and name in (INLINE, BOUNDARY):
            return {name: value}
    if arn := pick_text(request, "managedPolicyArn"):
        return {member_atom(MANAGED, arn): attaching}
    reference = reference_from(pick(request, "customerManagedPolicyReference"))
    return {member_atom(CUSTOMER, reference): attaching} if reference else {}


def locate(cloud: Cloud, change: Change) -> list[Change]:
    """The management account and the delegated administrator edit the same sets, which have one ID each."""
    if change.made_in:
        return references.locate(cloud, change)
    place, named = place_of_instance(cloud, Place.of(change.resource)), path_of(change.resource)
    if place is None or (instance := instance_of(cloud, place)) is None:
        return []
    if not named:
        hint = replace(
            change,
            resource=str(place),
            values={},
            perhaps={},
            creates=False,
            details={} if not change.refusal else change.details,
        )
        others = [] if change.refusal else cloud.memo.known(f"{place}/")
        return [hint, *(replace(hint, resource=resource, vague=True, rescan=True) for resource in others)]
    arn = named if named.startswith("arn:") else f"{instance.arn.replace(':instance/', ':permissionSet/')}/{named}"
    if change.refusal and _is_about_management(instance, arn, change):
        change = replace(change, details=change.details | {catalogue.OF_MANAGEMENT: True})
    if (name := change.details.get("name")) and name != named:
        cloud.memo.put(arn, name)
    return [replace(change, resource=place.resource(name or name_for(cloud, instance, arn) or arn))]


def _is_about_management(instance: Instance, arn: str, change: Change) -> bool:
    """AWS words its refusal of a delegated administrator like any missing grant, so only the target tells."""
    denied = change.refusal and AwsError(change.refusal.code, "").denied
    if not denied or instance.management in (None, Place.of(change.resource).account):
        return False
    if change.details.get("account") == instance.management:
        return True
    with suppress(AwsError):
        return instance.management in instance.api.items(
            "ListAccountsForProvisionedPermissionSet", "AccountIds", MaxResults=100, **instance.about(arn)
        )
    return False


def notices(change: Change, before: Values, target: Values) -> list[Finding]:
    return [references.notice(change)] if change.made_in else catalogue.notices(change, before, target)


def had_effect(change: Change, before: Values, after: Values) -> bool:
    """Provisioning changes nothing where every account has the latest version."""
    edited = any(before.get(name) != after.get(name) for name in fields.PUBLISHED)
    return edited or bool(before.get(fields.STALE) or after.get(fields.STALE))

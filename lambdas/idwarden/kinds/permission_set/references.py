"""The customer managed policies that a set refers to, whose text each account keeps for itself."""

from collections.abc import Iterable

from idwarden.aws.administration import administrative_references
from idwarden.aws.cloud import Cloud
from idwarden.aws.directory import account_name
from idwarden.aws.identity_center import NOT_FOUND, instance_of, name_for
from idwarden.kinds.permission_set import field_types
from idwarden.kinds.permission_set.fields import (
    BOUNDARY,
    CUSTOMER,
    NAME,
    SEGMENT,
    boundary_reference,
)
from idwarden.kinds.protocol import EventSource, Where
from idwarden.model import GLOBAL, Cause, Change, Finding, Place, Severity
from idwarden.model.events import Event, pick, pick_text
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip

_CALLS = ("CreatePolicyVersion", "SetDefaultPolicyVersion")
SOURCE = EventSource("referenced-policies", "iam", Where.GLOBAL, _CALLS, evading_reads=_CALLS)
_HEARD_IN = "policy calls in "  # then an account: the IDs of its latest events
_SETS_OF = "sets that refer to "  # then a policy's name in lower case, since IAM takes any


def note(cloud: Cloud, set_arn: str, references: Iterable[str]) -> None:
    for reference in references:
        cloud.note(_key(reference), set_arn)


def changes(event: Event) -> list[Change]:
    reference = (pick_text(event.request, "policyArn") or "").partition(f":{event.account}:policy")[2]
    unused = event.name == "CreatePolicyVersion" and str(pick(event.request, "setAsDefault")).lower() != "true"
    if event.refusal or unused or not reference:
        return []
    place = Place(event.account, GLOBAL, SEGMENT)
    details = {"policy": clip(reference, 700), "version": pick_text(event.request, "versionId")}
    return [event.change(NAME, str(place), made_in=event.account, details=details)]


def locate(cloud: Cloud, change: Change) -> list[Change]:
    """One change for each set that refers to the policy now, and is provisioned in the policy's account."""
    place, account, key = (
        Place(*cloud.settings.identity_center, SEGMENT),
        str(change.made_in),
        _key(change.details["policy"]),
    )
    # A call that concerned no set when its event came must not alert later, once a set uses the policy.
    if change.trigger.type is not Cause.HISTORY:
        cloud.note(f"{_HEARD_IN}{account}", str(change.trigger.event_id), most=200)
    elif change.trigger.event_id in (cloud.memo.get(f"{_HEARD_IN}{account}") or ()):
        return []
    if not (arns := cloud.memo.get(key)) or (instance := instance_of(cloud, place)) is None:
        return []
    located = []
    for arn in filter(instance.describe, arns):
        api, about = instance.api, instance.about(arn)
        listed = api.items(
            "ListCustomerManagedPolicyReferencesInPermissionSet", "CustomerManagedPolicyReferences", **about
        )
        boundary = field_types.BOUNDARY.from_api(
            (api.find("GetPermissionsBoundaryForPermissionSet", NOT_FOUND, **about) or {}).get(
                "PermissionsBoundary"
            )
        )
        uses = {boundary_reference({BOUNDARY: boundary}): BOUNDARY} | dict.fromkeys(
            map(field_types.reference_from, listed), CUSTOMER
        )
        reference = next((each for each in uses if each and _key(each) == key), None)
        if reference and account in api.items(
            "ListAccountsForProvisionedPermissionSet", "AccountIds", MaxResults=100, **about
        ):
            details = {
                "policy": reference,
                "version": change.details.get("version"),
                "field": uses[reference],
                "administrator": bool(administrative_references(cloud, [reference], [account])),
                "account_name": account_name(cloud, account),
            }
            located.append(
                replace(change, resource=place.resource(name_for(cloud, instance, arn) or arn), details=details)
            )
    return located


def notice(change: Change) -> Finding:
    details, account = change.details, str(change.made_in)
    policy, is_boundary = details["policy"], details["field"] == BOUNDARY
    where = f"{details['account_name']} ({account})" if details["account_name"] else account
    administrator = details["administrator"] and not is_boundary
    meaning = (
        "Everyone with this set there is now an administrator."
        if administrator
        else "That changes what this set allows there, with no provisioning."
    )
    return Finding(
        "referenced_policy_changed",
        Severity.CRITICAL if administrator else Severity.HIGH,
        f"The {'permissions boundary' if is_boundary else 'customer managed policy'} {policy} has a new default "
        f"version in {where}. {meaning}",
        details["field"],
        details={"policy": policy, "accounts": [account], "administrator": administrator},
        subjects=((policy, policy.rpartition("/")[2]),),
    )


def _key(reference: str) -> str:
    return f"{_SETS_OF}{reference.rpartition('/')[2].lower()}"

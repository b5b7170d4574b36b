"""Settings that no public API reads, so that only their events tell of a change."""

import re

from idwarden.kinds.table import Call, Does, Sent
from idwarden.model import Change, Finding, Severity
from idwarden.model.access import DIRECTORY_ID
from idwarden.model.events import Event, pick_text
from idwarden.primitives.frozen import replace

_CRITICAL, _HIGH = Severity.CRITICAL, Severity.HIGH


def _calls(code: str, severity: Severity, message: str, where: str, *names: str) -> list[Call]:
    notice = Finding(
        code, severity, message, fix=f"If it was not meant, undo it in Identity Center's console, under {where}."
    )
    return [Call(name, Does.OTHER, notice=notice) for name in names]


def _source(*names: str) -> list[Call]:
    message = (
        "The identity source, or a certificate that it signs with, was changed. Whoever controls it can sign in "
        "as anyone."
    )
    return _calls("identity_source_changed", _CRITICAL, message, "Settings, Identity source", *names)


def _mfa(*names: str) -> list[Call]:
    message = "The settings for MFA or for sessions were changed. A password alone may now sign people in."
    return _calls("mfa_settings_changed", _HIGH, message, "Settings, Authentication", *names)


def _scim(severity: Severity, message: str, *names: str) -> list[Call]:
    return _calls("scim_changed", severity, message, "Settings, Automatic provisioning", *names)


def _person(event: Event) -> Sent:
    id = pick_text(event.request, "userId") or pick_text(event.request, "user", "userId") or ""
    return Sent(details={"user": id} if re.fullmatch(DIRECTORY_ID, id) else {})


def _reset(name: str, what: str) -> Call:
    message, fix = (
        f"{what} Whoever did that may be able to sign in as them.",
        "Ask that person if they asked for it.",
    )
    return Call(name, Does.OTHER, _person, Finding("sign_in_reset", Severity.HIGH, message, fix=fix))


def naming_the_person(change: Change, finding: Finding) -> Finding:
    if not (id := change.details.get("user")):
        return finding
    name = change.details.get("name") or id
    return replace(finding, message=f"{finding.message} The user is {name}.", subjects=((id, name),))


SSO = (
    *_source("AssociateDirectory", "DisassociateDirectory", "UpdateDirectoryAssociation"),
    *_mfa("PutMfaDeviceManagementForDirectory", "UpdateSsoConfiguration", "UpdateSSOConfiguration"),
    *_calls(
        "instance_changed",
        _HIGH,
        "The instance's name, encryption key, network limits or use of permission sets was changed.",
        "Settings",
        "UpdateInstance",
    ),
)
DIRECTORY = (
    *_source(
        *(
            f"{verb}ExternalIdPConfigurationForDirectory"
            for verb in ("Create", "Delete", "Disable", "Enable", "Update")
        ),
        "DeleteExternalIdPCertificate",
        "ImportExternalIdPCertificate",
    ),
    *_scim(
        _CRITICAL,
        "SCIM was switched on or given a new token. Its holder can add anyone to any group, and SCIM's changes "
        "are trusted.",
        "CreateBearerToken",
        "CreateProvisioningTenant",
    ),
    *_scim(
        _HIGH,
        "SCIM was switched off or lost a token, so people who leave may keep their access.",
        "DeleteBearerToken",
        "DeleteProvisioningTenant",
    ),
    _reset("UpdatePassword", "A person's password was reset."),
    _reset("DeleteMfaDeviceForUser", "A person's MFA device was removed."),
)

"""Writing a user pool's values back. Each of its updates resets what it is not sent."""

from typing import Any

from idwarden.aws.calls import Reply
from idwarden.aws.user_pools import SERVICE
from idwarden.kinds.exchange import Comparison, Unsafe
from idwarden.kinds.table import PerMember, ReplaceAll, overlaid, writes
from idwarden.kinds.table.overlays import put_at
from idwarden.kinds.user_pool.fields import FIELDS, RISKS, SETTINGS, TRIGGERS, WEB_ACL
from idwarden.model import path_of
from idwarden.model.values import Difference, Values
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import series

_MFA = "mfa_configuration"
FACTORS = ("EmailMfaConfiguration", "SmsMfaConfiguration", "SoftwareTokenMfaConfiguration", "WebAuthnConfiguration")
_RISKS = (
    "AccountTakeoverRiskConfiguration",
    "CompromisedCredentialsRiskConfiguration",
    "RiskExceptionConfiguration",
)
_UPDATABLE = (
    "AccountRecoverySetting", "AcrConfiguration", "AdminCreateUserConfig", "AutoVerifiedAttributes",
    "DcrConfiguration", "DeletionProtection", "DeviceConfiguration", "EmailConfiguration",
    "EmailVerificationMessage", "EmailVerificationSubject", "IssuerConfiguration", "KeyConfiguration",
    "LambdaConfig", "MfaConfiguration", "Policies", "SmsAuthenticationMessage", "SmsConfiguration",
    "SmsVerificationMessage", "UserAttributeUpdateSettings", "UserPoolAddOns", "UserPoolTags", "UserPoolTier",
    "VerificationMessageTemplate",
)  # fmt: skip
_NEVER_SENT = (
    "AliasAttributes", "Arn", "CreationDate", "CustomDomain", "Domain", "EmailConfigurationFailure",
    "EstimatedNumberOfUsers", "Id", "LastModifiedDate", "Name", "SchemaAttributes", "SmsConfigurationFailure",
    "Status", "UserPoolId", "UsernameAttributes", "UsernameConfiguration",
)  # fmt: skip
SENT_BACK = (*_UPDATABLE, *FACTORS, *_RISKS)


def _some(comparison: Comparison[None], settings: Reply, keys: tuple[str, ...]) -> Reply:
    return {"UserPoolId": path_of(comparison.resource)} | {key: settings[key] for key in keys if key in settings}


def _settings(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    reply = comparison.live.reply
    if unknown := sorted(reply.keys() - {*SENT_BACK, *_NEVER_SENT}):
        raise Unsafe.because(
            f"The pool has {series(unknown)}, which this version of idwarden does not know. An update would reset "
            "it. Correct the pool with the tool that manages it."
        )
    others = [each for each in comparison.differences if each.field != TRIGGERS]
    pool = overlaid(reply, FIELDS, replace(comparison, differences=others), values)
    for each in sorted(comparison.differences, key=lambda each: bool(each.desired)):
        if each.field == TRIGGERS:
            _put_trigger(pool, each)
    for name, config in pool.get("LambdaConfig", {}).items():
        if isinstance(config, dict) and config.keys() == {"LambdaVersion"}:
            pool["LambdaConfig"][name] = None  # its function is gone
    pool["LambdaConfig"] = {name: each for name, each in pool.get("LambdaConfig", {}).items() if each}
    # Cognito refuses the older name of a field beside the newer one.
    put_at(pool, ["AdminCreateUserConfig", "UnusedAccountValidityDays"], None)
    return _some(comparison, pool, _UPDATABLE) | {"PoolName": pool["Name"]}


def _put_trigger(pool: Reply, difference: Difference) -> None:
    """A newer trigger is an object with a version. Pre token generation may be given in both ways."""
    name, _, arn = difference.member.partition("=")
    triggers, value = pool.setdefault("LambdaConfig", {}), arn if difference.desired else None
    if name.endswith(("Sender", "Federation")):
        triggers.setdefault(name, {"LambdaVersion": "V1_0"})
        put_at(triggers, [name, "LambdaArn"], value)
        return
    put_at(triggers, [name], value)
    if f"{name}Config" in triggers:
        put_at(triggers, [f"{name}Config", "LambdaArn"], value)


def _factors(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    settings = overlaid(comparison.live.reply, FIELDS, comparison, values)
    return _some(comparison, settings, ("MfaConfiguration", *FACTORS))


def _risks(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    settings = overlaid(comparison.live.reply, FIELDS, comparison, values)
    # The API requires these, and the table reads their absence as these values.
    if leaks := settings.get("CompromisedCredentialsRiskConfiguration"):
        leaks.setdefault("Actions", {"EventAction": "NO_ACTION"})
    if takeover := settings.get("AccountTakeoverRiskConfiguration"):
        for action in takeover.setdefault("Actions", {}).values():
            action.update({"Notify": False, "EventAction": "NO_ACTION"} | action)
    return _some(comparison, settings, _RISKS)


def _web_acl(comparison: Comparison[None], difference: Difference) -> dict[str, Any]:
    return {"ResourceArn": comparison.live.arn} | ({"WebACLArn": difference.desired} if difference.desired else {})


# The settings come first, because the others may depend on the pool's tier, its SMS role or threat protection.
WRITES = writes(
    ReplaceAll(SERVICE, "UpdateUserPool", _settings, tuple(each for each in SETTINGS if each != _MFA), _UPDATABLE),
    ReplaceAll(SERVICE, "SetUserPoolMfaConfig", _factors, (_MFA,), FACTORS),
    ReplaceAll(SERVICE, "SetRiskConfiguration", _risks, tuple(RISKS), _RISKS),
    PerMember("wafv2", WEB_ACL, "the web ACL", "AssociateWebACL", "DisassociateWebACL", _web_acl),
    fields=FIELDS,
)

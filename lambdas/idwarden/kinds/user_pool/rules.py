"""The built-in rules for user pools. A field that a document leaves out breaks none of them."""

from collections.abc import Iterator

from idwarden.config.documents import Body
from idwarden.config.shapes import integer
from idwarden.kinds.protocol import BuiltinRule
from idwarden.kinds.table import forbid
from idwarden.kinds.user_pool.fields import FIELDS, WEB_ACL
from idwarden.model import Finding, Severity
from idwarden.model.values import Values
from idwarden.primitives.text import series

_LEAST = 14
_CLASSES = ("uppercase", "lowercase", "numbers", "symbols")


def _password_policy(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    least, length = rule.get("minimum_length", _LEAST), values.get("password_policy.minimum_length")
    flaws = [f"needs no {each}" for each in _CLASSES if values.get(f"password_policy.require_{each}") is False]
    if length is not None and length < least:
        flaws.insert(0, f"may have {length} characters, where {least} are wanted")
    if flaws:
        message = f"A password {'; '.join(flaws)}."
        yield Finding(
            "weak_password_policy", Severity.MEDIUM, message, "password_policy", live=flaws, fix="Tighten it."
        )


def _temporary_password(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    field = "password_policy.temporary_password_validity_days"
    if (days := values.get(field, 0)) > 7:
        message = f"A temporary password works for {days} days."
        yield Finding("temporary_password_lifetime", Severity.MEDIUM, message, field, 7, days, "Make it 7 at most.")


def _leaked_passwords(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    blocked = values.get("compromised_credentials_action", "BLOCK") == "BLOCK" and _is_enforced(values)
    if not (blocked and "SIGN_IN" in values.get("compromised_credentials_events", ["SIGN_IN"])):
        message, fix = (
            "A password that is known to have leaked signs in.",
            "Enforce threat protection, and block these.",
        )
        yield Finding(
            "leaked_passwords_allowed", Severity.MEDIUM, message, "compromised_credentials_action", fix=fix
        )


def _risky_sign_ins(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    levels = ("low", "medium", "high")
    if allowed := [
        each
        for each in levels
        if values.get(f"account_takeover.{each}", "BLOCK") != "BLOCK" or not _is_enforced(values)
    ]:
        message, fix = (
            f"Sign-ins of {series(allowed)} risk are not blocked.",
            "Enforce threat protection, and block them.",
        )
        yield Finding("risky_sign_ins_allowed", Severity.MEDIUM, message, "account_takeover", live=allowed, fix=fix)


def _is_enforced(values: Values) -> bool:
    return bool(values.get("advanced_security_mode", "ENFORCED") == "ENFORCED")


def _recovery_by_sms(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    if (given := values.get("recovery_mechanisms")) is None:
        return
    ways = FIELDS["recovery_mechanisms"].type.to_spec(given)
    # With none set, Cognito tries the phone number first.
    if not ways or min(ways, key=lambda each: each.get("priority", 1))["name"] == "verified_phone_number":
        message = "A password is recovered by SMS first, so whoever takes over a phone number takes the account."
        yield Finding(
            "sms_recovery_first", Severity.LOW, message, "recovery_mechanisms", fix="Put verified_email first."
        )


# fmt: off
RULES = (
    forbid("mfa_off", "mfa_configuration", ("OFF",), "MFA is off.", "Set it to ON or OPTIONAL."),
    forbid("mfa_not_required", "mfa_configuration", ("OFF", "OPTIONAL"), "Users can go without MFA.",
          "Set it to ON."),
    forbid("self_sign_up", "allow_admin_create_user_only", (False,), "Anyone can sign up.",
           "Let only administrators create users, unless the pool is meant for the public."),
    forbid("threat_protection_off", "advanced_security_mode", ("OFF", "AUDIT"),
          "Threat protection is not enforced.",
           "Set advanced_security_mode to ENFORCED."),
    forbid("custom_auth_unprotected", "custom_auth_mode", (None, "AUDIT"),
           "Threat protection is not enforced for custom authentication.", "Set custom_auth_mode to ENFORCED."),
    forbid("deletion_protection_off", "deletion_protection", ("INACTIVE",),
           "One call can delete the pool and all of its users.", "Set deletion_protection to ACTIVE."),
    forbid("no_web_acl", WEB_ACL, (None,), "No web ACL filters requests to the pool.", "Associate one in AWS WAF."),
    BuiltinRule("weak_password_policy",
          "Passwords may be shorter than `minimum_length` (14), or lack a class of characters.",
                _password_policy, {"minimum_length": integer(6, 99)}, optional=True,
                defaults={"minimum_length": _LEAST}),
    BuiltinRule("temporary_password_lifetime", "A temporary password works for more than 7 days.",
          _temporary_password),
    BuiltinRule("leaked_passwords_allowed", "Sign-ins with leaked passwords are not blocked.", _leaked_passwords),
    BuiltinRule("risky_sign_ins_allowed", "Sign-ins of some level of risk are not blocked.", _risky_sign_ins),
    BuiltinRule("sms_recovery_first", "Passwords are recovered by SMS first.", _recovery_by_sms),
)
# fmt: on

"""What decides who can sign up and sign in to a user pool."""

from typing import Any

from idwarden.config.shapes import choice, integer, nullable, switch, text
from idwarden.kinds.table import FLAG, Field, FieldTable, FieldType, KeyedList, MapOf, Scalar, SetOf, api_paths
from idwarden.model import Severity
from idwarden.model.events import pick, pick_text

_TRIGGERS = (
    "PreSignUp", "CustomMessage", "PostConfirmation", "PreAuthentication", "PostAuthentication",
    "DefineAuthChallenge",
    "CreateAuthChallenge", "VerifyAuthChallengeResponse", "PreTokenGeneration", "UserMigration", "CustomSMSSender",
    "CustomEmailSender", "InboundFederation",
)  # fmt: skip
TRIGGERS, WEB_ACL = "lambda_config", "web_acl_arn"
_LOW, _MEDIUM, _HIGH = Severity.LOW, Severity.MEDIUM, Severity.HIGH
_CONTACTS = SetOf(choice("email", "phone_number"))
_FACTORS = SetOf(choice("PASSWORD", "EMAIL_OTP", "SMS_OTP", "WEB_AUTHN", "SOFTWARE_TOKEN", future="[A-Z_]+"))
_RECOVERY = KeyedList(
    "name",
    {
        "name": ("Name", choice("verified_email", "verified_phone_number", "admin_only")),
        "priority": ("Priority", integer(1, 2)),
    },
)
_RESPONSE = Scalar(choice("BLOCK", "MFA_IF_CONFIGURED", "MFA_REQUIRED", "NO_ACTION"))
_NOT_STOPPED = "Risky sign-ins are no longer stopped."


class _Days(Scalar):
    """Cognito stores its default for 0."""

    def __init__(self) -> None:
        super().__init__(integer(0, 365).then(lambda days: days or 7), int)

    def from_api(self, given: Any) -> Any:
        return super().from_api(given) or 7


def _arn_paths(trigger: str) -> tuple[str, ...]:
    """The newer triggers are objects, which also have a version."""
    return (".LambdaArn",) if trigger.endswith(("Sender", "Federation")) else ("", "Config.LambdaArn")


def _password(name: str, api: str, type: FieldType, default: object, noun: str) -> Field:
    return Field(f"password_policy.{name}", f"Policies.PasswordPolicy.{api}", type, default, _MEDIUM, noun)


# fmt: off
_SETTINGS = (
    Field("name", "Name", Scalar(text(longest=128)), None, _LOW, "the name"),
    Field("mfa_configuration", "MfaConfiguration", Scalar(switch("OFF", "ON", "OPTIONAL")), "OFF", _HIGH, "MFA",
          when={"OFF": "A password alone now signs anyone in.",
          "OPTIONAL": "Users may go without a second factor."}, protects=True),
    Field("allow_admin_create_user_only", "AdminCreateUserConfig.AllowAdminCreateUserOnly", FLAG, False, _HIGH,
          "sign-up by administrators only", when={False: "Anyone can now sign up."}, protects=True),
    Field(TRIGGERS, "LambdaConfig", MapOf(text(longest=2048)), [], _HIGH, "Lambda trigger",
          "That function now runs at this step, where it may admit users, read their codes or change their tokens.",
          "Whatever it checked is no longer checked.", protects=True),
    _password("minimum_length", "MinimumLength", Scalar(integer(6, 99), int), 8, "the shortest password"),
    *(_password(f"require_{each}", f"Require{each.capitalize()}", FLAG, False, f"the need for {each} in passwords")
      for each in ("uppercase", "lowercase", "numbers", "symbols")),
    _password("password_history_size", "PasswordHistorySize", Scalar(integer(0, 24), int), 0,
              "the number of earlier passwords that are refused"),
    _password("temporary_password_validity_days", "TemporaryPasswordValidityDays", _Days(), 7,
              "the number of days for which a temporary password works"),
    Field("allowed_first_auth_factors", "Policies.SignInPolicy.AllowedFirstAuthFactors", _FACTORS, ["PASSWORD"],
          _HIGH, "first factor", "It is now enough to sign in with.", "Users who rely on it cannot sign in.",
          protects=True),
    Field("advanced_security_mode", "UserPoolAddOns.AdvancedSecurityMode",
          Scalar(switch("OFF", "AUDIT", "ENFORCED")),
          "OFF", _HIGH, "threat protection", when={"OFF": _NOT_STOPPED, "AUDIT": _NOT_STOPPED}, protects=True),
    Field("custom_auth_mode", "UserPoolAddOns.AdvancedSecurityAdditionalFlows.CustomAuthMode",
          Scalar(nullable(choice("AUDIT", "ENFORCED"))), None, _MEDIUM,
          "threat protection for custom authentication",
          when={None: _NOT_STOPPED, "AUDIT": _NOT_STOPPED}),
    Field("recovery_mechanisms", "AccountRecoverySetting.RecoveryMechanisms", _RECOVERY, [], _HIGH,
          "way of recovery",
          "Whoever controls that contact can reset the user's password.",
          when_emptied="A verified phone number, or else an email address, now resets a password.", protects=True),
    Field("auto_verified_attributes", "AutoVerifiedAttributes", _CONTACTS, [], _MEDIUM, "verified attribute",
          when_removed="New users no longer prove that it is theirs."),
    Field("attributes_require_verification_before_update",
          "UserAttributeUpdateSettings.AttributesRequireVerificationBeforeUpdate", _CONTACTS, [], _HIGH,
          "attribute that is verified before an update", when_removed="Users can now give one that is not theirs.",
          protects=True),
    Field("deletion_protection", "DeletionProtection", Scalar(choice("ACTIVE", "INACTIVE")), "INACTIVE", _MEDIUM,
          "deletion protection", when={"INACTIVE": "One call now deletes the pool and all of its users."}),
    Field("open_dcr_enabled", "DcrConfiguration.OpenDcrEnabled", FLAG, False, _HIGH, "open registration of clients",
          when={True: "Anyone can now register an app client."}),
)
_RISKS = (
    Field("compromised_credentials_action", "CompromisedCredentialsRiskConfiguration.Actions.EventAction",
          Scalar(choice("BLOCK", "NO_ACTION")), "NO_ACTION", _HIGH, "the response to a leaked password",
          when={"NO_ACTION": "Passwords that are known to have leaked now work."}, protects=True),
    Field("compromised_credentials_events", "CompromisedCredentialsRiskConfiguration.EventFilter",
          SetOf(choice("SIGN_IN", "PASSWORD_CHANGE", "SIGN_UP")), ["PASSWORD_CHANGE", "SIGN_IN", "SIGN_UP"],
          _MEDIUM,
          "check for leaked passwords", when_removed="A leaked password is no longer noticed there."),
    *(Field(f"account_takeover.{level}",
          f"AccountTakeoverRiskConfiguration.Actions.{level.capitalize()}Action.EventAction",
            _RESPONSE, "NO_ACTION", _MEDIUM, f"the response to a sign-in of {level} risk",
            when={"NO_ACTION": _NOT_STOPPED})
      for level in ("low", "medium", "high")),
    Field("skipped_ip_ranges", "RiskExceptionConfiguration.SkippedIPRangeList", SetOf(text()), [], _HIGH,
          "exempt IP range", "Sign-ins from there are never judged risky."),
)
FIELDS = FieldTable(
    *_SETTINGS,
    *_RISKS,
    Field(WEB_ACL, "WebACLArn", Scalar(nullable(text(longest=2048))), None, _MEDIUM, "the web ACL",
          when={None: "No firewall filters sign-ins any more."}),
)
# fmt: on
KNOWN = (
    *(path for path in api_paths(FIELDS) if path != "LambdaConfig"),
    *(f"LambdaConfig.{name}{arn}" for name in _TRIGGERS for arn in _arn_paths(name)),
    # These change without a watched call, or never.
    *("Arn", "CreationDate", "CustomDomain", "Domain", "EmailConfigurationFailure", "EstimatedNumberOfUsers", "Id"),
    *("LastModifiedDate", "SchemaAttributes", "SmsConfigurationFailure", "Status", "UserPoolId", "UserPoolTags"),
    "AdminCreateUserConfig.UnusedAccountValidityDays",  # an older name of a field
)
SETTINGS, RISKS = ([field.name for field in group] for group in (_SETTINGS, _RISKS))


def reshaped(data: dict[str, Any]) -> dict[str, Any]:
    """With each trigger as its function's ARN, and the name where a reply has it."""
    config, shaped = pick(data, "LambdaConfig"), dict(data)
    if isinstance(config, dict):
        found = {
            name: pick_text(config, name)
            or pick_text(config, name, "LambdaArn")
            or pick_text(config, f"{name}Config", "LambdaArn")
            for name in _TRIGGERS
        }
        shaped["LambdaConfig"] = {name: arn for name, arn in found.items() if arn}
    return shaped | ({"Name": name} if (name := pick(data, "PoolName")) else {})

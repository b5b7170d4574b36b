"""User pools, as drafts of `CognitoUserPool` documents."""

from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.kinds.user_pool import KIND
from idwarden.kinds.user_pool.fields import FIELDS, RISKS, SETTINGS, TRIGGERS, reshaped
from idwarden_cli.importers.drafts import Defaults, Draft, Importer, unknown_in
from idwarden_cli.importers.resources import (
    ABSENT,
    Json,
    Resource,
    Type,
    Unknown,
    block,
    described,
    text_of,
)
from idwarden_cli.importers.tables import (
    nested,
    parts_of,
    regional,
    spec_of,
    value_at,
)

_ALIASES = {
    "name": "UserPoolName",
    "allowed_first_auth_factors": "sign_in_policy.allowed_first_auth_factors",
}


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    risks = [each for each in resources if each.type is RISK and each.get("client_id") in (ABSENT, None, "", "ALL")]
    for pool in (each for each in resources if each.type is POOL):
        id = pool.get("user_pool_id", "id")
        spec = spec_of((FIELDS[name] for name in SETTINGS), pool, _ALIASES) | {
            TRIGGERS: _triggers(pool.get(TRIGGERS))
        }
        if pool.get("user_pool_add_ons") in (None, []):
            spec["advanced_security_mode"] = "OFF"
        parts = parts_of(id, risks, "user_pool_id")
        for part in parts if isinstance(parts, list) else ():
            spec |= spec_of((FIELDS[name] for name in RISKS), part)
        yield Draft(
            KIND.name,
            pool,
            regional(pool, defaults, id) | {"user_pool_id": id},
            nested(spec),
            parts if isinstance(parts, list) else (),
        )


def _triggers(given: Any) -> Any:
    if isinstance(config := block(given), Unknown):
        return config
    arns = {
        name: value_at(value, "LambdaArn") if isinstance(value, list | dict) else value
        for name, value in config.items()
    }
    arns = {
        name.removesuffix("config"): arn
        for name, arn in arns.items()
        if arn and arn is not ABSENT and name != "kmskeyid"
    }
    return unknown_in(arns) or reshaped({"LambdaConfig": arns})["LambdaConfig"]


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    pool = reply.get("UserPool")
    return [described(POOL, file, text_of(pool.get("Id")), pool)] if isinstance(pool, dict) else None


POOL = Type(
    ("aws_cognito_user_pool", "awscc_cognito_user_pool"),
    ("cognito:UserPool",),
    ("AWS::Cognito::UserPool",),
    main=True,
    id_attribute="UserPoolId",
    data_source=Type(),
)
RISK = Type(
    ("aws_cognito_risk_configuration", "awscc_cognito_user_pool_risk_configuration_attachment"),
    ("cognito:RiskConfiguration", "cognito:UserPoolRiskConfigurationAttachment"),
    ("AWS::Cognito::UserPoolRiskConfigurationAttachment",),
)
IMPORTER = Importer(
    KIND.name, (POOL, RISK), drafts, _read_reply, {"UserPools": "aws cognito-idp describe-user-pool"}
)

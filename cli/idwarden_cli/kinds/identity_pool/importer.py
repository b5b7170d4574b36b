"""Identity pools and their roles, as drafts of `CognitoIdentityPool` documents."""

from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.kinds.identity_pool import KIND
from idwarden.kinds.identity_pool.fields import FIELDS, MAPPINGS, reshaped
from idwarden_cli.importers.drafts import Defaults, Draft, Importer, unknown_in
from idwarden_cli.importers.resources import ABSENT, Json, Resource, Type, Unknown, described, text_of
from idwarden_cli.importers.tables import (
    converted,
    each_of,
    entry_of,
    parts_of,
    regional,
    spec_of,
    value_at,
)

_ROLES, _MAPPINGS = "roles", "role_mappings"


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    attachments = [each for each in resources if each.type is ATTACHMENT]
    for pool in (each for each in resources if each.type is POOL):
        id, spec = pool.get("identity_pool_id", "id"), spec_of(FIELDS.values(), pool)
        if isinstance(logins := spec["supported_login_providers"], dict) and not unknown_in(logins):
            spec["supported_login_providers"] = reshaped({"SupportedLoginProviders": logins})[
                "SupportedLoginProviders"
            ]
        if isinstance(pools := spec["cognito_identity_providers"], list):
            spec["cognito_identity_providers"] = [{"server_side_token_check": False} | each for each in pools]
        if isinstance(parts := parts_of(id, attachments, "identity_pool_id"), Unknown):
            spec[_ROLES] = parts
        else:
            for part in parts:
                spec |= {
                    _ROLES: converted(FIELDS[_ROLES], part.get(_ROLES)),
                    _MAPPINGS: _mappings(value_at(part.properties, _MAPPINGS)),
                }
        yield Draft(
            KIND.name,
            pool,
            regional(pool, defaults, id) | {"identity_pool_id": id},
            spec,
            parts if isinstance(parts, list) else (),
        )


def _mappings(given: Any) -> Any:
    def rows(mapping: Any) -> list[Any]:
        own = entry_of(MAPPINGS, mapping) | {"provider": value_at(mapping, "IdentityProvider")}
        rules = value_at(mapping, "RulesConfiguration.Rules", "mapping_rule")
        if not isinstance(rules, list) or not rules:
            return [own if rules in (ABSENT, None, []) else rules]
        return [own | entry_of(MAPPINGS, rule) | {"position": number} for number, rule in enumerate(rules, 1)]

    if isinstance(given, dict):  # CloudFormation's key is the provider, unless the entry names one
        given = [
            {"IdentityProvider": key} | each if isinstance(each, dict) else each for key, each in given.items()
        ]
    return each_of(given, rows)


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    type = POOL if "IdentityPoolName" in reply else ATTACHMENT
    return [described(type, file, text_of(reply["IdentityPoolId"]), reply)] if "IdentityPoolId" in reply else None


POOL = Type(
    ("aws_cognito_identity_pool", "awscc_cognito_identity_pool"),
    ("cognito:IdentityPool",),
    ("AWS::Cognito::IdentityPool",),
    main=True,
    id_attribute="Id",
)
ATTACHMENT = Type(
    ("aws_cognito_identity_pool_roles_attachment", "awscc_cognito_identity_pool_role_attachment"),
    ("cognito:IdentityPoolRoleAttachment",),
    ("AWS::Cognito::IdentityPoolRoleAttachment",),
)
IMPORTER = Importer(
    KIND.name,
    (POOL, ATTACHMENT),
    drafts,
    _read_reply,
    {"IdentityPools": "aws cognito-identity describe-identity-pool"},
)

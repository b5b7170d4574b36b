"""App clients, as drafts of `CognitoAppClient` documents."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.config.documents import Body
from idwarden.kinds.cognito_client.fields import (
    ANALYTICS,
    FIELDS,
    NAME,
    ROTATION_OFF,
    TOKEN_FIELDS,
    TOKENS,
    UNITS_FIELD,
    UPDATABLE,
    Token,
)
from idwarden.kinds.table.fields import Field
from idwarden.primitives.durations import UNITS, format_duration, parse_duration
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
from idwarden_cli.importers.resources import (
    ABSENT,
    Json,
    Malformed,
    Resource,
    Type,
    Unknown,
    block,
    described,
    lookup,
    mapping_in,
    place_in,
    text_of,
)
from idwarden_cli.kinds.user_pool.importer import POOL

_BLOCKS = {
    "refresh_token_rotation": ("feature", "retry_grace_period_seconds"),
    "analytics_configuration": (*ANALYTICS,),
}
# CloudFormation reads YAML 1.1, where these are booleans too.
_WORDS = {"yes": True, "on": True, "no": False, "off": False}


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    accounts = {
        text_of(pool.get("user_pool_id", "id")): place_in(pool.get("arn"))[0]
        for pool in resources
        if pool.type in (POOL, POOL.data_source)
    }
    for client in resources:
        if client.type is CLIENT:
            pool = client.get("user_pool_id")
            region, separator, _ = text_of(pool).rpartition("_")
            identity = {
                "account": defaults.account_of(client, accounts.get(pool) if separator else None),
                "region": defaults.region_of(client, region),
                "user_pool_id": pool,
                "client_id": _client_id(client),
            }
            yield Draft(NAME, client, identity, _spec(client))


def written_lifetime(properties: Json, token: Token) -> tuple[int | Unknown, str | Unknown]:
    """The number, which is 0 for AWS's default, and its unit. All of the tools default to the API's units."""
    number, given = _number(lookup(properties, token.lifetime)), lookup(properties, UNITS_FIELD)
    units = {} if given is ABSENT else block(given)
    if isinstance(units, Unknown):
        return number, Unknown(units.why)
    unit = lookup(units, token.name)
    if unit in (ABSENT, None, ""):
        return number, token.default_unit
    unit = text_of(unit).lower()
    return number, unit if unit in UNITS else Unknown(f"is not one of {', '.join(UNITS)}")


def _client_id(client: Resource) -> Any:
    id = client.get("client_id", "id")
    return id.rpartition("|")[2] if isinstance(id, str) else id  # aws-native puts the pool's ID before it


def _spec(client: Resource) -> Body:
    spec, units = {"client_name": client.get("client_name", "name")}, {}
    for token in TOKENS:
        number, units[token.name] = written_lifetime(client.properties, token)
        spec[token.lifetime] = _lifetime(token, number, units[token.name])
    spec[UNITS_FIELD] = units
    return spec | {
        name: _value(field, client.get(name))
        for name, field in FIELDS.items()
        if name not in (*spec, *TOKEN_FIELDS)
    }


def _lifetime(token: Token, number: int | Unknown, unit: str | Unknown) -> str | Unknown:
    if isinstance(number, Unknown):
        return number
    if isinstance(unit, Unknown):
        return Unknown(f"has a unit that {unit.why}")
    if number:
        return format_duration(number * UNITS[unit])
    if parse_duration(token.default) % UNITS[unit]:
        return Unknown(f"is AWS's default of {token.default}, which cannot be written in {unit}")
    return token.default


def _value(field: Field, given: Any) -> Any:
    if isinstance(given, Unknown):
        return given
    if field.name in _BLOCKS:
        parts = block(given)
        if isinstance(parts, Unknown):
            return parts
        found = {name: lookup(parts, name) for name in _BLOCKS[field.name]}
        stated = {name: value for name, value in found.items() if value not in (ABSENT, None, "")}
        return stated or (field.default and dict(ROTATION_OFF))
    if isinstance(field.default, list):
        # The default flows stay unsaid: spelled out, they would conflict with rotation.
        return [] if given in (None, [""]) else given
    if field.name == "auth_session_validity":
        minutes = _number(given)
        return minutes if isinstance(minutes, Unknown) else f"{minutes}m" if minutes else field.default
    if given in (None, ""):
        return field.default
    return _WORDS.get(text_of(given).lower(), given) if isinstance(field.default, bool) else given


def _number(given: Any) -> int | Unknown:
    if isinstance(given, Unknown):
        return given
    match = re.fullmatch(r"\s*([0-9]{1,10})(\.0*)?\s*", "0" if given is None else str(given))
    return int(match[1]) if match else Unknown("is not a whole number")


def _unit_traps(before: Json, planned: Resource) -> Iterator[str]:
    for token in TOKENS:
        number, unit = written_lifetime(planned.properties, token)
        old_number, old_unit = written_lifetime(before, token)
        known = isinstance(number, int) and isinstance(unit, str) and isinstance(old_unit, str)
        if known and number and number == old_number and unit != old_unit:
            yield (
                f"{token.lifetime} stays {number} while its unit changes, "
                f"so {token.noun}s will last {number} {unit}, not {number} {old_unit}."
            )


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    client = mapping_in(reply, "UserPoolClient") or reply  # `--query` drops the wrapper
    if "ClientId" in client and "UserPoolId" in client:
        if client is reply and not UPDATABLE.intersection(client) - {"ClientName"}:
            raise Malformed(f"this only names a client. Import what `{_DESCRIBE}` prints")
        return [described(CLIENT, file, text_of(client["ClientId"]), client, UPDATABLE)]
    return None


_DESCRIBE = "aws cognito-idp describe-user-pool-client"
CLIENT = Type(
    ("aws_cognito_user_pool_client", "aws_cognito_managed_user_pool_client", "awscc_cognito_user_pool_client"),
    ("cognito:UserPoolClient", "cognito:ManagedUserPoolClient"),
    ("AWS::Cognito::UserPoolClient",),
    main=True,
    id_attribute="ClientId",
    plan_warnings=_unit_traps,
)
IMPORTER = Importer(NAME, (CLIENT,), drafts, _read_reply, {"UserPoolClients": _DESCRIBE})

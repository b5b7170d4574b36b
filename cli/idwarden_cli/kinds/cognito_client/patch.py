"""An app client is one resource. Terraform's names are the document's, and CloudFormation's are the API's."""

from collections.abc import Iterator
from typing import Any

from idwarden.kinds.cognito_client.fields import FIELDS, TOKEN_FIELDS, TOKENS, UNITS_FIELD
from idwarden.kinds.cognito_client.fields import NAME as NAME
from idwarden.kinds.table import Struct
from idwarden.primitives.durations import UNITS, parse_duration
from idwarden_cli.kinds.cognito_client.importer import CLIENT
from idwarden_cli.patches.edits import Block, Edit, Tool, Wanted, type_in


def edits(wanted: Wanted, tool: Tool) -> Iterator[Edit]:
    terraform, attributes = tool is Tool.TERRAFORM, dict[str, Any]()
    for name in (each for each in wanted.fields if each not in TOKEN_FIELDS):
        field, value = FIELDS[name], wanted.values[name]
        key = ("name" if name == "client_name" else name) if terraform else field.api
        if isinstance(field.type, Struct) and value is None and terraform:
            yield Edit(None, note=f"Remove the {name} block.")
        elif isinstance(field.type, Struct) and value:
            attributes[key] = Block(value if terraform else field.type.to_api(value))
        else:
            # Terraform keeps what is live where an attribute is null, so only empty text clears one.
            attributes[key] = ("" if terraform else None) if value is None else field.type.to_api(value)
    if TOKEN_FIELDS.intersection(wanted.fields):
        attributes |= _lifetimes(wanted, terraform)
    if attributes:
        yield Edit(type_in(CLIENT, tool), attributes, main=True)


def _lifetimes(wanted: Wanted, terraform: bool) -> dict[str, Any]:
    """All three with their units, since one block holds the units."""
    units = {token: wanted.values[token.unit] for token in TOKENS}
    numbers = {
        token.lifetime if terraform else f"{token.api}Validity": parse_duration(wanted.values[token.lifetime])
        // UNITS[unit]
        for token, unit in units.items()
    }
    block = Block({token.name if terraform else token.api: unit for token, unit in units.items()})
    return numbers | {UNITS_FIELD if terraform else "TokenValidityUnits": block}

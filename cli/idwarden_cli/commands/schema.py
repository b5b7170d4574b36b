"""`idwarden schema`."""

from typing import Annotated, Any

from typer import Argument

from idwarden.config.shapes import choice
from idwarden.model import SCHEMA, Mode, Outcome, Severity
from idwarden.policy.parsing import config_schema
from idwarden_cli import arguments
from idwarden_cli.errors import FINE
from idwarden_cli.options import (
    example,
)
from idwarden_cli.terminal import print_json

_TEXT, _MAYBE = {"type": "string"}, {"type": ["string", "null"]}


@example("schema config > idwarden.schema.json")
def schema(which: Annotated[str, Argument(metavar="[config|record]")] = "config") -> int:
    print_json(
        config_schema()
        if arguments.option("schema", choice("config", "record"), which) == "config"
        else record_schema()
    )
    return FINE


def record_schema() -> dict[str, Any]:
    """Later versions may add fields, and values of `kind`, `outcome` and `type`, so it rules out none."""
    severity = {"enum": [*map(str, Severity)]}
    finding = _object(code=_TEXT, field=_MAYBE, desired={}, live={}, severity=severity, message=_TEXT, fix=_MAYBE)
    actor = _object(arn=_TEXT, via=_TEXT, **dict.fromkeys(("role", "person", "source_ip", "user_agent"), _MAYBE))
    # What is added to `properties` is not required: records that version 0.1.0 archived or sent lack it.
    actor["properties"]["standing"] = {
        "enum": ["deployer", "break_glass", "grantor", "outsider", "idwarden", "unknown"]
    }
    actor["properties"]["run_url"] = _MAYBE
    maybe_actor = {"anyOf": [actor, {"type": "null"}]}
    changes = {"type": "array", "items": _object(field=_TEXT, before={}, after={})}
    finding["properties"] |= {"actor": maybe_actor, "new": {"type": "boolean"}}
    finding["properties"]["commands"] = {"type": "array", "items": _object(purpose=_TEXT, command=_TEXT)}
    record = _object(
        schema={"const": SCHEMA},
        **dict.fromkeys(("id", "kind", "resource", "region"), _TEXT),
        time={"type": "string", "format": "date-time"},
        account={"type": "string", "pattern": "^[0-9]{12}$"},
        **dict.fromkeys(("name", "arn", "account_name", "owner", "incident_id", "incident_opened"), _MAYBE),
        mode={"enum": [*map(str, Mode)]},
        outcome={"type": "string", "examples": [*map(str, Outcome)]},
        severity=severity,
        incident_state={"enum": ["open", "resolved", None]},
        trigger=_object(
            type=_TEXT, **dict.fromkeys(("event_name", "event_id", "event_time", "reason", "commit"), _MAYBE)
        ),
        actor=maybe_actor,
        findings={"type": "array", "items": finding},
        changes=changes,
        actions={"type": "array", "items": _TEXT},
        would_restore={"type": ["boolean", "null"]},
        alert={"type": "boolean"},
        details={"type": "object"},
    )
    record["properties"] |= {
        "affected_accounts": {"type": "array", "items": _TEXT},
        "changes_of": {"enum": ["live", "desired"]},
        "written": changes,
        "why": _MAYBE,
        "names": {"type": "object", "additionalProperties": _TEXT},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "idwarden audit record and alert",
        **record,
    }


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": list(properties), "properties": properties}

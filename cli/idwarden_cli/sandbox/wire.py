"""AWS's JSON, REST and query protocols, from the server's side, driven by botocore's models."""

import base64
import json
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import escape

from idwarden.aws.calls import AwsError, Reply
from idwarden.primitives.clock import epoch


def read_json(body: bytes) -> Any:
    def binary(value: dict[str, Any]) -> dict[str, Any]:
        return (
            {"B": base64.b64decode(value["B"])} if value.keys() == {"B"} and isinstance(value["B"], str) else value
        )

    return json.loads(body or b"{}", object_hook=binary)


def write_json(reply: Reply) -> bytes:
    def plain(value: Any) -> Any:
        return base64.b64encode(value).decode() if isinstance(value, bytes) else epoch(value)

    return json.dumps(reply, default=plain).encode()


def json_error(error: AwsError) -> bytes:
    return write_json({"__type": error.code, "message": error.message, **error.reply})


def rest_operation(model: Any, method: str, path: str) -> str | None:
    """Of a REST service. Only operations that have all of their parameters in the body are found."""
    for name in model.operation_names if model.protocol == "rest-json" else ():
        http = model.operation_model(name).http
        if (http["method"], http["requestUri"].rstrip("/")) == (method, path.rstrip("/")):
            return str(name)
    return None


def read_query(shape: Any, form: dict[str, str], prefix: str = "") -> Any:
    """None for a value that the form does not have."""
    if prefix and prefix not in form and not any(key.startswith(f"{prefix}.") for key in form):
        return None
    if shape.type_name == "structure":
        members = {
            name: read_query(member, form, f"{prefix}.{name}".lstrip(".")) for name, member in shape.members.items()
        }
        return {name: value for name, value in members.items() if value is not None}
    if shape.type_name == "list":
        return _numbered(lambda index: read_query(shape.member, form, f"{prefix}.member.{index}"))
    if shape.type_name == "map":
        key, value = shape.key.serialization.get("name", "key"), shape.value.serialization.get("name", "value")
        keys = _numbered(lambda index: form.get(f"{prefix}.entry.{index}.{key}"))
        return {
            name: read_query(shape.value, form, f"{prefix}.entry.{index}.{value}")
            for index, name in enumerate(keys, 1)
        }
    text = form[prefix]
    return (
        text == "true"
        if shape.type_name == "boolean"
        else int(text)
        if shape.type_name in ("integer", "long")
        else text
    )


def _numbered(read: Any) -> list[Any]:
    items: list[Any] = []
    while (item := read(len(items) + 1)) is not None:
        items.append(item)
    return items


def write_query(operation: Any, reply: Reply, request_id: str) -> bytes:
    name = operation.name
    result = _tag(f"{name}Result", _xml(operation.output_shape, reply)) if operation.output_shape else ""
    return _tag(f"{name}Response", result + _tag("ResponseMetadata", _tag("RequestId", request_id))).encode()


def query_error(error: AwsError) -> bytes:
    fields = _tag("Type", "Sender") + _tag("Code", error.code) + _tag("Message", escape(error.message))
    return _tag("ErrorResponse", _tag("Error", fields)).encode()


def _xml(shape: Any, value: Any) -> str:
    match shape.type_name:
        case "structure":
            return "".join(
                _tag(name, _xml(each, value[name]))
                for name, each in shape.members.items()
                if value.get(name) is not None
            )
        case "list":
            return "".join(_tag("member", _xml(shape.member, each)) for each in value)
        case "map":
            entries = (
                _tag("key", escape(key)) + _tag("value", _xml(shape.value, each)) for key, each in value.items()
            )
            return "".join(_tag("entry", entry) for entry in entries)
        case "timestamp":
            return datetime.fromtimestamp(epoch(value), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        case "boolean":
            return str(value).lower()
    # IAM sends a policy as percent-encoded JSON.
    return quote(json.dumps(value)) if isinstance(value, dict) else escape(str(value))


def _tag(name: str, content: str) -> str:
    return f"<{name}>{content}</{name}>"

"""From what a user wrote to a document. The CLI and the control function both come through here."""

from contextlib import suppress
from functools import cache
from typing import Any

from idwarden.config.documents import Document, DocumentType
from idwarden.config.shapes import At, Problem, TooManyProblems, choice, describe
from idwarden.kinds import KINDS
from idwarden.policy.documents import policy_types
from idwarden.primitives.redaction import redacted


@cache
def document_types() -> dict[str, DocumentType]:
    types = [document for kind in KINDS.values() for document in kind.documents.types]
    return {each.name: each for each in (*types, *policy_types())}


def parse_document(raw: Any) -> tuple[Document | None, list[Problem]]:
    """The document as far as it could be read, and all of its problems."""
    at, types = At(), document_types()
    if not isinstance(raw, dict):
        at.fail(f"expected a document with a kind, found {describe(raw)}.")
        return None, at.problems
    if "kind" not in raw:
        at.fail(f"kind is missing. It is one of {', '.join(types)}.")
        return None, at.problems
    name = choice(*types).check(raw["kind"], at / "kind")
    if at.problems:
        return None, at.problems
    with suppress(TooManyProblems):
        body = types[name].shape.read(raw, at)
        if "spec" in body and (spec := redacted(body["spec"])) != body["spec"]:
            (at / "spec").warn("a URL has a credential in it, which is left out. That URL can never be restored.")
            body = body | {"spec": spec}
        if all(key in body for key in types[name].identity):
            return types[name].build(body, at), at.problems
    return None, at.problems


def config_schema() -> dict[str, Any]:
    types = document_types()
    document = {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(types)}},
        "allOf": [
            {
                "if": {"properties": {"kind": {"const": name}}, "required": ["kind"]},
                "then": {"$ref": f"#/$defs/{name}"},
            }
            for name in types
        ],
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "idwarden desired config",
        "if": {"type": "array"},
        "then": {"items": {"$ref": "#/$defs/document"}},
        "else": {"$ref": "#/$defs/document"},
        "$defs": {"document": document, **{name: each.shape.schema for name, each in types.items()}},
    }

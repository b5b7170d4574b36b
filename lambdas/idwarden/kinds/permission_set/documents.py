"""The `PermissionSet` document."""

from typing import Any

from idwarden.config.documents import (
    ACCOUNT,
    GRANTORS,
    OU,
    REGION,
    RESOURCE_SETTINGS,
    Body,
    Document,
    document_type,
    identifier,
)
from idwarden.config.shapes import At, Shape, choice, listing, mapping, text
from idwarden.kinds.exchange import Documents, Live
from idwarden.kinds.permission_set.assignments import (
    PRINCIPAL_KEYS,
    amended,
    as_entries,
    as_rules_see,
    principal_of,
)
from idwarden.kinds.permission_set.field_types import in_one_order
from idwarden.kinds.permission_set.fields import ASSIGNMENTS, CUSTOMER, FIELDS, MANAGED, NAME, SEGMENT, Facts
from idwarden.model import Place, path_of
from idwarden.model.values import Atoms, Values, field_of, overlay

SET_NAME = r"[\w+=,.@-]{1,32}"
_MOST_POLICIES = 20
_PRINCIPAL_ID = identifier(
    text(r"([0-9a-f]{10}-)?[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}", "the ID of a user or group")
)
_ENTRY = mapping(
    {
        **{key: _PRINCIPAL_ID if key.endswith("_id") else text() for key in PRINCIPAL_KEYS},
        "accounts": listing(ACCOUNT),
        "ous": listing(OU),
        "except_accounts": listing(ACCOUNT),
    }
)


def _read_entry(value: Any, at: At) -> Any:
    entry = _ENTRY.read(value, at)
    if sum(key in value for key in PRINCIPAL_KEYS) != 1:
        raise ValueError(f"an assignment names exactly one of {', '.join(PRINCIPAL_KEYS)}.")
    if not value.keys() & {"accounts", "ous"}:
        raise ValueError("an assignment needs accounts or ous.")
    return entry


_SPEC = {
    **{name: field.type.shape for name, field in FIELDS.items()},
    ASSIGNMENTS: listing(Shape(_read_entry, _ENTRY.schema)).then(in_one_order),
    "assignment_scope": choice("all", "groups"),
    "restore_assignments": listing(choice("add", "remove")),
}


def _build(body: Body, at: At) -> Document:
    spec = body.get("spec", {})
    values = FIELDS.from_spec({name: spec[name] for name in FIELDS if name in spec})
    if (number := len(values.get(MANAGED, ())) + len(values.get(CUSTOMER, ()))) > _MOST_POLICIES:
        (at / "spec" / MANAGED).fail(
            f"a permission set can have {_MOST_POLICIES} managed policies, and this has {number}."
        )
    if ASSIGNMENTS in spec:
        entries = [entry for entry in spec[ASSIGNMENTS] if entry.keys() & PRINCIPAL_KEYS]
        # Names and OUs are resolved at each look. This only has to change when the declaration does.
        values[ASSIGNMENTS] = sorted(
            f"{'not ' if key == 'except_accounts' else ''}{where}/{principal_of(entry)}"
            for entry in entries
            for key in ("accounts", "ous", "except_accounts")
            for where in entry.get(key, ())
        )
        if spec.get("assignment_scope") == "groups" and any(
            principal_of(entry).startswith("USER") for entry in entries
        ):
            (at / "spec" / "assignment_scope").fail("with groups, the users under assignments would be ignored.")
    elif spec.get("restore_assignments") and not any(
        problem.path[:2] == ("spec", ASSIGNMENTS) for problem in at.problems
    ):
        (at / "spec" / "restore_assignments").fail(
            "there are no assignments to restore. Declare them, or leave this out."
        )
    return Document(NAME, Place(body["account"], body["region"], SEGMENT).resource(body["name"]), body, values)


DOCUMENT = document_type(
    NAME,
    {
        "account": identifier(ACCOUNT),
        "region": identifier(REGION),
        "name": identifier(text(SET_NAME, "a permission set's name")),
    },
    {**RESOURCE_SETTINGS, **GRANTORS, "spec": mapping(_SPEC)},
    _build,
)


def loosened(before: Body, after: Body) -> list[str]:
    dropped = set(before.get("restore_assignments", ())) - set(after.get("restore_assignments", ()))
    found = [f"restore_assignments no longer has {each}" for each in sorted(dropped)]
    if ASSIGNMENTS in before and after.get("assignment_scope") == "groups" != before.get("assignment_scope"):
        found.append("users' assignments are no longer compared")
    return found


def spec_of(values: Values, live: Live[Facts] | None) -> Values:
    spec = FIELDS.as_rules_see(values)
    if ASSIGNMENTS in values:
        spec[ASSIGNMENTS] = as_rules_see(values[ASSIGNMENTS], live.facts.names if live else {})
    return spec


def capture(resource: str, live: Live[Facts]) -> Body:
    place, spec = Place.of(resource), FIELDS.to_spec(live.values)
    if spec["description"] is None:
        del spec["description"]  # AWS has no way to clear one
    if live.facts.whole:
        spec[ASSIGNMENTS] = in_one_order(as_entries(live.values[ASSIGNMENTS], live.facts.names))
    return {"kind": NAME, "account": place.account, "region": place.region, "name": path_of(resource), "spec": spec}


def amend(documents: Documents, adopted: Atoms) -> list[Body]:
    [document] = documents
    spec = document.spec | FIELDS.to_spec(overlay(document.values, adopted))
    if edits := {atom.partition(":")[2]: value for atom, value in adopted.items() if field_of(atom) == ASSIGNMENTS}:
        spec[ASSIGNMENTS] = in_one_order(amended(document, edits))
    return [{**document.body, "spec": spec}]

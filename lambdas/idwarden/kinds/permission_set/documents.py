"""The `PermissionSet` document."""

import json
import re
from typing import Any

from idwarden.aws.policies import canonical_policy, parsed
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
from idwarden.config.shapes import At, Shape, choice, duration, listing, mapping, nullable, suggestion, text
from idwarden.kinds.exchange import Documents, Live
from idwarden.kinds.permission_set.assignments import (
    PRINCIPAL_KEYS,
    amended,
    as_entries,
    as_rules_see,
    principal_of,
)
from idwarden.kinds.permission_set.fields import (
    ASSIGNMENTS,
    BOUNDARY,
    CUSTOMER,
    EMPTY,
    INLINE,
    MANAGED,
    NAME,
    SEGMENT,
    Facts,
    reference_from,
    reference_spec,
)
from idwarden.kinds.table import Policy
from idwarden.model import Place, path_of
from idwarden.model.values import Atoms, Values, field_of, overlay

SET_NAME = r"[\w+=,.@-]{1,32}"
_MOST_POLICIES, _MOST_BYTES, _MOST_VISIBLE_BYTES = 20, 32_768, 10_240
_STATEMENT_KEYS = ("Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition")

_POLICY_ARN = text(
    r"arn:aws[a-z-]*:iam::aws:policy/[\w+=,.@/-]+",
    "the ARN of an AWS managed policy. Yours go in customer_managed_policies",
)
_REFERENCE = mapping(
    {
        "name": text(r"[\w+=,.@-]+", "a policy's name", 128),
        "path": text(r"/([\w.,+@=-]+/)*", "a path, which starts and ends with /", 512),
    },
    ("name",),
).then(lambda given: {"name": given.get("name", ""), "path": given.get("path", "/")})
_BOUNDARY = mapping({"managed_policy_arn": _POLICY_ARN, "customer_managed_policy_reference": _REFERENCE})


def _read_boundary(value: Any, at: At) -> Any:
    if isinstance(value, str):
        return {"managed_policy_arn": _POLICY_ARN.read(value, at)}
    if isinstance(value, dict) and "name" in value:
        return {"customer_managed_policy_reference": _REFERENCE.read(value, at)}
    boundary = _BOUNDARY.read(value, at)
    if len(value) != 1:
        raise ValueError("give either managed_policy_arn or customer_managed_policy_reference.")
    return boundary


def _read_policy(value: Any, at: At) -> Any:
    if value in ("", {}):
        return None
    try:
        policy = parsed(value)
        written = json.dumps(policy, separators=(",", ":"), ensure_ascii=False)
    except (ValueError, RecursionError):
        raise ValueError("this text is not a JSON policy.") from None
    canonical, visible = canonical_policy(policy), len(re.sub(r"\s", "", written).encode(errors="replace"))
    if visible > _MOST_VISIBLE_BYTES:
        raise ValueError(
            f"the policy has {visible} bytes without whitespace, and the limit is {_MOST_VISIBLE_BYTES}."
        )
    if len(written) > _MOST_BYTES:
        raise ValueError(f"the policy has {len(written)} bytes, and the limit is {_MOST_BYTES}.")
    if policy.get("Version", "2012-10-17") not in ("2012-10-17", "2008-10-17") or not canonical["Statement"]:
        raise ValueError("a policy needs the Version 2012-10-17 and a Statement. Write null for no policy.")
    _known_keys(policy, ("Version", "Id", "Statement"))
    for statement in canonical["Statement"]:
        _known_keys(statement, _STATEMENT_KEYS)
        one_of_each = all((key in statement) != (f"Not{key}" in statement) for key in ("Action", "Resource"))
        if statement.get("Effect") not in ("Allow", "Deny") or not one_of_each:
            raise ValueError("each statement needs an Effect (Allow or Deny), an Action and a Resource.")
    return canonical


def _known_keys(given: dict[str, Any], known: tuple[str, ...]) -> None:
    for key in sorted(given.keys() - known):
        raise ValueError(f"a permission set's policy cannot have {key[:40]}.{suggestion(key, known)}")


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


def _sorted(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for _, item in sorted({json.dumps(item): item for item in items}.items())]


INLINE_TYPE = Policy(nullable(Shape(_read_policy, {"type": ["object", "string"]})))
_SPEC = {
    "description": nullable(
        text(r"[\t\n\r\x20-\x7e\xa1-\xff]+", "a description, which has Latin-1 characters only", 700)
    ),
    "session_duration": duration("1h", "12h"),
    "relay_state": nullable(
        text(r"""[\w&$@#\\/%?=~'"|!:,.;*+\[\] (){}-]+""", "a relay state that AWS accepts", 240)
    ),
    MANAGED: listing(_POLICY_ARN),
    CUSTOMER: listing(_REFERENCE).then(_sorted),
    INLINE: INLINE_TYPE.shape,
    BOUNDARY: nullable(Shape(_read_boundary, {"anyOf": [_BOUNDARY.schema, _REFERENCE.schema, {"type": "string"}]})),
    ASSIGNMENTS: listing(Shape(_read_entry, _ENTRY.schema)).then(_sorted),
    "assignment_scope": choice("all", "groups"),
    "restore_assignments": listing(choice("add", "remove")),
}


def _build(body: Body, at: At) -> Document:
    spec = body.get("spec", {})
    values = {name: spec[name] for name in EMPTY if name in spec}
    if CUSTOMER in spec:
        values[CUSTOMER] = sorted(filter(None, map(reference_from, spec[CUSTOMER])))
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


def to_spec(values: Values) -> Body:
    spec = {name: values[name] for name in _SPEC if name in values and name in EMPTY}
    return spec | ({CUSTOMER: _sorted([*map(reference_spec, values[CUSTOMER])])} if CUSTOMER in values else {})


def spec_of(values: Values, live: Live[Facts] | None) -> Values:
    spec = values | to_spec(values)
    if ASSIGNMENTS in values:
        spec[ASSIGNMENTS] = as_rules_see(values[ASSIGNMENTS], live.facts.names if live else {})
    return spec


def capture(resource: str, live: Live[Facts]) -> Body:
    place, spec = Place.of(resource), to_spec(live.values)
    if spec["description"] is None:
        del spec["description"]  # AWS has no way to clear one
    if live.facts.whole:
        spec[ASSIGNMENTS] = _sorted(as_entries(live.values[ASSIGNMENTS], live.facts.names))
    return {"kind": NAME, "account": place.account, "region": place.region, "name": path_of(resource), "spec": spec}


def amend(documents: Documents, adopted: Atoms) -> list[Body]:
    [document] = documents
    spec = document.spec | to_spec(overlay(document.values, adopted))
    if edits := {atom.partition(":")[2]: value for atom, value in adopted.items() if field_of(atom) == ASSIGNMENTS}:
        spec[ASSIGNMENTS] = _sorted(amended(document, edits))
    return [{**document.body, "spec": spec}]

"""The types of a permission set's fields that no other kind has."""

import json
import re
from contextlib import suppress
from typing import Any

from idwarden.aws.policies import canonical_policy, parsed
from idwarden.config.shapes import At, Shape, duration, listing, mapping, nullable, suggestion, text
from idwarden.kinds.table import FieldType, Policy, Scalar, SetOf
from idwarden.model.events import pick, pick_text
from idwarden.primitives.durations import format_duration, iso_duration, parse_duration

_MOST_BYTES, _MOST_VISIBLE_BYTES = 32_768, 10_240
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


def reference_from(data: Any) -> str | None:
    """A customer managed policy, as its path and name together."""
    name = pick_text(data, "Name")
    return name and f"{pick_text(data, 'Path') or '/'}{name}"


def reference_spec(reference: str) -> dict[str, str]:
    path, _, name = reference.rpartition("/")
    return {"name": name, "path": f"{path}/"}


def reference_api(reference: str) -> dict[str, str]:
    return {key.capitalize(): value for key, value in reference_spec(reference).items()}


def in_one_order(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [item for _, item in sorted({json.dumps(item): item for item in items}.items())]


class _SessionDuration(Scalar):
    def from_api(self, given: Any) -> Any:
        with suppress(ValueError):
            return format_duration(parse_duration(super().from_api(given)))
        return given

    def to_api(self, value: Any) -> Any:
        return iso_duration(parse_duration(value))


class _References(FieldType):
    def from_spec(self, written: Any) -> Any:
        return sorted(filter(None, map(reference_from, written)))

    def from_api(self, given: Any) -> Any:
        return self.from_spec(given)

    def to_spec(self, value: Any) -> Any:
        return in_one_order([*map(reference_spec, value)])


class _Boundary(FieldType):
    def from_api(self, given: Any) -> Any:
        if arn := pick_text(given, "ManagedPolicyArn"):
            return {"managed_policy_arn": arn}
        reference = reference_from(pick(given, "CustomerManagedPolicyReference"))
        return {"customer_managed_policy_reference": reference_spec(reference)} if reference else None

    def to_api(self, value: Any) -> Any:
        if reference := reference_from(value.get("customer_managed_policy_reference")):
            return {"CustomerManagedPolicyReference": reference_api(reference)}
        return {"ManagedPolicyArn": value["managed_policy_arn"]}


DESCRIPTION = Scalar(
    nullable(text(r"[\t\n\r\x20-\x7e\xa1-\xff]+", "a description, which has Latin-1 characters only", 700))
)
SESSION_DURATION = _SessionDuration(duration("1h", "12h"))
RELAY_STATE = Scalar(
    nullable(text(r"""[\w&$@#\\/%?=~'"|!:,.;*+\[\] (){}-]+""", "a relay state that AWS accepts", 240))
)
MANAGED_POLICIES = SetOf(_POLICY_ARN)
REFERENCES = _References(listing(_REFERENCE).then(in_one_order))
INLINE_POLICY = Policy(nullable(Shape(_read_policy, {"type": ["object", "string"]})))
BOUNDARY = _Boundary(
    nullable(Shape(_read_boundary, {"anyOf": [_BOUNDARY.schema, _REFERENCE.schema, {"type": "string"}]}))
)

"""A trust policy as a set of ways in: statements with one principal and one subject each, in JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from idwarden.aws.issuers import issuer_of
from idwarden.aws.policies import UNREADABLE, Statement, canonical_policy, parsed, policy_from, statements_of
from idwarden.config.shapes import At, Shape, describe
from idwarden.kinds.table import FieldType
from idwarden.model.events import HIDDEN
from idwarden.model.values import field_of

TRUST = "trust_policy"
_LONGEST = 32_768  # IAM takes a quarter of that
_LARGEST_EXPANSION = 50_000_000  # characters. The most that fits IAM's 8,192 stays below that
_DELETED = r"A(ROA|IDA)[A-Z0-9]+"  # IAM puts the ID of a deleted user or role in place of its ARN


def _read(written: Any, at: At) -> dict[str, Any]:
    if not isinstance(written, str | dict):
        raise ValueError(f"expected a trust policy, found {describe(written)}.")
    if len(str(written)) > 8 * _LONGEST:
        raise ValueError("the policy is far longer than IAM allows.")
    policy = canonical_policy(parsed(written))
    for statement in statements_of(policy):
        if statement.effect not in ("Allow", "Deny") or not statement.principals():
            raise ValueError("each statement needs a Principal, and an Effect of Allow or Deny.")
    _check_size(policy)
    return policy


def _check_size(policy: Any) -> None:
    """Each way in repeats its statement, so the size is worked out before they are made."""
    size = 0
    for each in statements_of(policy):
        subjects = max(
            (len(test.values) for test in each.conditions if test.key.lower().endswith(":sub")), default=1
        )
        size += len(each.principals()) * subjects * len(str(each.elements))
    if size > _LARGEST_EXPANSION:
        raise ValueError("the policy has far more principals and subjects than IAM has room for.")


class TrustPolicy(FieldType):
    def __init__(self) -> None:
        super().__init__(Shape(_read, {"type": ["object", "string"]}))

    def from_api(self, given: Any) -> Any:
        if given == HIDDEN or UNREADABLE in (policy := policy_from(given) or {}):
            raise TypeError
        try:
            _check_size(policy)
        except ValueError:
            raise TypeError from None
        return self.from_spec(policy)

    def from_spec(self, written: Any) -> Any:
        ways = canonical_policy({"Statement": [way for each in statements_of(written) for way in _ways_in(each)]})
        return sorted(json.dumps(each, sort_keys=True, ensure_ascii=False) for each in ways["Statement"])

    def to_spec(self, value: Any) -> Any:
        return {"Version": "2012-10-17", "Statement": [*map(json.loads, value)]}


def statement_in(member: str) -> Statement:
    return Statement(json.loads(member))


@lru_cache(4096)
def way_of(atom: str) -> str:
    """Whom an atom lets in or keeps out, by principal and subject alone."""
    if field_of(atom) != TRUST:
        return atom
    statement = statement_in(atom.partition(":")[2])
    subjects = [
        value for test in statement.conditions if test.key.lower().endswith(":sub") for value in test.values
    ]
    return json.dumps([statement.effect, statement.principals(), sorted(subjects)])


def is_federated(members: list[str]) -> bool:
    return any(statement_in(each).principals("Federated") for each in members)


def names_deleted(statement: Statement) -> bool:
    return bool(re.fullmatch(_DELETED, "".join(statement.principals())))


def swapped_by_iam(before: list[str], after: list[str]) -> set[str]:
    """The ways in that differ only because a user or role has been deleted, which IAM does with no event."""

    def terms(way: str) -> str:
        return json.dumps(statement_in(way).elements | {"Principal": None}, sort_keys=True)

    new = [way for way in set(after) - set(before) if names_deleted(statement_in(way))]
    gone = [
        way
        for way in set(before) - set(after)
        if re.search(":(role|user)/", "".join(statement_in(way).principals()))
    ]
    # With more gone than swapped, somebody has removed one too.
    alike = Counter(map(terms, new)).items() & Counter(map(terms, gone)).items()
    return {way for way in (*new, *gone) if terms(way) in dict(alike)}


def _ways_in(statement: Statement) -> Iterator[dict[str, Any]]:
    elements = {key: value for key, value in statement.elements.items() if key != "Sid"}
    if not statement.principals():
        yield elements
        return
    for type in elements["Principal"] if isinstance(elements["Principal"], dict) else [None]:
        for principal in statement.principals(type):
            # IAM writes an account's ID as its root's ARN, and takes both for the same.
            account = re.fullmatch(r"arn:aws[a-z-]*:iam::([0-9]{12}):root", principal)
            way = elements | {"Principal": {type or "AWS": account[1] if account else principal}}
            yield from _by_subject(way, issuer_of(principal) if type == "Federated" else None)


def _by_subject(way: dict[str, Any], url: str | None) -> Iterator[dict[str, Any]]:
    for each in Statement(way).conditions:
        if (
            url
            and each.key.lower() == f"{url.lower()}:sub"
            and each.operator in ("StringEquals", "StringLike")
            and each.values
        ):
            conditions = way["Condition"]
            for value in each.values:
                yield way | {
                    "Condition": conditions | {each.operator: conditions[each.operator] | {each.key: value}}
                }
            return
    yield way

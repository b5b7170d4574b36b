"""A policy that a plan calls unknown, from the `aws_iam_policy_document` that Terraform will read during apply."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from idwarden.aws.policies import statements_of
from idwarden_cli.gate.changes import Change, Changes
from idwarden_cli.importers.resources import Json, mappings_in, text_of
from idwarden_cli.importers.terraform import marked

STAND_IN = "known-after-apply"
_TYPE = "aws_iam_policy_document"
_PROVIDERS = ("aws_iam_openid_connect_provider", "aws_iam_saml_provider")
_LISTS = {"actions": "Action", "not_actions": "NotAction", "resources": "Resource", "not_resources": "NotResource"}
_DEEPEST = 8


class _Unreadable(Exception):
    pass


@dataclass(frozen=True)
class _Statement:
    elements: Json
    is_certain: bool = True


@dataclass(frozen=True)
class Policy:
    at_most: str  # it allows all that the policy may come to allow
    at_least: str

    @property
    def is_doubtful(self) -> bool:
        return self.at_most != self.at_least


class Documents:
    def __init__(self, changes: Changes, own_values: Mapping[Change, Mapping[str, str]], arn_start: str) -> None:
        self._changes, self._arn_start = changes, arn_start
        self._arns = {change: values["arn"] for change, values in own_values.items() if "arn" in values}
        self._sensitive = {arn for change, arn in self._arns.items() if change.is_sensitive}
        self._providers = [self._arns[each] for each in changes.of_type(*_PROVIDERS) if each.is_unknown("arn")]

    def policy_in(self, change: Change, name: str) -> Policy | None:
        try:
            statements = self._behind(change, change, name, 0)
        except _Unreadable:
            return None
        policy = Policy(_text(statements), _text([each for each in statements if each.is_certain]))
        # What a policy allows at least is of use only for who may assume a role.
        return policy if name == "assume_role_policy" else Policy(policy.at_most, policy.at_most)

    def _behind(self, user: Change, change: Change, name: str, depth: int) -> list[_Statement]:
        """Those of all documents that an attribute waits for. It may take one or all of them."""
        awaited = self._changes.awaited(change, self._changes.expression(change, name))
        documents = [each for each in awaited if each and each.type == _TYPE]
        if not documents or len(documents) < len(awaited) or depth > _DEEPEST:
            raise _Unreadable
        user.is_sensitive |= any(each.is_sensitive for each in documents)
        statements = [each for document in documents for each in self._of_document(user, document, depth)]
        return statements if len(documents) == 1 else [*_in_doubt(statements)]

    def _of_document(self, user: Change, document: Change, depth: int) -> list[_Statement]:
        marks = document.unknown.get("statement") or []
        if not isinstance(marks, list):
            raise _Unreadable
        written = mappings_in(document.after, "statement")
        own = [
            statement
            for index, each in enumerate(written)
            for statement in self._statement(user, document, index, each, _item(marks, index) or {})
        ]
        sources, overrides = (
            self._merged(user, document, f"{sort}_policy_documents", depth) for sort in ("source", "override")
        )
        for later in (own, overrides):
            replaced = {text_of(each.elements.get("Sid")) for each in later if each.is_certain} - {""}
            sources = [*(each for each in sources if text_of(each.elements.get("Sid")) not in replaced), *later]
        return sources

    def _merged(self, user: Change, document: Change, name: str, depth: int) -> list[_Statement]:
        given = document.after.get(name)
        texts = [each for each in given if each] if isinstance(given, list) else []
        known = [_Statement(dict(each.elements)) for text in texts for each in statements_of(text)]
        return known + (self._behind(user, document, name, depth + 1) if document.is_unknown(name) else [])

    def _statement(
        self, user: Change, document: Change, index: int, given: Json, marks: Any
    ) -> Iterator[_Statement]:
        if not isinstance(marks, dict) or {"effect", "actions", "not_actions", "not_principals"} & {*marked(marks)}:
            raise _Unreadable
        elements: Json = {"Effect": given.get("effect") or "Allow"} | (
            {"Sid": given["sid"]} if text_of(given.get("sid")) else {}
        )
        for name, key in _LISTS.items():
            if values := _values(given.get(name), marks.get(name), [f"{self._arn_start}{STAND_IN}"]):
                elements[key] = values
        conditions, is_certain = _conditions(given, marks)
        elements |= {"Condition": conditions} if conditions else {}
        for name, key in (("principals", "Principal"), ("not_principals", "NotPrincipal")):
            blocks = mappings_in(given, name)
            for number, block in enumerate(blocks):
                mark, type = _item(marks.get(name), number) or {}, block.get("type")
                if not (isinstance(mark, dict) and isinstance(type, str)):
                    raise _Unreadable
                path = "statement", index, name, number if len(blocks) == 1 else len(blocks), "identifiers"
                awaited = self._changes.awaited(document, self._changes.expression(document, *path))
                options = self._principals(type, awaited, conditions) if marked(mark) else []
                user.is_sensitive |= not self._sensitive.isdisjoint(options)
                is_certain &= len(options) < 2
                listed = elements.setdefault(key, {}).setdefault("AWS" if type == "*" else type, [])
                listed += _values(block.get("identifiers"), mark.get("identifiers"), options)
            if marks.get(name) is True:
                raise _Unreadable
        yield from [_Statement(elements)] if is_certain else _in_doubt([_Statement(elements)])

    def _principals(self, type: str, awaited: list[Change | None], conditions: Json) -> list[str]:
        """What an unknown identifier may be. An ARN that AWS computes names one thing, and is never a wildcard."""
        if named := [self._arns[each] for each in awaited if each in self._arns]:
            return named
        if type != "Federated":
            if self._changes.may_be_looked_up(awaited):
                raise _Unreadable
            return [f"{self._arn_start}role/{STAND_IN}"]
        issuers = {key.rpartition(":")[0] for tests in conditions.values() for key in tests}
        tested = [f"{self._arn_start}oidc-provider/{each}" for each in sorted(issuers) if "." in each]
        return tested or self._providers or [f"{self._arn_start}oidc-provider/{STAND_IN}"]


def _conditions(statement: Json, marks: Json) -> tuple[Json, bool]:
    """Also says whether all of them are known. One whose key is not is left out."""
    conditions: Json = {}
    for index, each in enumerate(mappings_in(statement, "condition")):
        test, key, mark = (
            text_of(each.get("test")),
            text_of(each.get("variable")),
            _item(marks.get("condition"), index),
        )
        if test and key:
            values = _values(each.get("values"), mark.get("values") if isinstance(mark, dict) else mark, [STAND_IN])
            conditions.setdefault(test, {}).setdefault(key, []).extend(values)
    return conditions, "condition" not in marked(marks)


def _values(given: Any, marks: Any, unknown: list[str]) -> list[str]:
    known = [each for each in given if isinstance(each, str)] if isinstance(given, list) else []
    return known + (unknown if marked({"": marks}) else [])


def _item(marks: Any, index: int) -> Any:
    return marks[index] if isinstance(marks, list) and index < len(marks) else marks is True


def _in_doubt(statements: list[_Statement]) -> Iterator[_Statement]:
    """A Deny that may not hold is left out."""
    return (_Statement(each.elements, False) for each in statements if each.elements.get("Effect") == "Allow")


def _text(statements: list[_Statement]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [each.elements for each in statements]})

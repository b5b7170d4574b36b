"""Fills in the values that a plan calls unknown and that can be told anyway, such as a new role's ARN."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from idwarden.model.values import digest
from idwarden_cli.gate.changes import Change, Changes
from idwarden_cli.gate.policy_documents import STAND_IN, Documents
from idwarden_cli.importers.registry import TERRAFORM
from idwarden_cli.importers.resources import PENDING, Json, text_of
from idwarden_cli.importers.terraform import marked

_IN_ARN = {
    "aws_iam_role": "role",
    "aws_iam_user": "user",
    "aws_iam_policy": "policy",
    "aws_iam_saml_provider": "saml-provider",
    "aws_iam_openid_connect_provider": "oidc-provider",
}
# By the attribute with which one resource names another: that one's type, and its own attribute.
_NAMES = {
    "role": ("aws_iam_role", "name"),
    "role_name": ("aws_iam_role", "name"),
    "user": ("aws_iam_user", "name"),
    "policy_arn": ("aws_iam_policy", "arn"),
    "managed_policy_arn": ("aws_iam_policy", "arn"),
    "permissions_boundary": ("aws_iam_policy", "arn"),
    "permission_set_arn": ("aws_ssoadmin_permission_set", "arn"),
    "user_pool_id": ("aws_cognito_user_pool", "id"),
    "identity_pool_id": ("aws_cognito_identity_pool", "id"),
}
_DIRECTORY_IDS = ("group_id", "member_id", "principal_id")
_POLICIES = ("assume_role_policy", "inline_policy", "policy")
SHARED_TYPES = (
    "aws_iam_policy",
    "aws_iam_group_policy",
    "aws_iam_group_policy_attachment",
    "aws_iam_group_policy_attachments_exclusive",
    "aws_iam_policy_attachment",
)
_MOST_COPIES = 10_000


@dataclass
class Foreseen:
    """Where the plan leaves a choice, the changes now hold every option at once."""

    certain: dict[str, Json | None] = field(default_factory=dict)
    """By the address of each such resource: the attributes that hold in any case, or None if none of it does."""
    copies: list[Json] = field(default_factory=list)  # of a resource, for each further one that it may belong to
    names: dict[str, str] = field(default_factory=dict)  # by the stand-in for a new user's or group's ID


def foresee(changes: Changes, arn_start: str) -> Foreseen:
    """`arn_start` is what IAM's ARNs begin with in the plan's account."""
    read = [*changes.of_type(*TERRAFORM, *SHARED_TYPES)]
    own = {each: dict(_own_values(each, arn_start)) for each in read}
    found, documents, fillings = (
        Foreseen(),
        Documents(changes, own, arn_start),
        list[tuple[Change, str, list[Any]]](),
    )
    new = {type: [each for each in changes.of_type(type) if each.unknown] for type, _ in _NAMES.values()}
    for change in read:
        for name in filter(change.is_unknown, _POLICIES):
            if policy := documents.policy_in(change, name):
                fillings.append((change, name, [policy.at_most]))
                found.certain |= {change.address: {name: policy.at_least}} if policy.is_doubtful else {}
        for name in filter(change.is_unknown, _DIRECTORY_IDS):
            source = _only(changes.awaited(change, changes.expression(change, name))) or change
            id = str(uuid5(NAMESPACE_URL, source.address))
            fillings.append((change, name, [id]))
            found.names[id] = source.address
        for name in filter(change.is_unknown, _NAMES) if _adds_to_another(change) else ():
            type, attribute = _NAMES[name]
            awaited = changes.awaited(change, changes.expression(change, name))
            targets = new[type] if None in awaited else [each for each in awaited if each and each.type == type]
            targets = [] if changes.may_be_looked_up(awaited) else targets
            change.is_sensitive |= any(each.is_sensitive for each in targets)
            fillings.append((change, name, [(each.after | own.get(each, {})).get(attribute) for each in targets]))
    # Every reference is followed before any value is filled in, since only those to unknown values count.
    unknown = [(each, name) for each in read for name in each.unknown if name not in own[each]]
    nulls = [(each, name) for each, name in unknown if _is_left_to_aws(changes, each, name)]
    for change, name in unknown:
        _fill_blocks(changes, change, name)
    for change in read:
        for name, value in own[change].items():
            change.fill(name, value)
    # A choice comes last, so that each copy has what is certain.
    for change, name, options in sorted(fillings, key=lambda each: len(each[2])):
        _choose(found, change, name, options)
    for change, name in nulls:
        change.unknown.pop(name, None)
    return found


def _choose(found: Foreseen, change: Change, name: str, options: list[Any]) -> None:
    is_choice = len(options) > 1
    if not options or (
        is_choice and (change.address in found.certain or len(found.copies) + len(options) > _MOST_COPIES)
    ):
        return
    change.fill(name, options[0])
    for each in options[1:]:
        copy = change.entry | {"change": change.entry["change"] | {"after": change.after | {name: each}}}
        found.copies.append(copy)
        found.certain[change.address] = None


def _own_values(change: Change, arn_start: str) -> Iterator[tuple[str, str]]:
    stand_in = f"{STAND_IN}-{digest(change.address, 8)}"
    if sort := _IN_ARN.get(change.type):
        name = text_of(change.after.get("name")) or text_of(change.after.get("url")).removeprefix("https://")
        path = text_of(change.after.get("path")) or "/"
        yield from {
            "name": name or stand_in,
            "id": name or stand_in,
            "arn": f"{arn_start}{sort}{path}{name or stand_in}",
        }.items()
    yield from ((attribute, stand_in) for type, attribute in _NAMES.values() if type == change.type and not sort)
    if change.type == "aws_iam_access_key":
        yield "id", f"AKIA{digest(change.address, 16).upper()}"
    if change.type in ("aws_iam_role_policy", "aws_iam_user_policy", "aws_iam_group_policy"):
        yield "name", stand_in


def _adds_to_another(change: Change) -> bool:
    """An app client names its pool too, and is a resource of its own."""
    type = TERRAFORM.get(change.type)
    return change.type in _IN_ARN or not (type and type.main)


def _only(awaited: list[Change | None]) -> Change | None:
    return awaited[0] if len(awaited) == 1 else None


def _is_left_to_aws(changes: Changes, change: Change, name: str) -> bool:
    is_optional = change.unknown[name] is True and name not in (*_POLICIES, *_NAMES)
    return is_optional and _is_null(changes, change, changes.expression(change, name))


def _fill_blocks(changes: Changes, change: Change, name: str) -> None:
    """An unknown leaf of a block hides no other."""
    marks, value = change.unknown[name], change.after.get(name)
    if (
        isinstance(marks, list)
        and isinstance(value, list)
        and all(isinstance(each, dict) for each in (*marks, *value))
    ):
        blocks = [
            _with_leaves(
                changes, change, block, mark, changes.expression(change, name, index) if len(value) == 1 else None
            )
            for index, (block, mark) in enumerate(zip(deepcopy(value), marks, strict=False))
        ]
        change.fill(name, blocks)


def _with_leaves(changes: Changes, change: Change, block: Json, marks: Json, written: Any) -> Json:
    for leaf in marked(marks):
        is_left_out = isinstance(written, dict) and (
            leaf not in written or _is_null(changes, change, written[leaf])
        )
        if marks[leaf] is True and is_left_out:
            block.pop(leaf, None)
        else:
            block[leaf] = PENDING
    return block


def _is_null(changes: Changes, change: Change, expression: Any) -> bool:
    """Modules pass on variables that nobody has set. An expression that waits for nothing is unknown only then."""
    is_written = isinstance(expression, dict) and (expression.get("references") or "constant_value" in expression)
    return bool(is_written) and not changes.awaited(change, expression, with_keys=True)

"""The policies of a role or a user, which it may have itself or be given by other resources."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from idwarden.config.documents import Body
from idwarden.kinds.iam.policies import BOUNDARY, INLINE, MANAGED
from idwarden_cli.importers.resources import ABSENT, Resource, Type, Unknown, block, fold, lookup, text_of

_EXCLUSIVE = ("aws_iam_role_policy_attachments_exclusive", "aws_iam_user_policy_attachments_exclusive")
ATTACHMENT = Type(
    ("aws_iam_role_policy_attachment", "aws_iam_user_policy_attachment", "aws_iam_policy_attachment", *_EXCLUSIVE),
    ("iam:RolePolicyAttachment", "iam:UserPolicyAttachment", "iam:PolicyAttachment"),
    ("AWS::IAM::ManagedPolicy",),
    context=True,
)
INLINE_POLICY = Type(
    ("aws_iam_role_policy", "aws_iam_user_policy", "awscc_iam_role_policy", "awscc_iam_user_policy"),
    ("iam:RolePolicy", "iam:UserPolicy"),
    ("AWS::IAM::Policy", "AWS::IAM::RolePolicy", "AWS::IAM::UserPolicy"),
    context=True,
)
PIECEMEAL = (MANAGED, INLINE)
_OWN = {MANAGED: ("managed_policy_arns",), INLINE: ("inline_policy", "inline_policies", "policies")}
_NOT_ALL = Unknown("has members that this file does not make", quiet=True)


class Parts:
    """The resources that add to roles or to users, by the name of each that they add to."""

    def __init__(self, resources: Sequence[Resource], noun: str, *types: Type) -> None:
        self._named: dict[str, list[Resource]] = {}
        self._strays: list[Resource] = []
        for part in (each for each in resources if each.type in types):
            given = part.get(noun, f"{noun}_name", f"{noun}s")
            for name in given if isinstance(given, list) else [given] * (given not in (ABSENT, None)):
                (self._strays if isinstance(name, Unknown) else self._named.setdefault(str(name), [])).append(part)

    def of(self, holder: Resource, name: Any) -> list[Resource]:
        """A part that names a holder which does not exist yet may be any new one's."""
        is_new = holder.proposed and not text_of(holder.get("arn"))
        doubt = Unknown("is in doubt: the file does not say to which new one some policies belong", pending=True)
        return [
            *self._named.get(text_of(name), ()),
            *(replace(each, doubt=doubt) for each in self._strays if is_new),
        ]


def with_holders_from_elsewhere(
    resources: list[Resource], type: Type, noun: str, known: set[str]
) -> list[Resource]:
    """Each stands in for one of the `known` that the resources only add to, and manages none of its values."""
    own = {text_of(each.get("name", f"{noun}_name")) for each in resources if each.type is type}
    namers = {
        text_of(name): each
        for each in reversed(resources)
        for given in [each.get(noun, f"{noun}_name", f"{noun}s")]
        for name in (given if isinstance(given, list) else [given])
    }
    others = sorted(namers.keys() & known - own)
    return [*resources, *(Resource(type, "", namers[name].address, {"name": name}) for name in others)]


def members(parts: Iterable[Resource], type: Type, member_of: Callable[[Resource], list[Any]]) -> list[Any]:
    return [
        each for part in parts if part.type is type for each in ([part.doubt] if part.doubt else member_of(part))
    ]


def spec_of(holder: Resource, parts: list[Resource]) -> Body:
    """A list of which the file has no member is left unmanaged."""
    attached = members(parts, ATTACHMENT, _attached)
    inline = members(parts, INLINE_POLICY, lambda part: _named_policy(part.properties))
    own_inline = _own(holder, INLINE)
    if isinstance(own_inline, list):
        own_inline = [pair for each in own_inline for pair in _named_policy(block(each))]
    pairs = _joined(holder, INLINE, own_inline, inline, lambda each: each[0] if isinstance(each, tuple) else each)
    unknown = (
        next((each for each in pairs if isinstance(each, Unknown)), None) if isinstance(pairs, list) else pairs
    )
    boundary = holder.get("permissions_boundary")
    return {
        MANAGED: _joined(holder, MANAGED, _own(holder, MANAGED), attached, lambda each: each),
        INLINE: unknown or dict(pairs),
        BOUNDARY: (boundary.get("PermissionsBoundaryArn") if isinstance(boundary, dict) else boundary) or ABSENT,
    }


def _attached(part: Resource) -> list[Any]:
    given = part.get("policy_arn", "policy_arns")
    return given if isinstance(given, list) else [_known(given)]


def whole(holder: Resource) -> list[str]:
    """The lists from which Terraform removes whatever the code does not have."""
    return [field for field, names in _OWN.items() if holder.declared.keys() & map(fold, names)]


def without_mirrors(holder: Resource) -> Resource:
    mirrors = {fold(name) for field, names in _OWN.items() if _is_mirror(holder, field) for name in names}
    return replace(holder, properties={key: each for key, each in holder.properties.items() if key not in mirrors})


def _own(holder: Resource, field: str) -> Any:
    given = holder.get(*_OWN[field])
    return [] if given is None or (isinstance(given, Unknown) and given.quiet) else given


def _is_mirror(holder: Resource, field: str) -> bool:
    """Terraform and Pulumi fill the attribute with what is live, whoever put it there."""
    return (
        field not in whole(holder) and (bool(holder.declared) or not holder.proposed) and "arn" in holder.properties
    )


def _joined(holder: Resource, field: str, own: Any, given: list[Any], key: Callable[[Any], Any]) -> Any:
    if not isinstance(own, list):
        return own if isinstance(own, Unknown) else Unknown("is not a list")
    if not _is_mirror(holder, field):
        return [*own, *given] if own or given or field in whole(holder) else ABSENT
    keys = [*map(key, given)]
    return _NOT_ALL if any(key(each) not in keys for each in own) else given or ABSENT


def _named_policy(properties: Any) -> list[Any]:
    if isinstance(properties, Unknown):
        return [properties]
    name, policy = lookup(properties, "policy_name", "name"), lookup(properties, "policy_document", "policy")
    if not name:
        return []  # Terraform's way to say that there is none
    return [(name, _known(policy))] if isinstance(name, str) else [_known(name)]


def _known(value: Any) -> Any:
    return Unknown("has a member that the file does not give") if value is ABSENT else value

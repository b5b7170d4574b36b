"""The policies of a role, a user or an IAM group: as fields, as calls, and as links."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from idwarden.aws.administration import allows_administration, is_administrator_policy
from idwarden.aws.calls import Reply
from idwarden.aws.cloud import Api
from idwarden.aws.policies import UNREADABLE, canonical_policy, parsed, policy_from
from idwarden.aws.powers import powers_of
from idwarden.config.shapes import At, Shape, describe, dictionary, nullable, text
from idwarden.kinds.exchange import Comparison
from idwarden.kinds.table import Call, Does, Field, FieldTable, FieldType, PerMember, Scalar, Sent, SetOf
from idwarden.model import Change, Finding, Severity, path_of
from idwarden.model.access import INLINE_KEY, Link, Links, LinkType
from idwarden.model.events import Event, pick_text
from idwarden.model.values import EXISTS, Difference, Values, member_atom
from idwarden.primitives.frozen import replace
from idwarden.primitives.text import clip

MANAGED, INLINE, BOUNDARY = "managed_policies", "inline_policies", "permissions_boundary"
NO_ENTITY = "NoSuchEntity"
NAME = r"[\w+=,.@-]+"
_ARN = text(r"arn:aws[a-z-]*:iam::(aws|[0-9]{12}):policy/.+", "a policy's ARN", 2048)
_LONGEST = 100_000  # IAM takes a tenth of that


def _read_policy(written: Any, at: At) -> dict[str, Any]:
    if not isinstance(written, str | dict):
        raise ValueError(f"expected a policy, found {describe(written)}.")
    if len(str(written)) > _LONGEST:
        raise ValueError("the policy is far longer than IAM allows.")
    return canonical_policy(parsed(written))


class InlinePolicies(FieldType):
    """Policies by name. Each is the member `name policy`, so that it has an author of its own."""

    def __init__(self) -> None:
        super().__init__(dictionary(Shape(_read_policy, {"type": ["object", "string"]}), 200))

    def from_api(self, given: Any) -> Any:
        return self.from_spec({name: policy_from(policy) for name, policy in given.items()})

    def from_spec(self, written: Any) -> Any:
        return sorted(
            f"{name} {json.dumps(each, sort_keys=True, ensure_ascii=False)}" for name, each in written.items()
        )

    def to_spec(self, value: Any) -> Any:
        return {name: json.loads(policy) for name, _, policy in (member.partition(" ") for member in value)}

    def spell(self, member: str) -> str:
        return clip(member, 600)

    def slot_of(self, member: str) -> str:
        return member.partition(" ")[0]


_INLINE_TYPE = InlinePolicies()
# fmt: off
FIELDS = FieldTable(
    Field(MANAGED, "ManagedPolicyArns", SetOf(_ARN, 100), [], Severity.HIGH, "policy attachment"),
    Field(INLINE, "Policies", _INLINE_TYPE, [], Severity.HIGH, "inline document"),
    Field(BOUNDARY, "PermissionsBoundary", Scalar(nullable(_ARN)), None, Severity.HIGH, "the permissions boundary",
          when={None: "Nothing limits its policies any more."}),
)
# fmt: on
NONE: Values = FIELDS.from_api({})


def read(api: Api, noun: str, entity: Reply) -> Values:
    """`noun` is Role, User or Group. Of one that is deleted meanwhile, `AwsError` is raised."""
    about = {f"{noun}Name": entity[f"{noun}Name"]}
    names = api.items(f"List{noun}Policies", "PolicyNames", "Marker", **about)
    inline = [api.find(f"Get{noun}Policy", NO_ENTITY, PolicyName=name, **about) for name in names]
    attached = [*api.items(f"ListAttached{noun}Policies", "AttachedPolicies", "Marker", **about)]
    return listed(
        noun, entity | {"AttachedManagedPolicies": attached, f"{noun}PolicyList": [*filter(None, inline)]}
    )


def listed(noun: str, details: Reply) -> Values:
    """From `GetAccountAuthorizationDetails`."""
    return FIELDS.from_api(
        {
            "ManagedPolicyArns": [each["PolicyArn"] for each in details.get("AttachedManagedPolicies", ())],
            "Policies": {
                each["PolicyName"]: each["PolicyDocument"] for each in details.get(f"{noun}PolicyList", ())
            },
            "PermissionsBoundary": details.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn"),
        }
    )


def calls(noun: str) -> tuple[Call, ...]:
    return (
        *(Call(f"{verb}{noun}Policy", Does.UPDATE, sent_by) for verb in ("Attach", "Detach", "Put", "Delete")),
        *(Call(f"{verb}{noun}PermissionsBoundary", Does.UPDATE, _boundary) for verb in ("Put", "Delete")),
    )


def sent_by(event: Event) -> Sent:
    if arn := pick_text(event.request, "policyArn"):
        return Sent({member_atom(MANAGED, arn): event.name.startswith("Attach")})
    if not (name := pick_text(event.request, "policyName")):
        return Sent(vague=True)
    replaces = (member_atom(INLINE, f"{name} "),)
    if event.name.startswith("Delete"):
        return Sent(replaces=replaces)
    document = pick_text(event.request, "policyDocument")
    if document is None or UNREADABLE in (policy_from(document) or {}):
        return Sent(vague=True)
    return Sent({member_atom(INLINE, _INLINE_TYPE.from_api({name: document})[0]): True}, replaces=replaces)


def _boundary(event: Event) -> Sent:
    arn = pick_text(event.request, "permissionsBoundary")
    return Sent({BOUNDARY: arn}) if arn or event.name.startswith("Delete") else Sent(vague=True)


def at_creation(event: Event) -> Values:
    return NONE | {BOUNDARY: pick_text(event.request, "permissionsBoundary")}


def links(scope: str, values: Values, arn: str | None = None) -> Links:
    found: Links = {
        Link(LinkType.POLICY, scope, each.lower(), member_atom(MANAGED, each)): each.rpartition("/")[2]
        for each in values.get(MANAGED, ())
    }
    for member in values.get(INLINE, ()):
        name, _, policy = member.partition(" ")
        found[Link(LinkType.POLICY, scope, _inline_key(name), member_atom(INLINE, member), powers_of(policy))] = (
            name
        )
    if values.get(EXISTS) and MANAGED in values:
        found[Link(LinkType.IDENTITY, scope, "", EXISTS)] = arn
    return found


def resets(scope: str, call: Change) -> Iterator[Link]:
    yield from (Link(LinkType.POLICY, scope, _inline_key(each.partition(":")[2].strip())) for each in call.replaces)
    if EXISTS in call.values:
        yield from (Link(type, scope, "") for type in (LinkType.POLICY, LinkType.IDENTITY))


def _inline_key(name: str) -> str:
    return f"{INLINE_KEY}{name.lower()}/"


def graded(comparison: Comparison[Any], finding: Finding) -> Finding:
    """Critical if it adds administrator access."""
    if finding.field not in FIELDS:
        return finding
    added = [
        each.member for each in comparison.differences if each.field == finding.field and each.member and each.live
    ]
    administrative = comparison.live.memory.get("administrative", ())
    if any(
        allows_administration(each.partition(" ")[2])
        if finding.field == INLINE
        else is_administrator_policy(each) or each in administrative
        for each in added
    ):
        finding = replace(
            finding, severity=Severity.CRITICAL, message=f"{finding.message} That is administrator access."
        )
    return finding


def ways(noun: str) -> tuple[PerMember[None], ...]:
    def call(more: Callable[[Difference], dict[str, str]]) -> Callable[[Comparison[None], Difference], Reply]:
        return lambda comparison, difference: {f"{noun}Name": path_of(comparison.resource), **more(difference)}

    def inline(difference: Difference) -> dict[str, str]:
        name, _, policy = difference.member.partition(" ")
        return {"PolicyName": name} | ({"PolicyDocument": policy} if difference.desired else {})

    attached = call(lambda each: {"PolicyArn": each.member})
    boundary = call(lambda each: {"PermissionsBoundary": each.desired} if each.desired else {})
    put, delete = f"Put{noun}", f"Delete{noun}"
    return (
        PerMember(
            "iam", BOUNDARY, "the boundary", f"{put}PermissionsBoundary", f"{delete}PermissionsBoundary", boundary
        ),
        PerMember(
            "iam", INLINE, "inline policy", f"{put}Policy", f"{delete}Policy", call(inline), _INLINE_TYPE.slot_of
        ),
        PerMember("iam", MANAGED, "policy", f"Attach{noun}Policy", f"Detach{noun}Policy", attached),
    )

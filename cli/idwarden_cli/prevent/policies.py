"""An organization policy, and the denials that its statements stand for."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from idwarden.model.actors import principal_of

SCP, RCP = "SERVICE_CONTROL_POLICY", "RESOURCE_CONTROL_POLICY"
LARGEST = {SCP: 10_240, RCP: 5_120}  # characters


@dataclass(frozen=True)
class Denial:
    actions: frozenset[str]
    exempt: frozenset[str]  # patterns of principals' ARNs, as IAM matches them
    resources: frozenset[str] = frozenset({"*"})

    def stops(self, action: str, principal: str, resource: str) -> bool:
        return action in self.actions and _is_in(resource, self.resources) and not _is_in(principal, self.exempt)

    def statement(self, excluded: Iterable[str]) -> dict[str, Any]:
        condition = {"ArnNotLike": {"aws:PrincipalArn": sorted(self.exempt)}}
        condition |= {"StringNotEquals": {"aws:PrincipalAccount": sorted(excluded)}} if excluded else {}
        return {
            "Effect": "Deny",
            "Action": sorted(self.actions),
            "Resource": sorted(self.resources),
            "Condition": condition,
        }


@dataclass
class OrganizationPolicy:
    name: str
    type: str
    statements: list[dict[str, Any]]
    denials: list[Denial] = field(default_factory=list)  # of an SCP
    not_expressed: list[str] = field(default_factory=list)

    @property
    def document(self) -> dict[str, Any]:
        return {"Version": "2012-10-17", "Statement": self.statements}

    @property
    def content(self) -> str:
        """Whitespace counts against the limit."""
        return json.dumps(self.document, separators=(",", ":"))

    @property
    def fits(self) -> bool:
        return len(self.content) <= LARGEST[self.type]

    @property
    def full_name(self) -> str:
        return f"idwarden-{self.name}"


def arns_of(patterns: Iterable[str], partition: str) -> frozenset[str]:
    """The config matches by account and name, and IAM by the whole ARN, whose path may be any."""
    named = set(filter(None, map(principal_of, patterns)))
    wild = [each for each in named if "*" in each[0] + each[2]]
    needed = (each for each in named if not any(_covers(other, each) for other in wild if other != each))
    return frozenset(
        f"arn:{partition}:iam::{account}:{sort}/{path}{name}"
        for account, sort, name in needed
        for path in ("", "*/")
    )


def overlap(one: str, other: str) -> bool:
    """Whether some name matches both patterns."""
    if "*" not in one or "*" not in other:
        return fnmatchcase(one, other) or fnmatchcase(other, one)
    (start, *_, end), (other_start, *_, other_end) = one.split("*"), other.split("*")
    return (start.startswith(other_start) or other_start.startswith(start)) and (
        end.endswith(other_end) or other_end.endswith(end)
    )


def _covers(wide: tuple[str, str, str], narrow: tuple[str, str, str]) -> bool:
    is_wider = fnmatchcase(narrow[2], wide[2]) and (wide[2] == narrow[2] or not fnmatchcase(wide[2], narrow[2]))
    return wide[0] in ("*", narrow[0]) and wide[1] == narrow[1] and is_wider


def _is_in(arn: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(arn, each) for each in patterns)

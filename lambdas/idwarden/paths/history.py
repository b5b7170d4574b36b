"""The links of a period, by what they are about. It reads only the state table, only by key, and each key once."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from idwarden.aws.administration import is_aws_policy, powers_of_aws_policy
from idwarden.aws.directory import Directory
from idwarden.aws.powers import ADMINISTRATOR, ASSIGNS, CONDITIONAL
from idwarden.deployment.settings import Settings
from idwarden.model import Place, path_of
from idwarden.model.access import (
    ALL_SETS,
    DELETED_USERS,
    EVERY_ACCOUNT,
    GROUP_KEY,
    AccessEntry,
    LinkType,
    shared_resource,
    shared_scope,
)
from idwarden.model.timeline import Grant, grants_in
from idwarden.paths.spans import Span
from idwarden.store.access import AccessHistory

ROLE, USER, SET = "role", "user", "permission_set"
_TYPES = {"role": ROLE, "user": USER}  # by a resource ID's segment. The rest are sets


class Identity(NamedTuple):
    """A role, an IAM user, or a permission set in one account."""

    account: str
    resource: str

    @property
    def type(self) -> str:
        return _TYPES.get(Place.of(self.resource).segment, SET)

    @property
    def name(self) -> str:
        return path_of(self.resource)


class Power(NamedTuple):
    name: str
    span: Span
    grants: tuple[Grant, ...]  # from the holder to the policy's text
    conditional: bool = False


def span_of(grant: Grant) -> Span:
    return Span(grant.start, grant.end)


class _Scope:
    def __init__(self, entries: list[AccessEntry], period: Span) -> None:
        self.resources = {entry.resource for entry in entries}
        self._grants: dict[tuple[str, LinkType], list[Grant]] = defaultdict(list)
        for grant in grants_in(entries):
            if span_of(grant) & period:
                self._grants[grant.resource, grant.made.type].append(grant)

    def of(self, resource: str, type: LinkType) -> list[Grant]:
        return self._grants.get((resource, type), [])

    def all(self, type: LinkType) -> Iterator[Grant]:
        return (grant for (_, of), grants in self._grants.items() if of is type for grant in grants)


class History:
    def __init__(
        self,
        stored: AccessHistory,
        settings: Settings,
        directory: Directory,
        period: Span,
        unstored: tuple[AccessEntry, ...] = (),
    ) -> None:
        """`unstored` has the entries of a look that has not been committed yet."""
        self.settings, self.directory, self.period = settings, directory, period
        self.covered = set(directory.covered(settings))
        self._stored, self._unstored = stored, unstored
        self._scopes: dict[str, _Scope] = {}
        self._powers: dict[Identity, list[Power]] = {}

    def scope(self, name: str) -> _Scope:
        if name not in self._scopes:
            entries = [*self._stored.entries(name), *(each for each in self._unstored if each.scope == name)]
            self._scopes[name] = _Scope(entries, self.period)
        return self._scopes[name]

    @property
    def scopes_read(self) -> set[str]:
        return set(self._scopes)

    def identities(self, account: str) -> list[Identity]:
        return [Identity(account, resource) for resource in sorted(self.scope(account).resources)]

    def links(self, identity: Identity, type: LinkType) -> list[Grant]:
        of_all_accounts = identity.type == SET and type is not LinkType.ASSIGNMENT
        return self.scope(ALL_SETS if of_all_accounts else identity.account).of(identity.resource, type)

    def members(self, group: str) -> list[Grant] | None:
        """None if the group had not been read by the end of the period."""
        members = [*self.scope(group).all(LinkType.MEMBERSHIP)]
        return [each for each in members if each.key] if members else None

    def first_read(self, group: str) -> float:
        reads = (each.start for each in self.scope(group).all(LinkType.MEMBERSHIP) if not each.key)
        return min(reads, default=Span().end)

    @cached_property
    def deletions(self) -> dict[str, float]:
        """When each user of the directory was deleted."""
        return {each.key: each.start for each in self.scope(DELETED_USERS).all(LinkType.DELETION)}

    def was_read(self, identity: Identity, span: Span) -> bool:
        """Whether it is known what it may do."""
        return identity.type == SET or any(span_of(each) & span for each in self.links(identity, LinkType.IDENTITY))

    def policies(self, identity: Identity, span: Span) -> list[str]:
        """The names of those that it holds at some time in the span, itself or through an IAM group."""
        held = (each for each in self.links(identity, LinkType.POLICY) if span_of(each) & span)
        names = ((each.key.startswith(GROUP_KEY), each.name_at(span.start) or each.key) for each in held)
        return sorted({f"group {name}" if is_group else name for is_group, name in names})

    def powers(self, identity: Identity) -> list[Power]:
        """Oldest first, and of two that are as old, the one with an author."""
        if identity not in self._powers:
            powers = [power for each in self.links(identity, LinkType.POLICY) for power in self._of(identity, each)]
            powers += [
                Power(ADMINISTRATOR, span_of(each), (each,))
                for each in self.links(identity, LinkType.ADMINISTRATOR)
                if each.key.partition("/")[0] in (EVERY_ACCOUNT, identity.account)
            ]
            self._powers[identity] = sorted(
                (each for each in powers if each.span & self.period),
                key=lambda each: (not any(grant.made.by for grant in each.grants), each.span.start),
            )
        return self._powers[identity]

    def _of(self, identity: Identity, policy: Grant) -> Iterator[Power]:
        if policy.terms is None and not is_aws_policy(policy.key):
            resource = shared_resource(
                identity.account, "group" if policy.key.startswith(GROUP_KEY) else "policy", policy.key
            )
            for inner in self.scope(shared_scope(identity.account)).of(resource, LinkType.POLICY):
                for power in self._of(identity, inner):
                    yield power._replace(span=power.span & span_of(policy), grants=(policy, *power.grants))
            return
        for text in policy.terms or powers_of_aws_policy(policy.key):
            name = text.removeprefix(CONDITIONAL)
            if name != ASSIGNS or identity.account in self._centers:
                yield Power(ADMINISTRATOR if name == ASSIGNS else name, span_of(policy), (policy,), name != text)

    @cached_property
    def _centers(self) -> set[str | None]:
        directory = self.directory
        return {self.settings.identity_center[0], directory.management, *directory.identity_center_delegates}

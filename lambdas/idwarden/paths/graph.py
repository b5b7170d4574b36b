"""The ways in, the hops between identities, and the routes that they make."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from idwarden.aws.policies import Statement
from idwarden.aws.powers import ADMINISTRATOR, ASSUMES
from idwarden.aws.trust import ANYONE, SIGN_IN_SERVICES, Entrants, bearers, entrants, is_conditional, lets_in
from idwarden.model.access import LinkType
from idwarden.model.actors import SET_ROLE, principal_of
from idwarden.model.timeline import Grant
from idwarden.paths.history import SET, USER, History, Identity, Power, span_of
from idwarden.paths.spans import Span, Step, claim, search, without


class Hop(NamedTuple):
    type: str  # an identity's, `group` or `policy`
    name: str
    account: str | None
    grants: tuple[Grant, ...]  # all that it rests on
    conditional: bool = False

    @property
    def completed_by(self) -> Grant:
        return latest(self.grants)


class Principal(NamedTuple):
    type: str  # `user`, `iam_user`, `workload`, `account` or `anyone`
    id: str | None  # None for the members of a group that was not read
    name: str | None
    other_names: tuple[str, ...] = ()  # that a person had earlier or later
    patterns: tuple[str, ...] | None = None  # of all whom it stands for, if that is not simply its ID


class Entrance(NamedTuple):
    """How somebody becomes an identity without being another first."""

    principal: Principal
    span: Span
    hops: tuple[Hop, ...]


class Route(NamedTuple):
    entrance: Entrance
    target: Identity
    span: Span
    hops: tuple[Hop, ...]  # the entrance's too. An administrator's end with the policy

    @property
    def is_administrator(self) -> bool:
        return self.hops[-1].type == "policy"

    @property
    def completed_by(self) -> Grant:
        return latest(grant for hop in self.hops for grant in hop.grants)


class _Crowd(NamedTuple):
    """Identities that the same roles let in. Joining them here keeps n roles that trust each other to 2n edges."""

    account: str
    patterns: tuple[str, ...]  # of their ARNs
    assumes: str | None  # the power that they must have


_Node = Identity | _Crowd
_Label = Hop | Power | None
_Step = Step[_Node, _Label]


def latest(grants: Iterable[Grant]) -> Grant:
    return max(grants, key=lambda grant: (grant.start, bool(grant.made.by)))


class Graph:
    def __init__(self, history: History, *, whole_groups: bool = False) -> None:
        """With `whole_groups`, a group is one entrance, as if its members were not known."""
        self.history, self._whole_groups = history, whole_groups
        self._edges: dict[_Node, list[_Step]] = {}
        self._assuming: dict[str, dict[str, list[tuple[Identity, Power]]]] = {}
        self._entrances: dict[Identity, list[Entrance]] = {}

    def routes_into(self, account: str) -> Iterator[Route]:
        """For each entrance, each identity of the account that it leads to, by the shortest way at each time."""
        period, onward = self.history.period, defaultdict[_Node, list[_Step]](list)
        targets = self.history.identities(account)
        nodes = dict.fromkeys(
            step.node for step in search([_Step(each, period, None) for each in targets], self._into)
        )
        for node in nodes:
            for edge in self._into(node):
                onward[edge.node].append(Step(node, edge.span, edge.label))
        for source in (node for node in nodes if isinstance(node, Identity) and self.entrances(node)):
            for step in search([_Step(source, period, None)], onward.__getitem__):
                if isinstance(step.node, Identity) and step.node.account == account:
                    hops = _hops(step.labels[::-1])
                    for span, last in self._by_standing(step.node, step.span):
                        yield from self._routes(source, step.node, span, (*hops, *last))

    def administrators_of(self, account: str) -> Iterator[Route]:
        """For each entrance and time, one way to administer the account, if it has any."""
        starts = [
            _Step(identity, span, last[0])
            for identity in self.history.identities(account)
            for span, last in self._by_standing(identity, self.history.period)
            if last
        ]
        for step in search(starts, self._into):
            if isinstance(step.node, Identity) and self.entrances(step.node):
                yield from self._routes(step.node, _origin(step), step.span, _hops(step.labels))

    def _routes(self, source: Identity, target: Identity, span: Span, hops: tuple[Hop, ...]) -> Iterator[Route]:
        for entrance in self.entrances(source):
            if within := span & entrance.span:
                yield Route(entrance, target, within, (*entrance.hops, *hops))

    def _by_standing(self, identity: Identity, span: Span) -> Iterator[tuple[Span, tuple[Hop, ...]]]:
        """The times as an administrator, each with the policy that makes it one, and then the other times."""
        covered: list[Span] = []
        for power in self.history.powers(identity):
            if power.name == ADMINISTRATOR:
                hop = Hop("policy", _policy_name(power), identity.account, power.grants, power.conditional)
                yield from ((each, (hop,)) for each in claim(covered, span & power.span))
        read = [span_of(each) for each in self.history.links(identity, LinkType.IDENTITY)]
        for rest in without(span, covered):
            unread = without(rest, read)  # these times stand apart, since it may have been an administrator in them
            yield from ((each, ()) for each in (*unread, *without(rest, unread)))

    def entrances(self, identity: Identity) -> list[Entrance]:
        if identity not in self._entrances:
            find = {SET: self._people, USER: self._credentials}.get(identity.type, self._outsiders)
            self._entrances[identity] = [each for each in find(identity) if each.span & self.history.period]
        return self._entrances[identity]

    def _people(self, identity: Identity) -> Iterator[Entrance]:
        time = self.history.period.end
        for grant in self.history.links(identity, LinkType.ASSIGNMENT):
            type, _, id = grant.key.partition("/")
            assigned, name = Hop(SET, identity.name, identity.account, (grant,)), grant.name_at(time) or id
            if type == "USER":
                existed = Span(end=self.history.deletions.get(id, Span().end))
                yield Entrance(_person(id, grant, time), span_of(grant) & existed, (assigned,))
            else:
                unread = Span() if self._whole_groups else Span(end=self.history.first_read(id))
                hops = Hop("group", name, None, (grant,)), assigned
                yield Entrance(Principal("user", None, None), span_of(grant) & unread, hops)
                for member in () if self._whole_groups else self.history.members(id) or ():
                    person = _person(member.key, member, time)
                    yield Entrance(
                        person, span_of(grant) & span_of(member), (Hop("group", name, None, (member,)), assigned)
                    )

    def _credentials(self, identity: Identity) -> Iterator[Entrance]:
        user, covered = Principal("iam_user", self.arn_of(identity), identity.name), list[Span]()
        for grant in sorted(self.history.links(identity, LinkType.CREDENTIAL), key=span_of):
            hop = Hop(USER, identity.name, identity.account, (grant,))
            yield from (Entrance(user, span, (hop,)) for span in claim(covered, span_of(grant)))

    def _outsiders(self, identity: Identity) -> Iterator[Entrance]:
        """Whoever the role lets in that is no identity whose own entrances are known."""
        for grant, statement, hop in self._ways_into(identity):
            words = grant.name_at(self.history.period.end)
            if statement is None or not statement.principals("AWS"):
                id = f"{words} as {identity.resource}"
                yield Entrance(
                    Principal("workload", id, words, patterns=_behind(statement)), span_of(grant), (hop,)
                )
                continue
            for each in entrants(statement, identity.account):
                if principal := self._unless_known(each, words):
                    yield Entrance(principal, span_of(grant), (hop,))

    def _unless_known(self, each: Entrants, words: str | None) -> Principal | None:
        if each.party == ANYONE:
            return Principal("anyone", ANYONE, words)
        id = f"{each.party} {'|'.join(each.patterns)}"
        if each.party not in self.history.covered:
            return Principal("account", id, words, patterns=tuple(f"{each.party} {arn}" for arn in each.patterns))
        named = principal_of(each.patterns[0]) if each.direct and "*" not in id else None
        if (
            named is None
            or named[2].startswith(SET_ROLE)
            or any(self._members(_Crowd(each.party, each.patterns, None)))
        ):
            return None
        return Principal("iam_user" if named[1] == USER else "workload", id, words)

    def _ways_into(self, role: Identity) -> Iterator[tuple[Grant, Statement | None, Hop]]:
        """Versions before 0.3.0 stored no statement."""
        for grant in self.history.links(role, LinkType.TRUST):
            statement = Statement(json.loads(grant.terms[0])) if grant.terms else None
            if statement is None or lets_in(statement):
                conditional = statement is not None and is_conditional(statement)
                yield grant, statement, Hop(role.type, role.name, role.account, (grant,), conditional)

    def _into(self, node: _Node) -> list[_Step]:
        """The edges that end here, each with the node where it starts."""
        if node not in self._edges:
            self._edges[node] = [*(self._members(node) if isinstance(node, _Crowd) else self._crowds(node))]
        return self._edges[node]

    def _crowds(self, role: Identity) -> Iterator[_Step]:
        history, arn = self.history, self.arn_of(role)
        for grant, statement, hop in self._ways_into(role):
            for each in entrants(statement, role.account) if statement else ():
                is_ours = each.party == history.settings.organization_id
                for account in sorted(history.covered) if is_ours else history.covered & {each.party}:
                    direct = each.direct or (is_ours and account == role.account)
                    powers: Iterable[str | None] = [None] if direct else self._matching(account, arn)
                    yield from (
                        _Step(_Crowd(account, each.patterns, power), span_of(grant), hop) for power in powers
                    )

    def _matching(self, account: str, arn: str) -> list[str]:
        """The patterns of roles that identities of the account may assume, and that this role matches."""
        if account not in self._assuming:
            self._assuming[account] = defaultdict(list)
            for identity in self.history.identities(account):
                for power in self.history.powers(identity):
                    # An administrator can give itself the permission.
                    pattern = "*" if power.name == ADMINISTRATOR else power.name.removeprefix(ASSUMES)
                    self._assuming[account][pattern].append((identity, power))
        return [
            each
            for each in self._assuming[account]
            if each == arn or (_is_pattern(each) and fnmatchcase(arn, each))
        ]

    def _members(self, crowd: _Crowd) -> Iterator[_Step]:
        if crowd.assumes is not None:
            candidates = [
                _Step(each, power.span, power) for each, power in self._assuming[crowd.account][crowd.assumes]
            ]
        else:
            candidates = [_Step(each, Span(), None) for each in self._named(crowd)]
        for step in candidates:
            if isinstance(step.node, Identity) and any(self.is_named(step.node, each) for each in crowd.patterns):
                yield step

    def _named(self, crowd: _Crowd) -> list[Identity]:
        named = principal_of(crowd.patterns[0])
        if not named or len(crowd.patterns) > 1 or _is_pattern(named[2]) or named[2].startswith(SET_ROLE):
            return self.history.identities(crowd.account)
        resource = f"{crowd.account}/global/{named[1]}/{named[2]}"
        return [Identity(crowd.account, resource)] * (resource in self.history.scope(crowd.account).resources)

    def is_named(self, identity: Identity, pattern: str) -> bool:
        if pattern == "*":
            return True
        start, _, last = pattern.rpartition("/")
        if identity.type == SET and last.startswith(SET_ROLE):
            # Neither the suffix of a set's role nor its region is read.
            of_account = fnmatchcase(identity.account, "".join(start.split(":")[4:5]) or "*")
            suffixless = re.sub("_[0-9a-f]{16}$", f"_{'?' * 16}", last)
            return of_account and fnmatchcase(self.arn_of(identity).rpartition("/")[2], suffixless)
        is_it = principal_of(pattern) == (identity.account, identity.type, identity.name)
        return is_it or fnmatchcase(self.arn_of(identity), pattern)

    def arn_of(self, identity: Identity) -> str:
        start = f"arn:{self.history.settings.partition}:iam::{identity.account}:"
        if identity.type == SET:
            return f"{start}role/aws-reserved/sso.amazonaws.com/{SET_ROLE}{identity.name}_{'0' * 16}"
        arns = (
            each.name_at(self.history.period.end) for each in self.history.links(identity, LinkType.IDENTITY)[::-1]
        )
        return next(filter(None, arns), f"{start}{identity.type}/{identity.name}")


def _behind(statement: Statement | None) -> tuple[str, ...] | None:
    """Nobody stands behind a service that is passed a role, because that is not followed."""
    if statement and statement.principals("Federated"):
        return bearers(statement)
    return () if statement and SIGN_IN_SERVICES.isdisjoint(statement.principals("Service")) else None


def _person(id: str, grant: Grant, time: float) -> Principal:
    return Principal("user", id, grant.name_at(time) or id, tuple(name for _, name in grant.names))


def _is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def _origin(step: _Step) -> Identity:
    while step.before:
        step = step.before
    assert isinstance(step.node, Identity)
    return step.node


def _hops(labels: list[_Label]) -> tuple[Hop, ...]:
    """A permission to assume a role is part of the hop into that role."""
    hops, permission = [], None
    for label in labels:
        if isinstance(label, Hop) and permission:
            conditional = label.conditional or permission.conditional
            label = label._replace(grants=(*label.grants, *permission.grants), conditional=conditional)
        permission = label if isinstance(label, Power) else None
        hops += [label] if isinstance(label, Hop) else []
    return tuple(hops)


def _policy_name(power: Power) -> str:
    names = [name for grant in power.grants if (name := grant.name_at(grant.end))]
    reason = power.grants[0].key.rpartition("/")[2]
    return " / ".join(names) or ("as last provisioned" if reason == "provisioned" else reason)

"""Who has become an administrator, and which outside parties a role is the first to trust."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from idwarden.aws.directory import DEPARTED
from idwarden.aws.policies import Statement
from idwarden.aws.powers import ADMINISTRATOR
from idwarden.aws.trust import ANYONE, entrants, lets_in, tenants_in
from idwarden.model import Place, Standing, path_of
from idwarden.model.access import ALL_SETS, LinkType, party_scope
from idwarden.model.timeline import Grant
from idwarden.paths.graph import Graph, Route
from idwarden.paths.history import SET, History, Identity
from idwarden.store.access import AccessHistory

_FIRST_PAGE = 10


def accounts_behind(graph: Graph, identities: Iterable[Identity]) -> set[str]:
    """Those that these may lead to as an administrator. It errs towards more, and spares reading all the others."""
    accounts, onward = set[str](), set[str]()
    for identity in identities:
        if powers := graph.history.powers(identity):
            accounts |= {identity.account} if any(each.name == ADMINISTRATOR for each in powers) else set()
            onward.add(identity.account)
        onward |= _naming(graph, identity)
    searched: set[str] = set()
    while onward - searched:
        account = min(onward - searched)
        searched.add(account)
        onward |= {Place.of(each.resource).account for each in _trusting(graph.history, account)}
    return accounts | onward


def _trusting(history: History, account: str) -> list[Grant]:
    parties = filter(None, (account, history.settings.organization_id))
    return [grant for party in parties for grant in history.scope(party_scope(party)).all(LinkType.PARTY)]


def _naming(graph: Graph, identity: Identity) -> set[str]:
    """The accounts of the roles that let it in with no permission of its own."""
    if identity.type == SET:
        grants = graph.history.scope(party_scope(ALL_SETS)).all(LinkType.PARTY)
        naming = [each for each in grants if each.terms == (identity.account,)]
    else:
        grants = iter(_trusting(graph.history, identity.account))
        naming = [each for each in grants if any(graph.is_named(identity, arn) for arn in each.terms or ())]
    return {Place.of(each.resource).account for each in naming}


def assigned(graph: Graph, sets: Mapping[str, Iterable[str]]) -> list[Identity]:
    """From the accounts of sets, by name. A set without any policy is not stored, and is still somebody."""
    resources = {path_of(each): each for each in graph.history.scope(ALL_SETS).resources}
    center = Place(*graph.history.settings.identity_center, "sso")
    return [Identity(id, resources.get(name) or center.resource(name)) for name, ids in sets.items() for id in ids]


def new_administrators(graph: Graph, account: str, since: float) -> Iterator[Route]:
    """The routes by which somebody became one since then. A temporary grant neither counts, nor hides another."""
    by_principal: dict[tuple[str, str], list[Route]] = defaultdict(list)
    for route in graph.administrators_of(account):
        if not any(hop.completed_by.made.standing == Standing.GRANTOR for hop in route.entrance.hops):
            principal = route.entrance.principal
            own = principal.id or route.hops[0].completed_by.key
            for id in (own,) if principal.patterns is None else principal.patterns:
                by_principal[principal.type, id].append(route)
    patterns = [key for key in by_principal if "*" in key[1]]
    for (type, id), routes in by_principal.items():
        starts = {route.span.start: route for route in reversed(routes) if route.span.start >= since}
        wider = [each for each in patterns if starts and each[0] == type and fnmatchcase(id, each[1])]
        had = [route.span for each in {(type, id), *wider} for route in by_principal[each]]
        for start, route in starts.items():
            if not (route.completed_by.found or any(span.start < start <= span.end for span in had)):
                yield route


def new_parties(
    history: History, stored: AccessHistory, role: Identity, since: float, is_expected: Callable[[str], bool]
) -> Iterator[tuple[str, Grant]]:
    """Each outside account or tenant, with the way in by which this role was the first to trust it."""
    known: set[str] = set()
    for grant in sorted(history.links(role, LinkType.TRUST), key=lambda each: each.start):
        conditions = _outside_parties(history, role, grant)
        if grant.start >= since and not grant.found:
            strangers = (
                [
                    each
                    for each in parties
                    if not (each in known or _was_trusted(stored, each, grant) or is_expected(each))
                ]
                for parties in conditions
            )
            # All conditions must hold, so one that names only known parties keeps strangers out.
            yield from ((party, grant) for party in min(strangers, key=len, default=list[str]()))
        known.update(*conditions)


def _outside_parties(history: History, role: Identity, grant: Grant) -> list[list[str]]:
    """For each condition that names any."""
    statement = Statement(json.loads(grant.terms[0]) if grant.terms else {})
    if not lets_in(statement):
        return []
    members = (id for id, account in history.directory.accounts.items() if account.state != DEPARTED)
    ours = {ANYONE, role.account, history.settings.organization_id, *members}
    return tenants_in(statement) or [
        [each.party for each in entrants(statement, role.account) if each.party not in ours]
    ]


def _was_trusted(stored: AccessHistory, party: str, grant: Grant) -> bool:
    """A popular party has thousands of entries, and the first will do."""
    return any(
        change.time < grant.start - 1
        if entry.resource == grant.resource
        else change.found or change.time < grant.start
        for entry in stored.entries(party_scope(party), _FIRST_PAGE)
        for change in entry.changes
    )

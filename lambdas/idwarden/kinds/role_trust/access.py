"""Whom a role lets in, and what it may do, as links."""

import json
from collections.abc import Iterator

from idwarden.aws.policies import Statement
from idwarden.aws.trust import ANYONE, behind_fence, entrants, fences_out_strangers, lets_in, tenants_in
from idwarden.kinds.exchange import Memory
from idwarden.kinds.iam import policies
from idwarden.kinds.protocol import GivesAccess
from idwarden.kinds.role_trust import wording
from idwarden.kinds.role_trust.statements import TRUST, statement_in
from idwarden.model import Change, Place
from idwarden.model.access import ALL_SETS, Link, Links, LinkType, party_scope
from idwarden.model.actors import SET_ROLE, principal_of
from idwarden.model.values import EXISTS, Values, digest, member_atom


def _links(resource: str, values: Values, memory: Memory) -> Links:
    account = Place.of(resource).account
    links = policies.links(account, values, memory.get("arn"))
    for member, way in _ways_in(values.get(TRUST, []), account):
        link, statement = (
            Link(LinkType.TRUST, account, digest(way), member_atom(TRUST, member), (way,)),
            statement_in(way),
        )
        links[link] = wording.who(statement).rstrip(",")
        links |= dict.fromkeys(_index(link, statement) if lets_in(statement) else ())
    return links


def _ways_in(members: list[str], account: str) -> Iterator[tuple[str, str]]:
    """Each with the member that gives it. An Allow for anyone behind a Deny lets in whom that Deny spares."""
    fence = next((each for each in members if fences_out_strangers(statement_in(each))), None)
    for member in members:
        if (statement := statement_in(member)).effect != "Allow":
            continue
        if fence and any(each.party == ANYONE for each in entrants(statement, account)):
            for each in behind_fence(statement, statement_in(fence)):
                yield fence, json.dumps(each.elements, sort_keys=True)
        else:
            yield member, member


def _index(link: Link, statement: Statement) -> Iterator[Link]:
    def under(party: str, *terms: str) -> Link:
        return Link(LinkType.PARTY, party_scope(party), link.key, link.atom, terms)

    yield from (under(tenant) for pinned in tenants_in(statement) for tenant in pinned)
    for each in entrants(statement, link.scope):
        is_organization = each.party.startswith("o-")  # which needs no permission in the role's own account
        direct = each.patterns if each.direct or is_organization else ()
        yield under(each.party, *direct)
        if any(SET_ROLE in arn or "*" in arn or not principal_of(arn) for arn in direct):
            yield under(ALL_SETS, link.scope if is_organization else each.party)


def _resets(resource: str, call: Change) -> Iterator[Link]:
    account = Place.of(resource).account
    if TRUST in call.values or call.values.get(EXISTS) is False:
        yield Link(LinkType.TRUST, account, "")
    yield from policies.resets(account, call)


ACCESS = GivesAccess(LinkType.TRUST, _links, _resets)

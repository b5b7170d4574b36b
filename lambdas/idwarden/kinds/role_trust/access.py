"""Whom a role lets in, and what it may do, as links."""

from collections.abc import Iterator

from idwarden.aws.trust import entrants, lets_in, tenants_in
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
    for way in values.get(TRUST, ()):
        if (statement := statement_in(way)).effect == "Allow":
            link = Link(LinkType.TRUST, account, digest(way), member_atom(TRUST, way), (way,))
            links[link] = wording.who(statement).rstrip(",")
            links |= dict.fromkeys(_index(link, way) if lets_in(statement) else ())
    return links


def _index(link: Link, way: str) -> Iterator[Link]:
    def under(party: str, *terms: str) -> Link:
        return Link(LinkType.PARTY, party_scope(party), link.key, link.atom, terms)

    statement = statement_in(way)
    yield from (under(f"{url} {name.lower()}") for url, name in tenants_in(statement))
    for each in entrants(statement, link.scope):
        yield under(each.party, *(each.patterns if each.direct else ()))
        if each.direct and any(SET_ROLE in arn or "*" in arn or not principal_of(arn) for arn in each.patterns):
            yield under(ALL_SETS, each.party)


def _resets(resource: str, call: Change) -> Iterator[Link]:
    account = Place.of(resource).account
    if TRUST in call.values or call.values.get(EXISTS) is False:
        yield Link(LinkType.TRUST, account, "")
    yield from policies.resets(account, call)


ACCESS = GivesAccess(LinkType.TRUST, _links, _resets)

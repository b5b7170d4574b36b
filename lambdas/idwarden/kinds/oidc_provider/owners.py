"""Who has claimed each audience."""

from collections.abc import Iterator

from idwarden.config.documents import ACCEPTED_SOURCE, BASELINE_SOURCE, Document, main_document
from idwarden.kinds.exchange import Documents, Memory
from idwarden.kinds.oidc_provider.identity import AUDIENCES, Owners

CAPTURED = {BASELINE_SOURCE, ACCEPTED_SOURCE}


def declared_claims(documents: Documents) -> Iterator[tuple[str, list[str]]]:
    return ((_owner(document), document.values.get(AUDIENCES, [])) for document in documents)


def _owner(document: Document) -> str:
    return str(document.body.get("owner", document.source if document.source in CAPTURED else "the provider"))


def owners_of(claims: list[tuple[str, list[str]]]) -> Owners:
    owners: dict[str, set[str]] = {}
    for owner, audiences in claims:
        for audience in audiences:
            owners.setdefault(audience, set()).add(owner)
    return {audience: sorted(each) for audience, each in sorted(owners.items())}


def other_owners(documents: Documents, memory: Memory) -> Owners:
    """Of each audience that somebody claims besides the provider's own document. `memory` is the last read's."""
    main = main_document(documents)
    declared = {(_owner(main), audience) for audience in main.values.get(AUDIENCES, ())} if main else set()
    others = {
        audience: [owner for owner in owners if (owner, audience) not in declared]
        for audience, owners in memory.get("owners", {}).items()
    }
    return {audience: owners for audience, owners in others.items() if owners}

"""The `OidcProvider` and `OidcAudienceClaim` documents."""

from idwarden.config.documents import (
    ACCOUNT,
    OWNER,
    RESOURCE_SETTINGS,
    ROLE_PATTERN,
    Body,
    Document,
    document_type,
    identifier,
)
from idwarden.config.shapes import At, choice, listing, mapping, text
from idwarden.kinds.exchange import Documents, Live
from idwarden.kinds.oidc_provider.facts import Facts
from idwarden.kinds.oidc_provider.identity import (
    AUDIENCE_LIST,
    AUDIENCES,
    NAME,
    THUMBPRINTS,
    normal_url,
    resource_id,
    too_many,
)
from idwarden.kinds.oidc_provider.owners import declared_claims, owners_of
from idwarden.model import Place, path_of
from idwarden.model.values import Atoms, overlay

_STRICTNESS = ("ignore", "report", "remove")
_IDENTITY = {
    "account": identifier(ACCOUNT),
    "url": identifier(text().then(lambda url: f"https://{normal_url(url)}")),
}


def _build(body: Body, at: At) -> Document:
    url, spec = body["url"].removeprefix("https://"), body.get("spec", {})
    if spec.get(THUMBPRINTS) == []:
        (at / "spec" / THUMBPRINTS).fail(
            "IAM keeps at least one thumbprint. Leave the field out, and IAM looks after it."
        )
    values = {name: spec[name] for name in (AUDIENCES, THUMBPRINTS) if name in spec}
    slot = "" if body["kind"] == NAME else f"claim {body['owner']}"
    return Document(body["kind"], resource_id(body["account"], url), body, {**values, "url": url}, slot)


PROVIDER = document_type(
    NAME,
    _IDENTITY,
    {
        **RESOURCE_SETTINGS,
        "spec": mapping(
            {
                AUDIENCES: AUDIENCE_LIST,
                "unclaimed_audiences": choice("report", "remove", "ignore"),
                "claimants": listing(ROLE_PATTERN, 100),
                THUMBPRINTS: listing(
                    text("[0-9A-Fa-f]{40}", "a thumbprint, which has 40 hex digits").then(str.lower), 5
                ),
            }
        ),
    },
    _build,
)
CLAIM = document_type(
    "OidcAudienceClaim",
    {**_IDENTITY, "owner": OWNER, "spec": mapping({AUDIENCES: AUDIENCE_LIST}, (AUDIENCES,))},
    {},
    _build,
)


def review(documents: Documents) -> list[str]:
    return [*filter(None, [too_many(owners_of([*declared_claims(documents)]))])]


def loosened(before: Body, after: Body) -> list[str]:
    old, new = (each.get("unclaimed_audiences", "report") for each in (before, after))
    looser = _STRICTNESS.index(new) < _STRICTNESS.index(old)
    return [f"unclaimed_audiences goes from {old} to {new}"] if looser else []


def capture(resource: str, live: Live[Facts]) -> Body:
    """Leaves out the thumbprints, which IAM fills in by itself, and what others have claimed."""
    audiences = [audience for audience in live.values[AUDIENCES] if audience not in live.facts.owners]
    return {
        "kind": NAME,
        "account": Place.of(resource).account,
        "url": f"https://{path_of(resource)}",
        "spec": {AUDIENCES: audiences},
    }


def amend(documents: Documents, adopted: Atoms) -> list[Body]:
    """An accepted audience becomes the provider's own, and an accepted removal leaves every claim."""
    bodies = []
    for document in documents:
        edits = {
            atom: value
            for atom, value in adopted.items()
            if not document.slot or (not value and atom.startswith(AUDIENCES))
        }
        values = overlay(document.values, edits)
        bodies.append(
            {
                **document.body,
                "spec": document.spec | {name: values[name] for name in (AUDIENCES, THUMBPRINTS) if name in values},
            }
        )
    return bodies

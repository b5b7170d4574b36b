"""How a provider is named, and AWS's limits on it."""

import re

from idwarden.config.shapes import listing, text
from idwarden.model import GLOBAL, Place
from idwarden.primitives.text import count, series

NAME, SEGMENT = "OidcProvider", "oidc"
AUDIENCES, THUMBPRINTS = "audiences", "thumbprints"
MOST_AUDIENCES = 100
AUDIENCE_LIST = listing(text(r"[^\x00-\x1f\x7f]+", "an audience", 255))

Owners = dict[str, list[str]]  # by audience


def normal_url(written: str) -> str:
    """Only the scheme is dropped. To IAM a trailing slash, letter case and the path all count."""
    url = re.sub("^https://", "", written, flags=re.IGNORECASE)
    if (
        not re.fullmatch(r"[A-Za-z0-9][\w.-]*(:[0-9]+)?(/[!-~]*)?", url, re.ASCII)
        or re.search("[?#]", url)
        or len(url) > 255
    ):
        raise ValueError(
            "this is not an issuer's URL, which uses https, has no query, and has at most 255 characters."
        )
    return url


def resource_id(account: str, url: str) -> str:
    return Place(account, GLOBAL, SEGMENT).resource(url)


def too_many(owners: Owners, unclaimed: int = 0) -> str | None:
    """Names those who fill the list, if it is past the limit."""
    if len(owners) + unclaimed <= MOST_AUDIENCES:
        return None
    shares: dict[str, int] = {"nobody": unclaimed} if unclaimed else {}
    for owner in (owner for each in owners.values() for owner in each):
        shares[owner] = shares.get(owner, 0) + 1
    filling = [f"{owner} ({number})" for owner, number in sorted(shares.items(), key=lambda pair: -pair[1])]
    return (
        f"The provider would have {count(len(owners) + unclaimed, 'audience')}, and AWS allows {MOST_AUDIENCES}. "
        f"They belong to {series(filling, 20)}."
    )

"""What a read learns of a provider besides its values."""

from dataclasses import field

from idwarden.kinds.oidc_provider.claims import Claims
from idwarden.kinds.oidc_provider.identity import Owners
from idwarden.kinds.oidc_provider.trust import Trust
from idwarden.kinds.oidc_provider.unread_claims import UnreadClaim
from idwarden.primitives.frozen import frozen


@frozen
class Facts:
    """Also the kind's memory, and so a stored format."""

    claims: Claims = field(default_factory=Claims)
    owners: Owners = field(default_factory=dict)
    released: Owners = field(default_factory=dict)  # kept until the audience is gone, or it would seem unclaimed
    delivered: tuple[str, ...] = ()  # claimed audiences that have been seen on the provider
    trusts: tuple[Trust, ...] = ()
    renewed: tuple[str, ...] = ()  # claimed, and either on the provider or with a new owner
    declared: bool = False
    new: bool = False
    by_deployer: bool = False  # unless the ledger, which goes by today's trust, names another creator
    unread: dict[str, UnreadClaim] = field(default_factory=dict)  # by parameter name

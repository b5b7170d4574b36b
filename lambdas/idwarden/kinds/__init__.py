"""The kinds of resource that idwarden guards. A new kind is a new folder, and an entry here."""

import re

from idwarden.kinds import cognito_client, oidc_provider, permission_set
from idwarden.kinds.protocol import Kind

KINDS: dict[str, Kind] = {
    kind.name: kind for kind in (cognito_client.KIND, permission_set.KIND, oidc_provider.KIND)
}


def kind_of(resource: str) -> Kind | None:
    """Nothing for a policy, whatever its name is."""
    found = re.match(r"(?!policy/)[^/]*/[^/]*/([^/]+)", resource)
    return next((kind for kind in KINDS.values() if found and kind.segment == found[1]), None)

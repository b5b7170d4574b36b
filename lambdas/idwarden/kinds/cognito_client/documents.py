"""Where an app client's document needs more than its table gives."""

from idwarden.config.documents import NOT_YET_KNOWN, Body, Document
from idwarden.config.shapes import At
from idwarden.kinds.cognito_client.constraints import conflicts
from idwarden.kinds.cognito_client.fields import DEFAULT_FLOWS
from idwarden.kinds.exchange import Documents
from idwarden.primitives.frozen import replace


def checked(document: Document, at: At) -> Document:
    pool, region = document.body["user_pool_id"], document.body["region"]
    if NOT_YET_KNOWN not in (pool, region) and not pool.startswith(f"{region}_"):
        (at / "user_pool_id").fail(f"{pool} is not in {region}. A pool's ID starts with its region.")
    for name, conflict in conflicts(document.values):
        (at / "spec" / name).fail(conflict)
    if document.values.get("explicit_auth_flows") == []:
        return replace(document, values=document.values | {"explicit_auth_flows": DEFAULT_FLOWS})
    return document


def with_flows_unset(body: Body, unset: bool) -> Body:
    """The default flows stay unsaid if they were, or if spelling them out would conflict with rotation."""
    spec = body["spec"]
    rotating = spec.get("refresh_token_rotation", {}).get("feature") == "ENABLED"
    if (unset or rotating) and spec.get("explicit_auth_flows") == DEFAULT_FLOWS:
        return body | {"spec": spec | {"explicit_auth_flows": []}}
    return body


def declares_flows_unset(documents: Documents) -> bool:
    return bool(documents[0].spec.get("explicit_auth_flows") == [])

"""A provider whose issuer nobody can host."""

from idwarden.aws.user_pools import SERVICE
from idwarden_cli.selftest.scratch import Scratch, Specimen

NAME, READ_CHECK = "CognitoIdentityProvider", "identity_provider_read"


def specimen(scratch: Scratch) -> Specimen:
    """It goes with its pool."""
    issuer, pool = f"https://{scratch.name}.invalid", scratch.user_pool
    # With every endpoint given, Cognito does not try to reach the issuer.
    details = dict.fromkeys(("oidc_issuer", "authorize_url", "token_url", "attributes_url", "jwks_uri"), issuer)
    details |= {"client_id": scratch.name, "authorize_scopes": "openid", "attributes_request_method": "GET"}
    scratch.api(SERVICE).once(
        "CreateIdentityProvider",
        UserPoolId=pool,
        ProviderName="selftest",
        ProviderType="OIDC",
        ProviderDetails=details,
    )
    identity = scratch.regional | {"user_pool_id": pool, "provider_name": "selftest"}
    return Specimen(identity, "CreateIdentityProvider", {"issuer": issuer, "attribute_mapping": []})

"""A user pool's identity providers, as drafts of `CognitoIdentityProvider` documents."""

from collections.abc import Iterator, Sequence

from idwarden.kinds.identity_provider import KIND
from idwarden.kinds.identity_provider.fields import FIELDS, reshaped
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
from idwarden_cli.importers.resources import ABSENT, Json, Resource, Type, described, text_of
from idwarden_cli.importers.tables import (
    nested,
    regional,
    spec_of,
)


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    for provider in (each for each in resources if each.type is PROVIDER):
        pool, spec = provider.get("user_pool_id"), spec_of(FIELDS.values(), provider)
        shaped = reshaped({key: provider.get(key) for key in ("ProviderDetails", "AttributeMapping")})
        spec |= {"has_client_secret": ABSENT, "metadata_digest": shaped.get("MetadataDigest", ABSENT)}
        if isinstance(shaped["AttributeMapping"], dict):
            spec["attribute_mapping"] = shaped["AttributeMapping"]
        identity = regional(provider, defaults, pool) | {
            "user_pool_id": pool,
            "provider_name": provider.get("provider_name"),
        }
        yield Draft(KIND.name, provider, identity, nested(spec))


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    found = reply.get("IdentityProvider")
    return (
        [described(PROVIDER, file, text_of(found.get("ProviderName")), found)] if isinstance(found, dict) else None
    )


PROVIDER = Type(
    ("aws_cognito_identity_provider", "awscc_cognito_user_pool_identity_provider"),
    ("cognito:IdentityProvider", "cognito:UserPoolIdentityProvider"),
    ("AWS::Cognito::UserPoolIdentityProvider",),
    main=True,
)
IMPORTER = Importer(
    KIND.name, (PROVIDER,), drafts, _read_reply, {"Providers": "aws cognito-idp describe-identity-provider"}
)

"""SAML providers, as drafts of `SamlProvider` documents."""

from collections.abc import Iterator, Sequence

from idwarden.kinds.saml_provider import FIELDS, KIND, reshaped
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
from idwarden_cli.importers.resources import Resource, Type, Unknown, text_of
from idwarden_cli.importers.tables import (
    spec_of,
)


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    for provider in (each for each in resources if each.type is PROVIDER):
        metadata, spec = provider.get("saml_metadata_document"), spec_of(FIELDS.values(), provider)
        if isinstance(metadata, str):
            spec |= FIELDS.to_spec(FIELDS.from_api(reshaped({"SAMLMetadataDocument": metadata}), defaults=False))
        elif isinstance(metadata, Unknown):
            spec["signing_certificates"] = metadata
        name = text_of(provider.get("name")) or provider.get("arn", "id")
        identity = {
            "account": defaults.account_of(provider),
            "name": name.rpartition("/")[2] if isinstance(name, str) else name,
        }
        yield Draft(KIND.name, provider, identity, spec)


PROVIDER = Type(
    ("aws_iam_saml_provider", "awscc_iam_saml_provider"),
    ("iam:SamlProvider",),
    ("AWS::IAM::SAMLProvider",),
    main=True,
    id_attribute="Arn",
)
IMPORTER = Importer(KIND.name, (PROVIDER,), drafts)

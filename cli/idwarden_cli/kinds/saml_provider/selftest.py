"""A SAML provider that no role trusts."""

from functools import partial

from idwarden.model import GLOBAL
from idwarden_cli.kinds.saml_provider.metadata import ENTITY, METADATA
from idwarden_cli.selftest.scratch import Scratch, Specimen

NAME, READ_CHECK = "SamlProvider", "saml_provider_read"


def specimen(scratch: Scratch) -> Specimen:
    api = scratch.api("iam", GLOBAL)
    arn = f"arn:{scratch.runtime.settings.partition}:iam::{scratch.account}:saml-provider/{scratch.name}"
    remove = partial(api.find, "DeleteSAMLProvider", "NoSuchEntity", SAMLProviderArn=arn)
    with scratch.creating(f"the SAML provider {scratch.name}", remove):
        api.once("CreateSAMLProvider", Name=scratch.name, SAMLMetadataDocument=METADATA)
    return Specimen({"account": scratch.account, "name": scratch.name}, "CreateSAMLProvider", {"entity_id": ENTITY})

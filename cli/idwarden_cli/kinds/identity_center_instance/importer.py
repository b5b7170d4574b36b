"""Trusted token issuers and attributes for access control, as a draft of an `IdentityCenterInstance` document."""

from collections.abc import Iterator, Sequence

from idwarden.config.documents import Body
from idwarden.kinds.identity_center_instance import KIND
from idwarden.kinds.identity_center_instance.fields import ATTRIBUTES, ISSUER_LIST, ISSUERS
from idwarden_cli.importers.drafts import Defaults, Draft, Importer, unknown_in
from idwarden_cli.importers.resources import Resource, Type
from idwarden_cli.importers.tables import (
    each_of,
    entry_of,
    regional,
    value_at,
)


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    parts = [each for each in resources if each.type in (ISSUER, CONFIGURATION)]
    spec: Body = {}
    for part in parts:
        if part.type is ISSUER:
            jwt = value_at(part.properties, "TrustedTokenIssuerConfiguration.OidcJwtConfiguration")
            spec.setdefault(ISSUERS, []).append(
                part.doubt or entry_of(ISSUER_LIST, jwt) | {"name": part.get("name")}
            )
        else:
            paths = (
                "attributes",
                "AccessControlAttributes",
                "InstanceAccessControlAttributeConfiguration.AccessControlAttributes",
            )
            pairs = each_of(
                value_at(part.properties, *paths),
                lambda each: [[value_at(each, "Key"), value_at(each, "Value.Source")]],
            )
            spec[ATTRIBUTES] = (
                part.doubt
                or unknown_in(pairs)
                or {str(key): source[0] if isinstance(source, list) and source else source for key, source in pairs}
            )
    if parts:
        yield Draft(KIND.name, parts[0], regional(parts[0], defaults), spec, parts)


ISSUER = Type(("aws_ssoadmin_trusted_token_issuer",), ("ssoadmin:TrustedTokenIssuer",))
CONFIGURATION = Type(
    (
        "aws_ssoadmin_instance_access_control_attributes",
        "awscc_sso_instance_access_control_attribute_configuration",
    ),
    ("ssoadmin:InstanceAccessControlAttributes", "sso:InstanceAccessControlAttributeConfiguration"),
    ("AWS::SSO::InstanceAccessControlAttributeConfiguration",),
)
IMPORTER = Importer(KIND.name, (ISSUER, CONFIGURATION), drafts, piecemeal=(ISSUERS,))

"""OIDC providers, as drafts of `OidcProvider` documents.

A document's audiences are its owner's claim. One that took in another team's would keep it there after its release.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from idwarden.kinds.oidc_provider.identity import AUDIENCES, NAME, THUMBPRINTS, normal_url
from idwarden.kinds.oidc_provider.parameters import PATH
from idwarden.primitives.text import count
from idwarden_cli.importers.drafts import Defaults, Draft, Importer
from idwarden_cli.importers.resources import ABSENT, Json, Resource, Type, described, lookup, text_of

_AUDIENCES, _THUMBPRINTS = ("client_id_list", "client_id_lists"), ("thumbprint_list", "thumbprint_lists")


def drafts(resources: Sequence[Resource], defaults: Defaults) -> Iterator[Draft]:
    claims: dict[tuple[Any, str], set[str]] = defaultdict(set)
    for each in resources:
        if each.type is PARAMETER and (claim := _claim(each)):
            claims[defaults.account_of(each), claim[0]].update(claim[1])
    for provider in resources:
        if provider.type is PROVIDER:
            account, url = defaults.account_of(provider), provider.get("url")
            claimed = claims.get((account, text_of(url).removeprefix("https://")), set())
            spec = {
                AUDIENCES: _own_audiences(provider, claimed, defaults),
                # State also holds the thumbprint that IAM filled in, and that IAM may change.
                THUMBPRINTS: lookup(provider.declared, *_THUMBPRINTS) or ABSENT,
            }
            yield Draft(NAME, provider, {"account": account, "url": url}, spec)


def _own_audiences(provider: Resource, claimed: set[str], defaults: Defaults) -> Any:
    present, declared = provider.get(*_AUDIENCES) or [], lookup(provider.declared, *_AUDIENCES)
    if claimed:
        defaults.warn(f"{provider.where}: parameters claim audiences on it. Add their writers to spec.claimants.")
    if not isinstance(present, list):
        return present
    # A plan and an export keep what the author wrote apart from what a refresh found, as under ignore_changes.
    own = declared if isinstance(declared, list) else [each for each in present if str(each) not in claimed]
    if left_out := len({*map(str, present)} - {*map(str, own)}):
        defaults.warn(f"{provider.where}: left out {count(left_out, 'audience')} that others claim or have added.")
    elif not isinstance(declared, list) and len(own) > 1:
        defaults.warn(
            f"{provider.where}: the file does not say whose each audience is. "
            "If other teams claim some of them, remove those from the document."
        )
    return own


def _claim(parameter: Resource) -> tuple[str, list[str]] | None:
    if not text_of(parameter.get("name")).startswith(f"{PATH}/"):
        return None
    try:
        value = json.loads(text_of(parameter.get("insecure_value")) or text_of(parameter.get("value")))
        return normal_url(value["url"]), [str(audience) for audience in value["audiences"]]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None


def _read_reply(file: str, reply: Json) -> list[Resource] | None:
    if "Url" in reply and reply.keys() & {"ClientIDList", "ThumbprintList"}:
        return [described(PROVIDER, file, text_of(reply["Url"]), {"ClientIDList": [], **reply})]
    return None


PROVIDER = Type(
    ("aws_iam_openid_connect_provider", "awscc_iam_oidc_provider"),
    ("iam:OpenIdConnectProvider", "iam:OidcProvider"),
    ("AWS::IAM::OIDCProvider", "Custom::AWSCDKOpenIdConnectProvider"),
    main=True,
)
PARAMETER = Type(
    ("aws_ssm_parameter", "awscc_ssm_parameter"), ("ssm:Parameter",), ("AWS::SSM::Parameter",), context=True
)  # may claim audiences
IMPORTER = Importer(
    NAME,
    (PROVIDER, PARAMETER),
    drafts,
    _read_reply,
    {"OpenIDConnectProviderList": "aws iam get-open-id-connect-provider"},
)

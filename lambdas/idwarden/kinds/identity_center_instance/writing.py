"""Writing the instance's values back."""

from typing import Any

from idwarden.aws.identity_center import SERVICE
from idwarden.kinds.exchange import Comparison, Step, Unsafe
from idwarden.kinds.identity_center_instance.fields import ATTRIBUTES, CONFIGURATION, FIELDS, ISSUER_LIST, ISSUERS
from idwarden.kinds.table import PerMember, ReplaceAll, writes
from idwarden.model.values import Difference, Values
from idwarden.primitives.frozen import replace

_ARN, _SETTINGS, _OIDC = "TrustedTokenIssuerArn", "TrustedTokenIssuerConfiguration", "OidcJwtConfiguration"


def _issuer(comparison: Comparison[None], difference: Difference) -> dict[str, Any]:
    [wanted] = ISSUER_LIST.to_api([difference.member])
    url = wanted.pop("IssuerUrl", None)
    same = [each for each in comparison.live.reply["Issuers"] if each[_SETTINGS][_OIDC].get("IssuerUrl") == url]
    if len(same) > 1:
        raise Unsafe.because("Several issuers have that URL. Correct them in Identity Center's console.")
    if not same:
        raise Unsafe.because(
            "A new issuer would have another ARN. Make it, and grant it to its applications again."
        )
    settings = {"Name": wanted.pop("Name"), _SETTINGS: {_OIDC: wanted}} if difference.desired else {}
    return {_ARN: same[0][_ARN]} | settings


def _attributes(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    sources = FIELDS[ATTRIBUTES].type.to_api(values[ATTRIBUTES])
    listed = [{"Key": key, "Value": {"Source": [source]}} for key, source in sources.items()]
    return {"InstanceArn": comparison.live.arn, CONFIGURATION: {"AccessControlAttributes": listed}}


class _Attributes(ReplaceAll[None]):
    """The feature is never switched off, since that also drops the attributes that an identity provider sends."""

    def steps(self, comparison: Comparison[None]) -> list[Step]:
        [step] = super().steps(comparison)
        return [
            step if comparison.live.reply["HasAttributes"] else replace(step, operation=f"Create{CONFIGURATION}")
        ]


WRITES = writes(
    PerMember(
        SERVICE,
        ISSUERS,
        "issuer",
        "UpdateTrustedTokenIssuer",
        "DeleteTrustedTokenIssuer",
        _issuer,
        ISSUER_LIST.slot_of,
    ),
    _Attributes(SERVICE, f"Update{CONFIGURATION}", _attributes, (ATTRIBUTES,)),
    fields=FIELDS,
)

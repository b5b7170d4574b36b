"""IAM SAML providers. A resource ID is `account/global/saml/name`."""

from collections.abc import Iterator
from typing import Any

from idwarden.config.documents import Body
from idwarden.config.shapes import choice, nullable, text
from idwarden.kinds.exchange import Comparison, Live, Step, Unsafe
from idwarden.kinds.protocol import BuiltinRule, Grant, Removal, Scope, Where
from idwarden.kinds.saml_provider.metadata import summary
from idwarden.kinds.table import (
    Address,
    Call,
    Calls,
    Does,
    Field,
    FieldTable,
    KeyedList,
    ReplaceAll,
    Scalar,
    Sent,
    api_paths,
    originals,
    overlaid,
    sent_by,
    table_kind,
    unlisted_digests,
    writes,
)
from idwarden.model import Finding, Place, Severity
from idwarden.model.actors import IDENTITY_CENTER
from idwarden.model.events import HIDDEN, Event, pick, pick_text
from idwarden.model.values import Values
from idwarden.primitives.clock import DAY, epoch, iso
from idwarden.primitives.frozen import replace

_CERTIFICATE = {
    "fingerprint": ("Fingerprint", text("[0-9A-Fa-f]{64}", "a SHA-256 fingerprint in hex").then(str.lower)),
    "expires": ("Expires", text("[0-9]{4}-[0-9]{2}-[0-9]{2}", "a date, such as 2030-01-31")),
}
_NOTICE_DAYS = 30
_MODE, _DOCUMENT = "assertion_encryption_mode", "SAMLMetadataDocument"
# fmt: off
FIELDS = FieldTable(
    Field("entity_id", "EntityId", Scalar(nullable(text(longest=4096))), None, Severity.HIGH, "the entity ID",
          when_changed="That identity provider now says who may assume the roles that trust this provider."),
    Field("signing_certificates", "Certificates", KeyedList("fingerprint", _CERTIFICATE), [], Severity.HIGH,
          "signing certificate", "Whoever has its key can sign in as anyone to the roles that trust this provider.",
          "Assertions that are signed with it are refused."),
    Field("assertion_encryption_mode", "AssertionEncryptionMode", Scalar(choice("Required", "Allowed")), "Allowed",
          Severity.MEDIUM, "encryption of assertions", when={"Allowed": "They may now travel in the clear."}),
)
# fmt: on
KNOWN = (*api_paths(FIELDS), "CreateDate", "SAMLKeyHashes", "SAMLProviderUUID", "Tags", "ValidUntil")


def reshaped(data: dict[str, Any]) -> dict[str, Any]:
    document = pick(data, "SAMLMetadataDocument")
    return data | (
        {}
        if document is None
        else summary(document)
        if pick_text(data, "SAMLMetadataDocument")
        else {"EntityId": HIDDEN}
    )


def _get(address: Address) -> Live[None] | None:
    arn = address.arn("iam", f"saml-provider/{address.ids[0]}")
    reply = address.api("iam").find("GetSAMLProvider", "NoSuchEntity", SAMLProviderArn=arn)
    if not reply:
        return None
    values, digests = FIELDS.from_api(reshaped(reply)), unlisted_digests(reply, KNOWN)
    kept = originals(reply, digests, (_DOCUMENT,))
    return Live(
        values, None, arn=arn, created=epoch(reply["CreateDate"]), digests=digests, reply=reply, originals=kept
    )


def _list(account: Address) -> list[str]:
    return [
        each["Arn"].rpartition("/")[2] for each in account.api("iam").call("ListSAMLProviders")["SAMLProviderList"]
    ]


def _identify(event: Event) -> list[str | None]:
    arn = pick_text(event.request, "sAMLProviderArn") or pick_text(event.response, "sAMLProviderArn")
    return [arn.rpartition("/")[2] if arn else pick_text(event.request, "name")]


def _updated(event: Event) -> Sent:
    """These members are no fields, and their change must still be told."""
    sent = sent_by(Call(event.name, Does.UPDATE), FIELDS, reshaped(event.request))
    others = (
        "AddPrivateKey",
        "ContextProvider",
        "IdentityCenterInstanceArn",
        "RemoveContextProvider",
        "RemoveIdentityCenterInstance",
        "RemovePrivateKey",
    )
    return replace(sent, vague=sent.vague or any(pick(event.request, each) for each in others))


def _expiring(rule: Body, values: Values, now: float) -> Iterator[Finding]:
    for each in FIELDS.to_spec(values).get("signing_certificates", ()):
        if each.get("expires", "9999") <= iso(now + _NOTICE_DAYS * DAY)[:10]:
            message = f"The signing certificate {each['fingerprint']} is valid only until {each['expires']}."
            fix = "Have the identity provider issue a new one, and upload its new metadata."
            yield Finding(
                "saml_certificate_expiry", Severity.MEDIUM, message, "signing_certificates", live=[each], fix=fix
            )


def _update(comparison: Comparison[None], values: Values) -> dict[str, Any]:
    """The entity ID and the certificates come back only with the whole of the earlier metadata."""
    provider = overlaid(comparison.live.reply, FieldTable(FIELDS[_MODE]), comparison, values)
    described = FIELDS.from_api(reshaped(provider))
    if any(described[name] != values[name] for name in FIELDS):
        raise Unsafe.because("The metadata that had exactly those values is not kept. Upload it from its source.")
    changed = (key for key in (_DOCUMENT, FIELDS[_MODE].api) if provider.get(key) != comparison.live.reply.get(key))
    return {"SAMLProviderArn": comparison.live.arn} | {key: provider[key] for key in changed}


_REMOVAL = Removal[None](
    lambda resource, live: Step("delete it", "iam", "DeleteSAMLProvider", {"SAMLProviderArn": live.arn}),
    lambda resource, live: (f"{Place.of(resource).account}/", str(live.arn)),
)
KIND = table_kind(
    name="SamlProvider",
    noun="SAML provider",
    segment="saml",
    scope=Scope(Where.GLOBAL, ("iam",)),
    identity={"name": text(r"[\w.-]+", "a SAML provider's name", 128)},
    fields=FIELDS,
    reads=(
        Grant(("iam:ListSAMLProviders",), ("*",)),
        Grant(("iam:GetSAMLProvider",), ("arn:{partition}:iam::{account}:saml-provider/*",)),
    ),
    get=_get,
    list=_list,
    events=Calls(
        "saml",
        "iam",
        _identify,
        (
            Call("CreateSAMLProvider", Does.CREATE),
            Call("UpdateSAMLProvider", Does.UPDATE, _updated),
            Call("DeleteSAMLProvider", Does.DELETE),
        ),
        reshaped,
    ),
    trusted_services=(IDENTITY_CENTER,),
    writes=writes(ReplaceAll("iam", "UpdateSAMLProvider", _update, unlisted=(_DOCUMENT,)), removal=_REMOVAL),
    rules=(BuiltinRule("saml_certificate_expiry", "A signing certificate expires within 30 days.", _expiring),),
    console_url=lambda record: "/iam/home#/identity_providers",
)

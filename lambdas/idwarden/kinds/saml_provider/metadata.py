"""What a SAML metadata document says about who may sign assertions."""

import base64
import hashlib
from contextlib import suppress
from datetime import date
from typing import Any
from xml.etree import ElementTree

from idwarden.model.values import digest

_VERSION, _UTC_TIME = 0xA0, 0x17


def summary(document: str) -> dict[str, Any]:
    """The entity ID and the signing certificates. What cannot be parsed is shown by a digest, so a change shows."""
    try:
        if "<!ENTITY" in document:
            raise ValueError("entities could expand without limit")
        root = ElementTree.fromstring(document.lstrip("\ufeff \t\r\n"))
    except (ElementTree.ParseError, ValueError):
        return {"EntityId": f"(unreadable metadata {digest(document)})", "Certificates": []}
    entities = sorted({each.attrib["entityID"] for each in root.iter() if "entityID" in each.attrib})
    keys = (each for each in root.findall(".//{*}KeyDescriptor") if each.get("use") != "encryption")
    texts = (each.text or "" for key in keys for each in key.findall(".//{*}X509Certificate"))
    return {"EntityId": " ".join(entities), "Certificates": [*map(_certificate, texts)]}


def _certificate(text: str) -> dict[str, str]:
    encoded = text.encode()
    with suppress(ValueError):
        encoded = base64.b64decode(text)
    found = {"Fingerprint": hashlib.sha256(encoded).hexdigest()}
    with suppress(ValueError, IndexError):
        found["Expires"] = _expiry(encoded)
    return found


def _expiry(der: bytes) -> str:
    """RFC 5280: the validity follows the serial number, the signature's algorithm and the issuer."""
    signed = _elements(_elements(der)[0][1])[0][1]
    validity = [content for tag, content in _elements(signed) if tag != _VERSION][3]
    tag, written = _elements(validity)[1]
    century = ("19" if written[:2] >= b"50" else "20") if tag == _UTC_TIME else ""
    return date.fromisoformat((century + written.decode())[:8]).isoformat()


def _elements(der: bytes) -> list[tuple[int, bytes]]:
    """Tags and contents. A certificate library would add more to a cold start than all of idwarden does."""
    found, at = [], 0
    while at < len(der):
        extra = der[at + 1] - 0x80 if der[at + 1] > 0x80 else 0
        start = at + 2 + extra
        end = start + (int.from_bytes(der[at + 2 : start]) if extra else der[at + 1])
        found.append((der[at], der[start:end]))
        at = end
    return found

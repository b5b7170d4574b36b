"""Synthetic SAML metadata, with certificates that are made for the occasion."""

import base64
from datetime import UTC, datetime
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@cache
def certificate(name="first", expires="2036-01-01"):
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    validity = datetime(1950, 1, 1, tzinfo=UTC), datetime.fromisoformat(expires).replace(tzinfo=UTC)
    return x509.CertificateBuilder(subject, subject, key.public_key(), 1, *validity).sign(key, hashes.SHA256())


def metadata(entity="https://idp.example.com", *certificates, use="signing"):
    keys = "".join(
        f'<KeyDescriptor use="{use}"><KeyInfo xmlns="http://www.w3.org/2000/09/xmldsig#"><X509Data><X509Certificate>'
        f"{base64.encodebytes(each.public_bytes(serialization.Encoding.DER)).decode()}"
        "</X509Certificate></X509Data></KeyInfo></KeyDescriptor>"
        for each in certificates or [certificate()]
    )
    document = (
        f'<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="{entity}">'
        f"<IDPSSODescriptor>{keys}</IDPSSODescriptor></EntityDescriptor>"
    )
    return document.ljust(1000)  # IAM takes nothing shorter

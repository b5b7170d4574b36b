import pytest
from cryptography.hazmat.primitives import hashes

from idwarden.kinds.saml_provider.metadata import summary
from idwarden.primitives.clock import DAY
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from tests.conformance.drivers.saml_provider import SamlProvider
from tests.lab import RECOMMENDED, codes
from tests.saml import certificate, metadata


@pytest.mark.parametrize("expires", ["1999-12-31", "2026-02-01", "2049-12-31", "2050-01-01", "2126-06-30"])
def test_a_certificate_reads_as_a_real_parser_reads_it(expires):
    made = certificate("any", expires)
    expected = {"Fingerprint": made.fingerprint(hashes.SHA256()).hex(), "Expires": expires}
    assert summary(metadata("urn:idp", made)) == {"EntityId": "urn:idp", "Certificates": [expected]}


def test_a_certificate_for_encryption_signs_nothing():
    assert summary(metadata(use="encryption"))["Certificates"] == []


@pytest.mark.parametrize(
    "broken", ["<a", '<!DOCTYPE a [<!ENTITY b "c">]><a entityID="&b;"/>', metadata().replace("MI", "!")]
)
def test_a_change_shows_even_in_metadata_that_cannot_be_read(broken):
    assert (
        len({str(summary(each)) for each in (metadata(), broken, broken.replace("a", "A", 3).replace("!", "!A"))})
        == 3
    )


def test_a_certificate_alerts_thirty_days_before_it_expires(lab):
    lab.apply(RECOMMENDED, {"kind": "Rule", "name": "certificates", "check": "saml_certificate_expiry"})
    provider = SamlProvider(lab)
    provider.create("deploy-platform")
    provider.update("deploy-platform", SAMLMetadataDocument=metadata("urn:idp", certificate("soon", "2026-02-06")))
    lab.settle()
    assert lab.alerts() == []
    lab.run(2 * DAY)
    lab.sweep()
    assert codes(lab.alert()) == ["saml_certificate_expiry"]


def test_tying_it_to_an_identity_center_instance_alerts(lab):
    lab.apply(RECOMMENDED)
    provider = SamlProvider(lab)
    provider.create("deploy-platform")
    lab.settle()
    provider.update("dev", IdentityCenterInstanceArn=INSTANCE_ARN)
    assert codes(lab.alerts_within()[0]) == ["outsider_changed"]

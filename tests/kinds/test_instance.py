import pytest

from idwarden.kinds.identity_center_instance import notices
from tests.conformance.driver import SECRET
from tests.conformance.drivers.identity_center_instance import Instance
from tests.lab import caller, codes, said

UNREADABLE = [("sso", call) for call in notices.SSO] + [("sso-directory", call) for call in notices.DIRECTORY]


def test_settings_that_no_api_reads_alert_from_their_events_unless_a_deployer_changed_them(lab, made):
    made(Instance)
    for service, call in UNREADABLE:
        lab.inject("deploy-sso", service, call.name, bearerToken=SECRET)
        assert lab.alerts_within() == []
        lab.inject("mallory", service, call.name, bearerToken=SECRET)
        assert [(caller(each), codes(each)) for each in lab.alerts_within()] == [("mallory", [call.notice.code])]
        lab.settle()
    assert SECRET not in lab.everything_kept()


@pytest.mark.parametrize("by", ["mallory", "deploy-sso"])
@pytest.mark.parametrize("verb", ["Update", "Delete"])
def test_a_call_that_gives_only_an_issuers_arn_is_credited_to_its_caller(lab, made, by, verb):
    instance = made(Instance)
    change = {"TrustedTokenIssuerConfiguration": {"OidcJwtConfiguration": {"ClaimAttributePath": "nickname"}}}
    instance.call(
        by,
        "sso-admin",
        f"{verb}TrustedTokenIssuer",
        TrustedTokenIssuerArn=instance.issuer,
        **(change if verb == "Update" else {}),
    )
    alerts = lab.alerts_within()
    lab.settle()
    assert [(caller(each), "company" in said(each)) for each in alerts + lab.alerts()] == [(by, True)] * (
        by == "mallory"
    )

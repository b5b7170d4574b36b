"""A credential inside a URL is never kept, whichever kind has it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idwarden.kinds import KINDS
from idwarden.primitives.redaction import has_redaction, redacted
from idwarden_cli.sandbox.services.identity_store import IDENTITY_STORE_ID
from idwarden_cli.sandbox.services.provisioning import INSTANCE_ARN
from tests.conformance.driver import drivers
from tests.conformance.drivers.identity_provider import DETAILS
from tests.conformance.drivers.role_trust import way_in
from tests.lab import DAY_LONG, HOME, OAUTH, POLICY, RECOMMENDED, Lab, caller, codes
from tests.paths.scenes import allowing, put
from tests.saml import metadata

CREDENTIAL = "opensesame"
URL = f"https://svc:{CREDENTIAL}@elsewhere.example/in?tenant=acme&api_key={CREDENTIAL}"
BY = "mallory"


def in_a_set(driver):
    driver.set.call("UpdatePermissionSet", BY, RelayState=URL, Description=f"See {URL}")
    condition = {"Condition": {"StringEquals": {"aws:Referer": URL}}}
    driver.set.put_inline(POLICY | {"Statement": [POLICY["Statement"][0] | condition]}, BY)


def in_a_group(driver):
    user = driver.lab.transport()("identitystore", "CreateUser", IdentityStoreId=IDENTITY_STORE_ID, UserName=URL)
    driver.add(BY, user["UserId"])


def in_an_issuer(driver):
    paths = {"ClaimAttributePath": "email", "IdentityStoreAttributePath": "emails.value"}
    jwt = {"OidcJwtConfiguration": {"IssuerUrl": URL, "JwksRetrievalOption": "OPEN_ID_DISCOVERY", **paths}}
    issuer = {"Name": "other", "TrustedTokenIssuerType": "OIDC_JWT", "TrustedTokenIssuerConfiguration": jwt}
    driver.lab.role(HOME, BY)("sso-admin", "CreateTrustedTokenIssuer", InstanceArn=INSTANCE_ARN, **issuer)


PLANTS = {
    "CognitoAppClient": lambda driver: driver.client.save(BY, CallbackURLs=[URL], LogoutURLs=[URL]),
    "PermissionSet": in_a_set,
    "OidcProvider": lambda driver: driver.provider.add(URL, BY),
    "CognitoUserPool": lambda driver: driver.update(BY, PoolName=URL, EmailVerificationMessage=URL + " {####}"),
    "CognitoIdentityProvider": lambda driver: driver.send(
        BY, "Update", ProviderDetails=DETAILS | {"jwks_uri": URL, "MetadataURL": URL, "oidc_issuer": URL}
    ),
    "CognitoIdentityPool": lambda driver: driver.update(BY, SupportedLoginProviders={"accounts.google.com": URL}),
    "SamlProvider": lambda driver: driver.update(BY, SAMLMetadataDocument=metadata(URL.replace("&", "&amp;"))),
    "RoleTrust": lambda driver: driver.update(BY, way_in(URL)),
    "IamUser": lambda driver: put(driver, allowing("s3:*", Condition={"StringEquals": {"aws:Referer": URL}}), BY),
    "DirectoryGroup": in_a_group,
    "IdentityCenterInstance": in_an_issuer,
}


@pytest.mark.parametrize("name", KINDS)
def test_the_change_is_heard_and_the_credential_is_not_kept(name):
    lab = Lab(validate=False)
    lab.apply(RECOMMENDED)
    driver = drivers()[name](lab)
    driver.create("deploy-platform")
    lab.settle()
    lab.alerts()
    PLANTS[name](driver)
    lab.settle()
    lab.sweep()
    assert BY in {caller(each) for each in lab.alerts() if each["resource"] == driver.resource}
    commands = (["show", driver.resource], ["capture", "--account", driver.account], ["export"], ["access"])
    printed = [lab.cli(*each, "--output", "json").out for each in commands]
    assert CREDENTIAL not in lab.everything_kept() + "".join(printed)
    lab.assert_nothing_failed()


def test_a_restore_sends_a_live_url_back_whole(lab):
    client = lab.client(**OAUTH | DAY_LONG | {"CallbackURLs": [URL]})
    client.manage(access_token_validity="24h", callback_urls=[URL])
    client.save(AccessTokenValidity=2)
    lab.settle()
    assert (client.live["AccessTokenValidity"], client.live["CallbackURLs"]) == (24, [URL])
    assert CREDENTIAL not in lab.everything_kept()


def test_a_url_that_only_looks_redacted_does_not_stop_a_restore(lab):
    client = lab.client(**OAUTH).manage(callback_urls=OAUTH["CallbackURLs"])
    client.save(CallbackURLs=["https://elsewhere.example/"], LogoutURLs=["https://elsewhere.example/?x=REDACTED"])
    lab.run(60)
    assert sorted(client.live["CallbackURLs"]) == OAUTH["CallbackURLs"]


@pytest.mark.parametrize("name", ["CognitoAppClient", "PermissionSet", "OidcProvider", "RoleTrust"])
def test_a_change_to_the_credential_alone_alerts(lab, monkeypatch, name):
    lab.apply(RECOMMENDED)
    driver = drivers()[name](lab)
    driver.create("deploy-platform")
    for by, url in (("deploy-platform", URL), ("mallory", URL.replace(CREDENTIAL, "another"))):
        lab.settle()
        lab.alerts()
        monkeypatch.setitem(globals(), "BY", by)
        monkeypatch.setitem(globals(), "URL", url)
        PLANTS[name](driver)
    assert "mallory" in {caller(each) for each in lab.alerts_within()}


def test_a_url_whose_credential_is_gone_is_never_written(lab):
    client = lab.client(**OAUTH | {"CallbackURLs": [URL]}).manage(callback_urls=[URL])
    client.save(CallbackURLs=["https://app.example.com/a"])
    lab.settle()
    assert (lab.writes(), "credential_not_kept" in codes(lab.alerts()[-1])) == ([], True)


@pytest.mark.parametrize(
    "url",
    [
        *OAUTH["CallbackURLs"],
        "https://a.example/?client_id=1example23456789abcdefghij",
        "myapp://cb?lang=en&next=/home",
        "https://a.example/@me?to=a@b.example",
    ],
)
def test_an_ordinary_url_is_left_alone(url):
    assert (redacted(url), has_redaction(url)) == (url, False)


WORDS = st.text("abc.-/", max_size=8)
SHAPES = ["u:{}@host.example/", "{}@host.example", "h/?token={}", "h/#a=1&client_secret={}&b=2", "h/?sig={}"]
SHAPES += ["h/?a=b;token={}", "h/?next=/cb?token={}", "h/?next=%2Fcb%3Ftoken%3D{}", "h/?accessCode={}"]
SHAPES += ["hooks.example/services/T0/B0/{}0123456789abcdef"]


@given(WORDS, st.sampled_from(SHAPES), st.text("ABCDEF0123456789", min_size=8), WORDS)
def test_redaction_removes_the_credential_and_is_stable(before, shape, secret, after):
    once = redacted({"key": [f"{before} https://{shape.format(secret)} {after}"]})
    assert secret not in json.dumps(once) and has_redaction(once) and redacted(once) == once

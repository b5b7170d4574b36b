import dataclasses
import json
from pathlib import Path

import pytest

from idwarden_cdk import IdwardenSettings, SettingsError, Subscriber

ROOT = Path(__file__).parents[2]
ORGANIZATION = {"organization_id": "o-a1b2c3d4e5", "ous": ["r-ab12"]}
ACCOUNT = "111122223333"


@pytest.mark.parametrize(
    ("context", "says"),
    [
        ("{regions", "not JSON"),
        ([1], "idwarden:"),
        ({"region": ["eu-west-1"]}, "regions"),
        ({"regions": "eu-west-1"}, "idwarden.regions:"),
        ({"regions": ["Ireland"]}, "idwarden.regions.0:"),
        ({"regions": ["eu-west-1", "us-gov-west-1"]}, "different partitions"),
        ({"kinds": []}, "at least one kind"),
        ({"restorable_kinds": ["Cognito"]}, "CognitoAppClient"),
        ({"kinds": ["OidcProvider"], "restorable_kinds": ["PermissionSet"]}, "PermissionSet is not among kinds"),
        ({"organization_id": "o-a1b2c3d4e5"}, "name the OUs"),
        ({"ous": ["r-ab12"]}, "needs organization_id"),
        ({**ORGANIZATION, "excluded_accounts": ["1234"]}, "idwarden.excluded_accounts.0:"),
        ({**ORGANIZATION, "excluded_accounts": [ACCOUNT], "identity_center_account": ACCOUNT}, "also excluded"),
        ({"sweep_interval": "5m"}, "idwarden.sweep_interval:"),
        ({"retention_days": 0}, "idwarden.retention_days:"),
        ({"archive_object_lock": True}, "needs archive"),
        ({"subscribers": [{"min_severity": "high"}]}, "exactly one of"),
        ({"subscribers": [{"email": "a@example.com", "chat": "a"}]}, "exactly one of"),
        ({"subscribers": [{"email": "a@example.com"}, {"email": "a@example.com", "owners": ["b"]}]}, "twice"),
        ({"subscribers": [{"https": "https://user:password@example.com"}]}, "without a password"),
    ],
)
def test_a_bad_setting_is_refused_with_its_name_and_cause(context, says):
    with pytest.raises(SettingsError, match=says):
        IdwardenSettings.from_context(context)


def test_every_mistake_is_reported_at_once():
    with pytest.raises(SettingsError) as refused:
        IdwardenSettings(regions=["x"], restore_limit=0, alarm_emails=["nobody"])
    assert len(str(refused.value).splitlines()) == 4


def test_context_as_text_and_typed_settings_agree():
    context = json.dumps({**ORGANIZATION, "subscribers": [{"chat": "security", "owners": ["web"]}]})
    from_text = IdwardenSettings.from_context(context)
    typed = IdwardenSettings(**ORGANIZATION, subscribers=[Subscriber(chat="security", owners=["web"])])
    assert from_text == typed


def test_the_shipped_settings_allow_no_restore():
    context = json.loads((ROOT / "cdk.json").read_text())["context"]["idwarden"]
    assert IdwardenSettings.from_context(context).restorable_kinds == ()


def test_the_docs_describe_every_setting():
    text = (ROOT / "docs/deploy.md").read_text() + (ROOT / "docs/alerts.md").read_text()
    fields = [*dataclasses.fields(IdwardenSettings), *dataclasses.fields(Subscriber)]
    assert [field.name for field in fields if f"`{field.name}`" not in text] == []

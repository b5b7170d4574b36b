"""What was written against a release keeps working, and what it stored keeps opening."""

import json
import re
import textwrap

import pytest
import yaml

from idwarden.config.documents import Config
from idwarden.deployment import names
from idwarden.kinds.oidc_provider.facts import Facts
from idwarden.kinds.permission_set.reading import Remembered
from idwarden.model import Record
from idwarden.primitives.codec import decode, encode
from idwarden.store.state import State
from idwarden.store.table import body_of
from idwarden_cli.sandbox import wire
from tests.lab import RECOMMENDED, Lab, cli
from tests.release.reference import reference
from tests.release.snapshots import HERE, public_names, what_users_see

ROOT = HERE.parents[1]
SAMPLES = sorted(HERE.glob("format-*.json"))


def within(old, new):
    """Later versions may add fields."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new


def restored(path):
    sample = wire.read_json(path.read_bytes())
    lab = Lab(start=sample["time"])
    for name, items in sample["tables"].items():
        for item in items:
            lab.transport()("dynamodb", "PutItem", TableName=name, Item=item)
    return lab, sample


def test_no_public_name_has_gone_and_every_new_one_is_listed():
    assert set((HERE / "interface.txt").read_text().splitlines()) == public_names()


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_stored_items_show_users_what_they_did_before(path):
    lab, sample = restored(path)
    assert all(sample["seen"].values()) and within(sample["seen"], what_users_see(lab))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_stored_items_open_whole(path):
    tables = wire.read_json(path.read_bytes())["tables"]
    bodies = [(Record, body_of(item)) for item in tables[names.AUDIT_TABLE]]
    for item in tables[names.STATE_TABLE]:
        if cls := {"config": Config, "state": State}.get(item["sk"]["S"]):
            bodies.append((cls, body_of(item)))
            if memory := {"sso": Remembered, "oidc": Facts}.get(item["pk"]["S"].split("/")[2]):
                bodies += [(memory, body_of(item)["memory"])] if cls is State else []
    assert {cls for cls, _ in bodies} == {Record, Config, State, Remembered, Facts}
    assert [body for cls, body in bodies if not within(body, encode(decode(cls, body)))] == []


def test_an_item_of_a_later_format_is_refused_and_not_misread(lab):
    client = lab.client().manage(access_token_validity="1h")
    lab.dynamodb.tables[names.STATE_TABLE].items[client.resource, "config"]["format"] = {"N": "99"}
    lab.failures_expected = True
    client.save(AccessTokenValidity=2)
    lab.run(60)
    assert (lab.writes(), "stored in format 99" in lab.cli("export").err) == ([], True)


def test_the_generated_docs_are_current():
    assert (ROOT / "docs" / "reference.md").read_text() == reference(), "Run: make generate"
    for name in ("config", "record"):
        assert json.loads((ROOT / "docs" / "schemas" / f"{name}.json").read_text()) == cli("schema", name).json


def test_the_recommended_set_up_of_the_tests_is_the_one_in_the_docs():
    [shown] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "getting-started.md").read_text(), re.DOTALL)
    assert yaml.safe_load(textwrap.dedent(shown)) == RECOMMENDED

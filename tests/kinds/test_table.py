"""The declarative layer and the registry, apart from any kind."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idwarden.aws.quotas import SWEEP_BUDGETS
from idwarden.config.shapes import At, integer, text
from idwarden.deployment.settings import Settings
from idwarden.kinds import KINDS, sweep_rates
from idwarden.kinds.registry import register
from idwarden.kinds.table import FLAG, Duration, Field, FieldTable, KeyedList, MapOf, Scalar, Secret, SetOf
from idwarden.model import Severity
from idwarden.model.events import HIDDEN
from idwarden.model.values import differences, field_of, flatten, overlay

TABLE = FieldTable(
    Field("mapping", "Mapping", MapOf(text()), [], Severity.HIGH, "entry"),
    Field(
        "rules",
        "Rules",
        KeyedList("name", {"name": ("Name", text()), "rank": ("Rank", integer(0, 9))}),
        [],
        Severity.HIGH,
        "rule",
    ),
    Field("urls", "Urls", SetOf(text()), [], Severity.HIGH, "URL"),
    Field("limits.on", "Config.Limits.On", FLAG, False, Severity.LOW, "the limit"),
    Field("limits.time", "Config.Minutes", Duration("1m", "1h", "minutes"), "5m", Severity.LOW, "the time"),
)
WORDS = st.text('ab:=%.3D/"\u00e9 ', min_size=1, max_size=6)
SPECS = st.fixed_dictionaries(
    {
        "mapping": st.dictionaries(WORDS, WORDS, max_size=3),
        "rules": st.lists(st.fixed_dictionaries({"name": WORDS}, optional={"rank": st.integers(0, 9)}), max_size=3),
        "urls": st.lists(WORDS, max_size=3),
        "limits": st.fixed_dictionaries({"on": st.booleans(), "time": st.sampled_from(["1m", "1h"])}),
    }
)


def read(written):
    at = At()
    spec = TABLE.shape.read(written, at)
    assert at.problems == []
    return spec


@given(SPECS)
def test_a_value_survives_the_way_through_a_document_and_the_api(written):
    spec = read(written)
    values = TABLE.from_spec(spec)
    assert TABLE.to_spec(values) == spec
    assert TABLE.from_api(TABLE.to_api(values)) == values


@given(SPECS, SPECS)
def test_undoing_every_difference_gives_the_desired_values(desired, live):
    desired, live = TABLE.from_spec(read(desired)), TABLE.from_spec(read(live))
    assert overlay(live, {each.atom: each.desired for each in differences(desired, live)}) == desired
    assert {field_of(atom) for atom in flatten(live)} <= TABLE.keys()


def test_each_entry_of_a_map_is_an_atom_whatever_its_key():
    values = TABLE.from_api({"Mapping": {"custom:tenant": "tid", "email": "mail"}}, defaults=False)
    assert flatten(values) == {"mapping:custom:tenant=tid": True, "mapping:email=mail": True}


def test_a_value_that_is_hidden_or_of_the_wrong_type_is_left_out():
    table = FieldTable(*TABLE.values(), Field("name", "Name", Scalar(text()), None, Severity.LOW, "the name"))
    assert table.from_api({"mapping": [1], "rules": ["x"], "urls": "x", "name": HIDDEN}, defaults=False) == {}


def test_of_a_secret_only_its_presence_is_kept():
    table = FieldTable(Field("has_secret", "Secret", Secret(), False, Severity.LOW, "the secret"))
    assert [table.from_api(each) for each in ({"Secret": "hunter2"}, {})] == [
        {"has_secret": True},
        {"has_secret": False},
    ]


@pytest.mark.parametrize(
    ("shared", "what"),
    [
        ("name", "name"),
        ("segment", "ID segment"),
        ("rules", "rule code"),
        ("events", "forwarding rule name"),
        ("documents", "document name"),
    ],
)
def test_the_registry_refuses_kinds_that_could_be_taken_for_each_other(shared, what):
    first, second = KINDS["CognitoAppClient"], KINDS["PermissionSet"]
    with pytest.raises(ValueError, match=f"The {what} "):
        register(first, replace(second, **{shared: getattr(first, shared)}))


def test_the_registry_refuses_a_service_without_a_budget():
    kind = KINDS["CognitoAppClient"]
    with pytest.raises(ValueError, match="no budget"):
        register(replace(kind, scope=replace(kind.scope, services=("s3",))))


@pytest.mark.parametrize("enabled", [("CognitoAppClient", "PermissionSet", "OidcProvider"), tuple(KINDS)])
def test_the_sweeps_of_all_kinds_together_keep_to_each_services_budget(enabled):
    settings = Settings("123456789012", "us-east-1", kinds=enabled)
    for service, budget in SWEEP_BUDGETS.items():
        total = sum(sweep_rates(KINDS[name], settings).get(service, 0) for name in enabled)
        assert round(total, 6) <= budget.together

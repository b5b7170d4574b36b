"""The codec drops keys that it does not know and omits defaults, so only these tests notice a changed name."""

import re

import pytest

from idwarden.primitives.codec import decode, encode
from tests.release.stored_fields import HERE, REQUIRED, STORED, samples, todays_promises
from tests.release.test_promises import within

SAMPLES = samples()


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_value_with_every_field_set_opens_whole(sample):
    values = SAMPLES[sample]["values"]
    reopened = {name: encode(decode(STORED[name], value)) for name, value in values.items()}
    assert values and [name for name in values if not within(values[name], reopened[name])] == []


@pytest.mark.parametrize("sample", SAMPLES)
def test_no_stored_name_or_default_has_changed(sample):
    promised, today = SAMPLES[sample]["promises"], todays_promises()
    assert promised and {path: today.get(path, "(gone)") for path in promised} == promised


def test_every_stored_field_has_a_sample():
    sampled = {path for sample in SAMPLES.values() for path in sample["promises"]}
    assert sorted(todays_promises().keys() - sampled) == [], "Raise VERSION if it is released. Run: make generate"


def test_a_field_that_is_added_to_a_released_class_has_a_default():
    released = set()
    for sample in SAMPLES.values():
        parents = {path.rpartition(".")[0] for path in released}
        required = [path for path, default in sample["promises"].items() if default == REQUIRED]
        assert [path for path in required if path.rpartition(".")[0] in parents] == []
        released |= sample["promises"].keys()


def test_every_class_that_the_functions_read_back_is_sampled():
    source = "".join(path.read_text() for path in (HERE.parents[1] / "lambdas").rglob("*.py"))
    decoded = re.findall(r"\b(?:decode|own_message)\(([A-Z]\w+),", source)
    versioned = re.findall(r"read(?:_all)?_versioned\b.*, ([A-Z]\w+)\(\)\)", source)
    assert {*decoded, *versioned} == {cls.__name__ for cls in STORED.values()}

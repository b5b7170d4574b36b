import inspect
from dataclasses import FrozenInstanceError

import pytest

from idwarden.aws.calls import Credentials
from idwarden.model import Actor, FieldChange, Finding, Refusal, Severity
from idwarden.primitives.frozen import replace


def test_a_copy_equals_and_hashes_like_a_new_value_and_leaves_the_original():
    original = Actor("a", role="r")
    copy = replace(original, via="console")
    assert ({copy}, original.via) == ({Actor("a", "console", "r")}, "api")
    assert copy != original != Refusal("a", "api")
    with pytest.raises(FrozenInstanceError):
        copy.arn = "b"


def test_a_hidden_field_stays_out_of_the_repr():
    assert repr(Credentials("key", "secret", "token", 1)) == "Credentials(key='key', expires=1)"


@pytest.mark.parametrize(
    ("given", "named"), [((), {}), (("a", 1, 2, 3), {}), (("a", 1, 2), {"field": "b"}), (("a", 1, 2), {"other": 1})]
)
def test_wrong_arguments_are_refused(given, named):
    with pytest.raises(TypeError):
        FieldChange(*given, **named)


def test_each_instance_gets_a_default_of_its_own_and_the_class_has_its_signature():
    one, other = (Finding("code", Severity.LOW, "Text.") for _ in range(2))
    assert one.details == {} and one.details is not other.details
    assert [*inspect.signature(FieldChange).parameters] == ["field", "before", "after"]

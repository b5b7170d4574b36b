from dataclasses import FrozenInstanceError

import pytest

from idwarden.aws.calls import Credentials
from idwarden.model import Actor, Refusal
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

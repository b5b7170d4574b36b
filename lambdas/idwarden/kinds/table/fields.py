"""A kind's fields: their names in documents and in the API, their defaults, and what a change to each means."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

from idwarden.config.documents import Body
from idwarden.config.shapes import Shape, mapping
from idwarden.kinds.table.types import FieldType
from idwarden.model import Severity
from idwarden.model.events import HIDDEN, pick
from idwarden.model.values import Values
from idwarden.primitives.frozen import frozen


@frozen
class Field:
    name: str  # `outer.inner` is nested in a document
    api: str  # likewise in the API
    type: FieldType
    default: Any  # where AWS leaves it out, in the engine's form: `[]` for a set, a map or a list
    severity: Severity
    noun: str  # of the value or, for a set, of one member
    when_added: str = ""  # what a new member means
    when_removed: str = ""
    when_emptied: str = ""  # given only where an empty set allows more than a full one
    when_changed: str = ""  # what any new value of a scalar means
    when: Mapping[Any, str] = dataclasses.field(default_factory=dict)  # what one value, or one new member, means
    protects: bool = False  # going back to its default can let more through, so a reset of it alerts

    def given_in(self, data: Any) -> Any:
        for key in self.api.split("."):
            data = data if data == HIDDEN else pick(data, key)
        return data


class FieldTable(dict[str, Field]):
    def __init__(self, *fields: Field) -> None:
        super().__init__((field.name, field) for field in fields)

    @property
    def shape(self) -> Shape:
        shapes = _nested({name: field.type.shape for name, field in self.items()})
        return mapping({name: mapping(each) if isinstance(each, dict) else each for name, each in shapes.items()})

    def from_api(self, data: Any, *, defaults: bool = True) -> Values:
        """Copies by allow-list, from a reply or an event. A hidden value, or one of the wrong type, is left out."""
        values: Values = {}
        for name, field in self.items():
            given = field.given_in(data)
            if defaults or given is not None:
                with suppress(TypeError):
                    values[name] = field.default if given in (None, "", [], {}) else field.type.from_api(given)
        return values

    def to_api(self, values: Values) -> dict[str, Any]:
        """Without what is unset or empty."""
        set_fields = (field for name, field in self.items() if values.get(name) not in (None, []))
        return _nested({field.api: field.type.to_api(values[field.name]) for field in set_fields})

    def from_spec(self, spec: Body) -> Values:
        flat = {name: value for name, value in spec.items() if name in self}
        flat |= {
            f"{outer}.{name}": each for outer in spec if outer not in self for name, each in spec[outer].items()
        }
        return {name: self[name].type.from_spec(value) for name, value in flat.items()}

    def to_spec(self, values: Values) -> Body:
        return _nested({name: field.type.to_spec(values[name]) for name, field in self.items() if name in values})

    def as_rules_see(self, values: Values) -> Values:
        return {name: self[name].type.to_spec(value) if name in self else value for name, value in values.items()}


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for path, value in flat.items():
        *outer, name = path.split(".")
        reduce(lambda parent, key: parent.setdefault(key, {}), outer, result)[name] = value
    return result

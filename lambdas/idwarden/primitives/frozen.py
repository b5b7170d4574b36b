"""Frozen dataclasses that are quick to define and to copy.

`dataclass` compiles six methods for each class, which for a hundred classes is a seventh of a cold start. Here
three of them are shared. `dataclasses.replace` runs `__init__` again, and a look makes some fifty copies.
"""

from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field, Field))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or else one is made from the signature, slowly
    for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _repr)):
        setattr(cls, name, method)
    return dataclass(frozen=True, eq=False, repr=False, match_args=False)(cls)


def _equals(self: Any, other: Any) -> bool:
    return type(self) is type(other) and self.__dict__ == other.__dict__


def _hash(self: Any) -> int:
    return hash(tuple(self.__dict__.values()))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"


if TYPE_CHECKING:  # so that mypy still checks each field's name and type
    from dataclasses import replace as replace
else:

    def replace(original: Any, /, **changes: Any) -> Any:
        copy = object.__new__(type(original))
        copy.__dict__.update(original.__dict__, **changes)
        return copy

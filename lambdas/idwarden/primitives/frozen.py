"""Frozen dataclasses that are quick to define and to copy.

`dataclass` compiles six methods for each class, which for over a hundred classes is a fifth of a cold start. Here
they are all shared. `dataclasses.replace` runs `__init__` again, and a look makes some fifty copies.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields, make_dataclass
from inspect import Signature, signature
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field, Field))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or else one is made from the signature, slowly
    made: Any = dataclass(init=False, eq=False, repr=False, match_args=False)(cls)
    made.__dataclass_params__.frozen = True
    made.__init__, made.__signature__ = _initializer(made), _SignatureOnDemand()
    made.__eq__, made.__hash__, made.__repr__ = _equals, _hash, _repr
    made.__setattr__ = made.__delattr__ = _refuse
    return cls


def _initializer(cls: Any) -> Callable[..., None]:
    defaults = {each.name: each.default for each in fields(cls)}
    unset: list[tuple[str, Any]] = [
        (each.name, each.default_factory) for each in fields(cls) if each.default is MISSING
    ]

    def initialize(self: Any, /, *given: Any, **named: Any) -> None:
        values, placed = self.__dict__, dict(zip(defaults, given, strict=False))
        values.update(defaults, **placed, **named)  # which refuses an argument that is given twice
        if len(values) > len(defaults) or len(given) > len(defaults):
            raise TypeError(f"{cls.__name__} takes only {', '.join(defaults)}")
        for name, factory in unset:
            if values[name] is MISSING:
                if factory is MISSING:
                    raise TypeError(f"{cls.__name__} needs {name}")
                values[name] = factory()

    return initialize


class _SignatureOnDemand:
    """For `help` and `inspect`, which would otherwise see the shared initializer's."""

    def __get__(self, instance: Any, cls: Any) -> Signature:
        copies = [(each.name, each.type, copy(each)) for each in fields(cls)]
        return signature(make_dataclass(cls.__name__, copies))


def _refuse(self: Any, name: str, *_: Any) -> None:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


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
        changed = object.__new__(type(original))
        changed.__dict__.update(original.__dict__, **changes)
        return changed

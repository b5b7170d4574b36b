"""Frozen dataclasses to JSON and back.

A field at its default is left out, and an unknown key is ignored. So a new field with a default needs no
migration, and **a default must never change** once released. Nor may a stored name, which is the attribute's
unless `stored_as` gives another.
"""

import dataclasses
import types
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

T = TypeVar("T")
_Convert = Callable[[Any], Any]
_STORED_AS = "stored_as"
FLAT = ""  # the stored name of a group whose fields are stored as if they were its parent's


def stored_as(name: str) -> dict[str, str]:
    """For a field's `metadata`."""
    return {_STORED_AS: name}


def stored_name(field: "dataclasses.Field[Any]") -> str:
    return str(field.metadata.get(_STORED_AS, field.name))


def encode(value: Any) -> Any:
    return _converter(type(value), False)(value)


def decode(cls: type[T], data: Any) -> T:
    result: T = _converter(cls, True)(data)
    return result


def _same(value: Any) -> Any:
    return value


def _converter(annotation: Any, decoding: bool) -> _Convert:
    return _build(annotation, decoding)


@cache
def _build(annotation: Any, decoding: bool) -> _Convert:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is types.UnionType:
        present = _converter(arguments[0], decoding)
        return lambda value: None if value is None else present(value)
    if origin is tuple:
        item, container = _converter(arguments[0], decoding), tuple if decoding else list
        return lambda values: container(map(item, values))
    if origin is dict and (entry := _converter(arguments[1], decoding)) is not _same:
        return lambda values: {key: entry(value) for key, value in values.items()}
    if dataclasses.is_dataclass(annotation):
        return _decoder(annotation) if decoding else _encoder(annotation)
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return annotation if decoding else str
    return _same


def _decoder(cls: Any) -> _Convert:
    every = [(stored_name(each), each.name, _converter(each.type, True)) for each in dataclasses.fields(cls)]
    fields = {name: (attribute, convert) for name, attribute, convert in every if name != FLAT}
    groups = {attribute: convert for name, attribute, convert in every if name == FLAT}

    def decoder(data: dict[str, Any]) -> Any:
        values = {attribute: convert(data) for attribute, convert in groups.items()}
        for name in data.keys() & fields.keys():
            attribute, convert = fields[name]
            values[attribute] = convert(data[name])
        return cls(**values)

    return decoder


def _encoder(cls: Any) -> _Convert:
    fields = [
        (each.name, stored_name(each), _default(each), _converter(each.type, False))
        for each in dataclasses.fields(cls)
    ]

    def encoder(instance: Any) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for attribute, name, default, convert in fields:
            if (value := getattr(instance, attribute)) != default:
                data |= convert(value) if name == FLAT else {name: convert(value)}
        return data

    return encoder


def _default(field: "dataclasses.Field[Any]") -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def conforms(annotation: Any, value: Any) -> bool:
    """Whether a decoded value has the types that it claims. `decode` takes them on trust."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is types.UnionType:
        return value is None or conforms(arguments[0], value)
    if origin is tuple:
        return isinstance(value, tuple) and all(conforms(arguments[0], each) for each in value)
    if dataclasses.is_dataclass(annotation):
        return all(conforms(each.type, getattr(value, each.name)) for each in dataclasses.fields(annotation))
    if annotation is float:
        return type(value) in (int, float) and 0 <= value < 1e11
    return annotation is Any or isinstance(value, origin or annotation)

"""What a patch is made of, before it is written in one tool's language."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from idwarden.config.documents import Config
from idwarden.model.values import Values, field_of
from idwarden.primitives.text import show
from idwarden.store.state import KeptValue, State
from idwarden_cli.importers.resources import Type


class Tool(StrEnum):
    TERRAFORM = "terraform"
    CLOUDFORMATION = "cloudformation"


class Block(dict[str, Any]):
    """A nested block, which Terraform writes without `=`."""


class Policy(dict[str, Any]):
    """Terraform takes it as JSON text."""


@dataclass(frozen=True)
class Code:
    """Written as it is. Only idwarden's own constants may be one."""

    text: str


@dataclass(frozen=True)
class Edit:
    """Without a type it is only its note."""

    type: str | None
    attributes: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    main: bool = False  # of the resource whose address `import` saw
    remove: bool = False  # the resource that has these attributes


@dataclass(frozen=True)
class Wanted:
    """What the code of one resource should come to."""

    config: Config
    kept: tuple[KeptValue, ...]
    values: Values  # live, but for untrusted changes that are not kept
    state: State

    @property
    def fields(self) -> list[str]:
        return [*dict.fromkeys(field_of(each.atom) for each in self.kept)]

    def members(self, name: str) -> list[tuple[str, bool]]:
        return [(each.atom.partition(":")[2], each.value) for each in self.kept if field_of(each.atom) == name]


Patcher = Callable[[Wanted, Tool], Iterable[Edit]]


def type_in(type: Type, tool: Tool) -> str:
    return (type.terraform if tool is Tool.TERRAFORM else type.cloudformation)[0]


def by_hand(wanted: Wanted, name: str) -> Edit:
    return Edit(
        None,
        note=(
            f"No one attribute stands for {name}. Keep any secret in it, and make the code give it: "
            f"{show(wanted.values.get(name))}"
        ),
    )

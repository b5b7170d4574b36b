"""Patches of a kind that is a table. A field that has no one attribute in a tool is given in a comment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from idwarden.kinds.table import FieldTable
from idwarden_cli.importers.resources import Type
from idwarden_cli.patches.edits import Block, Edit, Policy, Tool, Wanted, by_hand, type_in


@dataclass(frozen=True)
class TablePatcher:
    type: Type
    fields: FieldTable
    terraform: Mapping[str, str]  # by field, its dotted path there. In CloudFormation that is the API's
    policies: tuple[str, ...] = ()  # the fields that are one

    def __call__(self, wanted: Wanted, tool: Tool) -> Iterator[Edit]:
        paths = (
            self.terraform if tool is Tool.TERRAFORM else {name: self.fields[name].api for name in self.terraform}
        )
        yield from (by_hand(wanted, name) for name in wanted.fields if name not in paths)
        touched, attributes = (
            {paths[name].partition(".")[0] for name in wanted.fields if name in paths},
            dict[str, Any](),
        )
        for name, path in paths.items():
            *outer, key = steps = path.split(".")
            # A block is given whole, because a tool resets what it leaves out.
            if steps[0] in touched and (name in wanted.fields or wanted.values.get(name) not in (None, [])):
                value = self.fields[name].type.to_spec(wanted.values[name])
                parent = reduce(lambda block, step: block.setdefault(step, Block()), outer, attributes)
                parent[key] = Policy(value) if name in self.policies else value
        for key in [
            key
            for key, each in attributes.items()
            if isinstance(each, Block) and not any(value not in (None, []) for value in each.values())
        ]:
            del attributes[key]
            yield Edit(None, note=f"Remove {key}.")
        if attributes:
            note = "Keep any other settings of these blocks." * any(
                isinstance(each, Block) for each in attributes.values()
            )
            yield Edit(type_in(self.type, tool), attributes, note, main=True)


def same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}

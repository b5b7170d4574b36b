"""A plan's changes as Terraform prints them, to be read and filled in before any importer sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from idwarden_cli.importers.resources import Json, mapping_in, mappings_in, text_of
from idwarden_cli.importers.terraform import marked
from idwarden_cli.importers.terraform_references import Configuration

# The provider marks these as sensitive, and the gate reads none of them.
_NEVER_READ = ("client_secret", "password", "secret", "ses_smtp_password_v4")
# These data sources bring in no value that anybody could have chosen.
_NO_LOOKUPS = ("aws_caller_identity", "aws_iam_policy_document", "aws_partition", "aws_region", "tls_certificate")


@dataclass(eq=False)
class Change:
    entry: Json
    is_sensitive: bool = False

    def __post_init__(self) -> None:
        self.address, self.type = text_of(self.entry.get("address")), text_of(self.entry.get("type"))
        body = mapping_in(self.entry, "change")
        self.after, self.unknown = mapping_in(body, "after"), mapping_in(body, "after_unknown")
        self.is_data, self.is_changed = self.entry.get("mode") == "data", body.get("actions") != ["no-op"]
        if self.unknown:
            body["after"] = self.after
        marks = (name for side in ("before", "after") for name in marked(body.pop(f"{side}_sensitive", None)))
        self.is_sensitive |= bool({*marks}.difference(_NEVER_READ))

    def is_unknown(self, name: str | None) -> bool:
        """None asks about any attribute."""
        return bool(marked(self.unknown if name is None else {name: self.unknown.get(name)}))

    def fill(self, name: str, value: Any) -> None:
        if self.is_unknown(name):
            self.after[name] = value
            del self.unknown[name]


class Changes:
    """Making these takes the marks off sensitive values, so that they are judged like any other."""

    def __init__(self, plan: Json) -> None:
        self.all = [Change(each) for each in mappings_in(plan, "resource_changes") if not each.get("deposed")]
        self.drift = [*map(Change, mappings_in(plan, "resource_drift"))]
        self.by_address = {each.address: each for each in self.all}
        self._lookups = {each for each in self.all if each.is_data and each.type not in _NO_LOOKUPS}
        self._configuration = Configuration(mapping_in(plan, "configuration"), self.by_address)

    def of_type(self, *types: str) -> Iterator[Change]:
        return (
            each for each in self.all if each.type in types and (each.after or each.unknown) and not each.is_data
        )

    def expression(self, change: Change, *path: str | int) -> Any:
        """None if the code does not have it, or has it in a dynamic block."""
        found: Any = self._configuration.expressions(change.address)
        for step in path:
            if isinstance(step, int):
                found = found[step] if isinstance(found, list) and step < len(found) else None
            else:
                found = found.get(step) if isinstance(found, dict) else None
        return found

    def may_be_looked_up(self, awaited: list[Change | None]) -> bool:
        """Whether it may come from a data source that is read during apply, and so be anything."""
        return any(each in self._lookups if each else self._lookups for each in awaited)

    def awaited(self, change: Change, expression: Any, *, with_keys: bool = False) -> list[Change | None]:
        """The resources on whose unknown values an expression waits. None stands for any."""
        if not isinstance(expression, dict):
            return [None]
        origins = self._configuration.origins(change.address, expression, with_keys=with_keys)
        named = {
            each.address for each in origins if each and self.by_address[each.address].is_unknown(each.attribute)
        }
        return [*(self.by_address[each] for each in sorted(named)), *[None] * (None in origins)]

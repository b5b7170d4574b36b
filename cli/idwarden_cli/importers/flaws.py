"""Which flaws in a template's syntax refuse it: those that could change which resources are imported."""

from collections.abc import Callable
from typing import Any

from idwarden_cli.files.trees import Tree
from idwarden_cli.files.yaml_trees import Flaw
from idwarden_cli.importers.registry import CLOUDFORMATION
from idwarden_cli.importers.resources import Type, Unknown, text_of

_CONSULTED = ("Parameters", "Mappings", "Conditions", "Resources")
_MOST_WARNINGS = 10


def judge_flaws(tree: Tree, warn: Callable[[str], None]) -> None:
    """Raises the first that matters. A flawed property is made unknown."""
    for flaw in tree.flaws:
        if not _is_harmless(tree.value, flaw):
            raise flaw.error
    for flaw in tree.flaws[:_MOST_WARNINGS]:
        warn(f"{flaw.error.args[0]} Nothing is taken from that value.")


def _is_harmless(template: Any, flaw: Flaw) -> bool:
    path = flaw.path
    if not path or not isinstance(template, dict):
        return False
    if "service" in template and "resources" in template:  # the Serverless Framework's
        if path[0] != "resources":
            return True
        for _ in range(2 if isinstance(template["resources"], list) else 1):
            template, path = _child(template, path[0]) if path else None, path[1:]
    if not path or _child(template, "Resources") is None:
        return False
    if path[0] != "Resources" or len(path) == 1:
        return path[0] not in _CONSULTED
    entry = _child(template["Resources"], path[1])
    if path[2:] == ("Type",) or (len(path) == 2 and _type_of(flaw.lost)):
        return False
    if _type_of(entry) is None:
        return True
    if len(path) < 4 or not isinstance(entry.get(path[2]), dict):
        return False
    entry[path[2]][path[3]] = Unknown("has a flaw")
    return True


def _child(parent: Any, step: str | int) -> Any:
    if isinstance(parent, list) and isinstance(step, int):
        return parent[step] if step < len(parent) else None
    return parent.get(step) if isinstance(parent, dict) else None


def _type_of(entry: Any) -> Type | None:
    return CLOUDFORMATION.get(text_of(_child(entry, "Type")))

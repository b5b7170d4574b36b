"""A rule's JMESPath expression: its limits, the fields that it names, and an evaluation that always ends."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from idwarden.config.shapes import suggestion

Node = dict[str, Any]
Schema = dict[str, Any]

LONGEST, DEEPEST, MOST_COPIES, MOST_STEPS = 2000, 200, 1000, 1_000_000
_CHAINS = ("pipe", "subexpression", "index_expression", "projection", "value_projection", "filter_projection")
_BUILDERS = ("multi_select_list", "multi_select_dict", "function_expression")


class TooCostly(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it takes more than {MOST_STEPS:,} steps")


def checked(expression: str) -> str:
    """Raises `ValueError` for what is not JMESPath, or is past a limit."""
    too_deep = ValueError(f"the expression is nested more than {DEEPEST} deep. Each || or && in a row is a level.")
    try:
        level = [tree := _parsed(expression)]
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise ValueError(f"not valid JMESPath: {str(error).splitlines()[0]}") from None
    for _ in range(DEEPEST):
        for node in level:
            if node["type"] == "function_expression" and node["value"] not in Functions.FUNCTION_TABLE:
                raise ValueError(f"JMESPath has no function {node['value']}().")
        operands = (child for node in level if node["type"] != "function_expression" for child in _children(node))
        if any(each["type"] == "expref" for each in (tree, *operands)):
            raise ValueError("a single & can only start the argument of a function, as in sort_by(list, &name).")
        level = [child for node in level for child in _children(node)]
    if level:
        raise too_deep
    if _copies(tree) > MOST_COPIES:
        raise ValueError(f"the expression could copy its input more than {MOST_COPIES:,} times.")
    return expression


def evaluate(expression: str, data: Any) -> Any:
    return _Metered().visit(_parsed(expression), data)


def unknown_fields(expression: str, schemas: list[Schema]) -> Iterator[str]:
    """A sentence for each field that none of the schemas has."""
    found: dict[str, str] = {}
    _follow(_parsed(expression), schemas, found)
    return (f"there is no field {name[:80]}, so it is always null.{hint}" for name, hint in found.items())


def top_level_fields(expression: str) -> set[str]:
    found: dict[str, str] = {}
    _follow(_parsed(expression), [{"properties": {}}], found)
    return set(found)


@lru_cache(maxsize=2048)
def _parsed(expression: str) -> Node:
    tree: Node = jmespath.compile(expression).parsed
    return tree


def _children(node: Node) -> list[Node]:
    return [child for child in node["children"] if isinstance(child, dict)]


def _copies(node: Node) -> int:
    """How many times its input the result can be. Steps in a row multiply, and parts side by side add up."""
    counts = [_copies(child) for child in _children(node)]
    if node["type"] in _CHAINS:
        return math.prod(counts)
    return max(1, sum(counts) if node["type"] in _BUILDERS else max(counts, default=1))


def _follow(node: Node, schemas: list[Schema], unknown: dict[str, str]) -> list[Schema]:
    """The shapes of the node's result, given those of its input. An empty list means unknown."""
    kind, children = node["type"], _children(node)
    if kind == "field":
        fields = [each["properties"] for each in _alternatives(schemas) if "properties" in each]
        if fields and not any(node["value"] in each for each in fields):
            unknown[node["value"]] = suggestion(node["value"], {name for each in fields for name in each})
        return [each[node["value"]] for each in fields if node["value"] in each]
    if kind in ("projection", "filter_projection"):
        items = _items(_follow(children[0], schemas, unknown))
        results = [_follow(child, items, unknown) for child in children[1:]]
        return [{"items": each} for each in results[0]]
    if kind in ("pipe", "subexpression", "index_expression"):
        for child in children:
            schemas = _follow(child, schemas, unknown)
        return schemas
    if kind in ("identity", "current", "slice"):
        return schemas
    if kind == "index":
        return _items(schemas)
    if kind == "expref":
        return []
    results = [_follow(child, schemas, unknown) for child in children[: 1 if kind == "value_projection" else None]]
    if kind == "flatten":
        return [each if "items" in each else {"items": each} for each in _items(results[0])]
    return results[0] if kind == "or_expression" else []


def _alternatives(schemas: list[Schema]) -> list[Schema]:
    return [
        each for schema in schemas for each in (_alternatives(schema["anyOf"]) if "anyOf" in schema else [schema])
    ]


def _items(schemas: list[Schema]) -> list[Schema]:
    return [each["items"] for each in _alternatives(schemas) if "items" in each]


class _Metered(TreeInterpreter):  # type: ignore[misc]
    """Counts each node that it visits, and the size of whatever it builds or hands to a function."""

    def __init__(self) -> None:
        super().__init__()
        self._left = MOST_STEPS

    def visit(self, node: Node, *arguments: Any) -> Any:
        self._spend(1)
        result = super().visit(node, *arguments)
        if node["type"] in _BUILDERS or node["type"] == "flatten":
            self._spend_on(result)
        return result

    def visit_function_expression(self, node: Node, value: Any) -> Any:
        arguments = [self.visit(child, value) for child in node["children"]]
        if node["value"] == "join" and [*map(type, arguments)] == [str, list]:
            self._spend(len(arguments[0]) * len(arguments[1]) // 10)
        elif node["value"] != "length":
            self._spend_on(arguments)
        return self._functions.call_function(node["value"], arguments)

    def _spend_on(self, value: Any) -> None:
        pending = [value]
        while pending:
            value = pending.pop()
            self._spend(1 + len(value) // 10 if isinstance(value, str) else 1)
            pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()

    def _spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooCostly

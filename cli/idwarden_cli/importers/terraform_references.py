"""Follows the references in a plan's `configuration`, to tell where a value that is not known yet comes from.

A plan lists what an expression refers to, and not how. It leaves out locals and dynamic blocks.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from idwarden_cli.importers.resources import Json, mapping_in, mappings_in, text_of

_KEY = r'\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\]'
_MODULE = re.compile(rf"module\.([\w-]+)({_KEY})?\.")
_RESOURCE = re.compile(rf"((?:data\.)?[\w-]+\.[\w-]+)({_KEY})?(?:\.(\w+))?")
_OUTPUT = re.compile(rf"module\.([\w-]+)({_KEY})?(?:\.([\w-]+))?")
_OWN_KEY = {"each.key", "count.index"}
_MOST_STEPS = 16

Path = tuple[tuple[str, str], ...]  # module calls from the root: each one's name, and its key in brackets or ""


class Origin(NamedTuple):
    address: str
    attribute: str | None  # None where the plan does not say


class Configuration:
    def __init__(self, configuration: Json, addresses: Iterable[str]) -> None:
        """Only the resources at these addresses count as origins."""
        self._configuration = configuration
        self._instances: dict[tuple[Path, str], dict[str, str]] = {}
        self._module_keys: dict[tuple[Path, str], set[str]] = {}
        self._visited: set[tuple[Path, str, str]] = set()
        self._with_keys = False
        for address in addresses:
            path, name, key = _split(address)
            self._instances.setdefault((path, name), {})[key] = address
            for depth, (call, call_key) in enumerate(path):
                self._module_keys.setdefault((path[:depth], call), set()).add(call_key)

    def expressions(self, address: str) -> Json | None:
        declaration = self._declaration(address)
        return mapping_in(declaration, "expressions") if declaration else None

    def region(self, address: str) -> str | None:
        key = text_of(self._declaration(address).get("provider_config_key"))
        provider = mapping_in(mapping_in(self._configuration, "provider_config"), key)
        return text_of(mapping_in(mapping_in(provider, "expressions"), "region").get("constant_value")) or None

    def set_of(self, address: str) -> str | None:
        origins = self.origins(address, mapping_in(self.expressions(address) or {}, "permission_set_arn"))
        found = {each and each.address for each in origins}
        return found.pop() if len(found) == 1 else None

    def origins(self, address: str, expression: Json, *, with_keys: bool = False) -> set[Origin | None]:
        """None stands for any that cannot be named. `with_keys` adds those that only choose among instances."""
        path, _, key = _split(address)
        self._visited.clear()
        self._with_keys = with_keys
        return set(self._argument(path, self._declaration(address), key, expression, 0))

    def _argument(self, path: Path, block: Json, key: str, expression: Json, steps: int) -> Iterator[Origin | None]:
        """Of an argument of a resource or a module call."""
        references = _references(expression)
        values = [each for each in references if each.startswith("each.value")]
        if values and (self._with_keys or values == references):
            own = ["each.key"] * (values[0].count(".") < 2 or values[0].endswith("arn"))
            references += [*own, *_references(mapping_in(block, "for_each_expression"))]
        own_key = key if _OWN_KEY.intersection(references) else ""
        return self._follow(path, references, own_key, steps)

    def _follow(self, path: Path, references: list[str], own_key: str, steps: int) -> Iterator[Origin | None]:
        for reference in references:
            if (path, reference, own_key) in self._visited:
                continue
            self._visited.add((path, reference, own_key))
            if steps > _MOST_STEPS or reference.startswith("local."):
                yield None
            elif path and (variable := re.match(r"var\.([\w-]+)", reference)):
                call = self._call(path)
                expression = mapping_in(mapping_in(call, "expressions"), variable[1])
                yield from self._argument(path[:-1], call, path[-1][1], expression, steps + 1)
            elif output := _OUTPUT.match(reference):
                for key in _chosen(self._module_keys.get((path, output[1]), {""}), output[2], own_key):
                    inner = (*path, (output[1], key))
                    outputs = mapping_in(self._module(inner), "outputs")
                    for name in [output[3]] if output[3] else outputs:
                        expression = mapping_in(mapping_in(outputs, name), "expression")
                        yield from self._follow(inner, _references(expression), "", steps + 1)
            elif resource := _RESOURCE.match(reference):
                instances = self._instances.get((path, resource[1]), {})
                keys = _chosen(set(instances), resource[2], own_key)
                yield from (Origin(instances[key], resource[3]) for key in keys)

    def _declaration(self, address: str) -> Json:
        path, name, _ = _split(address)
        return next(
            (each for each in mappings_in(self._module(path), "resources") if each.get("address") == name), {}
        )

    def _module(self, path: Path) -> Json:
        return mapping_in(self._call(path), "module") if path else mapping_in(self._configuration, "root_module")

    def _call(self, path: Path) -> Json:
        module, call = self._module(()), {}
        for name, _ in path:
            call = mapping_in(mapping_in(module, "module_calls"), name)
            module = mapping_in(call, "module")
        return call


def _chosen(keys: set[str], written: str | None, own: str) -> set[str]:
    return keys & {written} if written else {own} if own in keys else keys


def _references(expression: Json) -> list[str]:
    """Terraform lists `a.b[0].arn`, and then `a.b[0]` and `a.b` too. Only the first says anything."""
    given = expression.get("references")
    listed = [text_of(each) for each in given] if isinstance(given, list) else []
    return [
        each
        for each, before in zip(listed, ["", *listed], strict=False)
        if not before.startswith((f"{each}.", f"{each}["))
    ]


def _split(address: str) -> tuple[Path, str, str]:
    path, position = [], 0
    while call := _MODULE.match(address, position):
        path.append((call[1], call[2] or ""))
        position = call.end()
    resource = _RESOURCE.fullmatch(address, position)
    return (tuple(path), resource[1], resource[2] or "") if resource else (tuple(path), "", "")

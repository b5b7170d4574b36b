"""Compares the identity configuration of an AWS organization with what it should be."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# These were released at the root, and programs may still import them from there.
_MOVED = {
    **dict.fromkeys(("clock", "codec", "durations", "frozen", "hosts", "text"), "primitives"),
    **dict.fromkeys(("actors", "events", "records", "values"), "model"),
    **dict.fromkeys(("names", "settings"), "deployment"),
}


class _MovedModules:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, module = name.partition(".")[::2]
        moved = package == __name__ and module in _MOVED
        return ModuleSpec(name, self) if moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        module = placeholder.__name__.partition(".")[2]
        sys.modules[placeholder.__name__] = import_module(f"{__name__}.{_MOVED[module]}.{module}")


sys.meta_path.append(_MovedModules())

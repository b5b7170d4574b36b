"""Documents as YAML or JSON, on standard output or in a folder."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML

from idwarden.config.documents import Body
from idwarden.model.values import digest
from idwarden.primitives.text import count
from idwarden_cli.terminal import note, print_json


def to_yaml(bodies: Sequence[Body]) -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.allow_unicode, yaml.width = False, False, 4096
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump_all(bodies, stream)
    return stream.getvalue()


def print_documents(documents: Sequence[tuple[str, Body]], output: str, folder: Path | None = None) -> None:
    """Each document comes with its resource's ID."""
    bodies = [body for _, body in documents]
    if folder is not None:
        _write(documents, folder)
    elif output == "json":
        print_json(bodies)
    elif bodies:
        print(to_yaml(bodies), end="")


def _write(documents: Sequence[tuple[str, Body]], folder: Path) -> None:
    grouped: dict[str, list[Body]] = {}
    for resource, body in documents:
        grouped.setdefault(resource, []).append(body)
    for resource, bodies in grouped.items():
        *place, name = resource.split("/", 2 if resource.startswith("policy/") else 3)
        # The digest keeps apart names that differ only in case, or in characters that a file name cannot have.
        plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:100]
        path = folder.joinpath(*place, f"{plain}-{digest(resource, 6)}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(to_yaml(bodies), encoding="utf-8")
    note(f"Wrote {count(len(grouped), 'file')} under {folder}.")

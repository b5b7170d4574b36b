"""Documents as YAML or JSON, on standard output or in a folder."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML

from idwarden.config.documents import Body
from idwarden.model.values import digest
from idwarden.primitives.text import count
from idwarden_cli.files.writing import YAML_SEAL, refuse_to_overwrite, write_private
from idwarden_cli.terminal import note, print_json


def to_yaml(bodies: Sequence[Body]) -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.allow_unicode, yaml.width = False, False, 4096
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump_all(bodies, stream)
    return stream.getvalue()


def print_documents(
    documents: Sequence[tuple[str, Body]], output: str, folder: Path | None = None, *, force: bool = False
) -> None:
    """Each document comes with its resource's ID."""
    bodies = [body for _, body in documents]
    if folder is not None:
        _write(documents, folder, force=force)
    elif output == "json":
        print_json(bodies)
    elif bodies:
        print(to_yaml(bodies), end="")


def _write(documents: Sequence[tuple[str, Body]], folder: Path, *, force: bool) -> None:
    files: dict[Path, list[Body]] = {}
    for resource, body in documents:
        files.setdefault(_path_of(resource, folder), []).append(body)
    refuse_to_overwrite(files, YAML_SEAL, force=force)
    for path, bodies in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_private(path, [to_yaml(bodies)], YAML_SEAL)
    note(f"Wrote {count(len(files), 'file')} under {folder}.")


def _path_of(resource: str, folder: Path) -> Path:
    *place, name = resource.split("/", 2 if resource.startswith("policy/") else 3)
    # The digest keeps apart names that differ only in case, or in characters that a file name cannot have.
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:100]
    return folder.joinpath(*place, f"{plain}-{digest(resource, 6)}.yaml")

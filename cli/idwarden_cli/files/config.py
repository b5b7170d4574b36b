"""Config files and folders, read into documents, with every problem named by file and line."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path as FilePath
from time import time

from idwarden.config.documents import POLICY_PREFIX, Config, Document
from idwarden.config.shapes import MOST_PROBLEMS, Path
from idwarden.kinds import kind_of
from idwarden.policy.parsing import parse_document
from idwarden.primitives.clock import iso
from idwarden.primitives.text import count
from idwarden_cli.errors import Failure
from idwarden_cli.files.patience import Patience
from idwarden_cli.files.text import STANDARD_INPUT, BadFile, display_name, read_text
from idwarden_cli.files.trees import Tree, read_trees
from idwarden_cli.files.yaml_trees import LARGEST_MEGABYTES
from idwarden_cli.terminal import note

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Remark:
    file: str
    line: int | None
    message: str
    level: str = "error"  # or warning, or violation
    code: str | None = None

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return f"{where}: {'' if self.level == 'error' else self.level + ': '}{self.message}"


@dataclass(frozen=True)
class Origin:
    file: str
    tree: Tree
    path: Path

    def remark(self, message: str, path: Path = (), level: str = "error", code: str | None = None) -> Remark:
        return Remark(self.file, self.tree.line((*self.path, *path)), message, level, code)


@dataclass
class ConfigFiles:
    documents: list[tuple[Document, Origin]] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    blank: bool = True  # not even an empty list

    @property
    def errors(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.level == "error"]

    @property
    def policies(self) -> tuple[Document, ...]:
        return tuple(document for document, _ in self.documents if document.resource.startswith(POLICY_PREFIX))

    def by_resource(self) -> dict[str, list[tuple[Document, Origin]]]:
        grouped: dict[str, list[tuple[Document, Origin]]] = {}
        for pair in self.documents:
            grouped.setdefault(pair[0].resource, []).append(pair)
        return grouped

    def usable(self) -> "ConfigFiles":
        """For a command that goes on to AWS, which needs every ID."""
        message = (
            "an ID is known only after the resource is created. Import the state once the plan has been applied."
        )
        self.remarks += [origin.remark(message) for document, origin in self.documents if not document.complete]
        self.fail_on_errors()
        for remark in self.remarks:
            note(str(remark))
        return self

    def fail_on_errors(self) -> None:
        if errors := self.errors:
            raise Failure(*map(str, errors), f"{count(len(errors), 'error')}. Nothing was changed.")


def as_config(documents: Sequence[Document]) -> Config:
    resource, kind = documents[0].resource, kind_of(documents[0].resource)
    return Config(kind.name if kind else documents[0].kind, resource).declaring(tuple(documents), 0)


def read_config(paths: Sequence[str], patience: Patience | None = None) -> ConfigFiles:
    result, patience = ConfigFiles(), patience or Patience()
    files = [file for path in paths for file in _files_in(path, result)]
    for file in {os.path.realpath(file): file for file in files}.values():
        try:
            _read_file(result, file, patience)
        except BadFile as error:
            result.remarks.append(Remark(error.name, error.line, error.cause))
    _check_together(result)
    return result


def _read_file(result: ConfigFiles, file: str, patience: Patience) -> None:
    name, text = display_name(file), read_text(file, LARGEST_MEGABYTES)
    patience.allow_for(len(text))
    with patience.watching(name, "Reading values") as report:
        trees = read_trees(name, text, on_values=report)
    result.blank &= not trees
    documents = [
        (raw, tree, (index,) if isinstance(tree.value, list) else ())
        for tree in trees
        for index, raw in enumerate(tree.value if isinstance(tree.value, list) else [tree.value])
    ]
    errors = 0
    with patience.watching(name, "Checking documents", len(documents)) as report:
        for done, (raw, tree, path) in enumerate(documents):
            known = len(result.remarks)
            _add(result, raw, Origin(name, tree, path))
            errors += sum(remark.level == "error" for remark in result.remarks[known:])
            if errors >= MOST_PROBLEMS // 2:
                raise BadFile(
                    name, tree.line(path), f"after {errors:,} errors, the rest of the file was not checked."
                )
            report(done)


def _files_in(path: str, result: ConfigFiles) -> Iterator[str]:
    if path == STANDARD_INPUT or not FilePath(path).is_dir():
        yield path
        return

    def unreadable(error: OSError) -> None:
        result.remarks.append(Remark(str(error.filename), None, f"{error.strerror}."))

    found, visited = [], set()
    for folder, folders, names in os.walk(path, onerror=unreadable, followlinks=True):
        visited.add(os.path.realpath(folder))
        folders[:] = [
            name for name in folders if name[0] != "." and os.path.realpath(FilePath(folder, name)) not in visited
        ]
        found += [
            str(FilePath(folder, name)) for name in names if name[0] != "." and name.lower().endswith(_SUFFIXES)
        ]
    if not found:
        result.remarks.append(Remark(path, None, "this folder has no .yaml, .yml or .json file."))
    yield from sorted(found)


def _add(result: ConfigFiles, raw: object, origin: Origin) -> None:
    document, problems = parse_document(raw)
    remarks = []
    for problem in problems:
        name = next((step for step in reversed(problem.path) if isinstance(step, str)), None)
        message = f"{name[:80]}: {problem.message}" if name is not None else problem.message
        remarks.append(origin.remark(message, problem.path, "warning" if problem.warning else "error"))
    result.remarks += sorted(remarks, key=lambda remark: remark.line or 0)
    if document and document.body.get("expires", "9999") < iso(time())[:10]:
        result.remarks.append(origin.remark("this waiver has expired.", ("expires",), "warning"))
    if document:
        result.documents.append((document, origin))


def _check_together(result: ConfigFiles) -> None:
    spellings: dict[str, str] = {}
    repeats = 0
    for resource, pairs in result.by_resource().items():
        if not pairs[0][0].complete:
            continue
        if (near := spellings.setdefault(resource.lower().rstrip("/"), resource)) != resource:
            message = f"{resource} and {near} are two resources: letter case and a trailing slash count."
            result.remarks.append(pairs[0][1].remark(message, level="warning"))
        first: dict[str, tuple[Document, Origin]] = {}
        for document, origin in pairs:
            if (earlier := first.setdefault(document.slot, (document, origin))[1]) is not origin:
                if (repeats := repeats + 1) > MOST_PROBLEMS:
                    return
                where = f"{earlier.file}:{earlier.tree.line(earlier.path)}"
                result.remarks.append(
                    origin.remark(f"a second {document.kind} document for {resource}. The first is at {where}.")
                )
        if kind := kind_of(resource):
            result.remarks += [
                pairs[-1][1].remark(problem)
                for problem in kind.documents.review(tuple(each for each, _ in first.values()))
            ]

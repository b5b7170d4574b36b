"""All that the CLI prints for people. Whatever passes through here stays text: no markup, and no escapes."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from rich import progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from idwarden.primitives.text import clip, printable
from idwarden_cli.errors import Failure

T = TypeVar("T")
R = TypeVar("R")
Styled = str | tuple[str, str]

_PIPE_WIDTH = 400
_ONE_BY_ONE = 8
_ALIGNED_ROWS, _WIDEST_COLUMN = 20_000, 60


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def _console(*, errors: bool = False) -> Console:
    stream = sys.stderr if errors else sys.stdout
    return _Console(
        file=stream, width=None if stream.isatty() else _PIPE_WIDTH, highlight=False, markup=False, emoji=False
    )


def _text(*parts: Styled) -> Text:
    return Text.assemble(
        *(printable(part) if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts)
    )


def say(*parts: Styled, errors: bool = False) -> None:
    stream, text = sys.stderr if errors else sys.stdout, _text(*parts)
    if stream.isatty():
        _console(errors=errors).print(text, soft_wrap=True)
    else:
        print(text.plain, file=stream)


def note(*parts: Styled) -> None:
    say(*parts, errors=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Styled]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(_text(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    _console().print(table)


def print_columns(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> int:
    """For more rows than `print_table` could lay out in good time. Gives the number printed."""
    rows, number = iter(rows), 0
    while batch := [[*map(printable, row)] for row in islice(rows, _ALIGNED_ROWS)]:
        lines = batch if number else [[*headings], *batch]
        widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(headings, *batch, strict=True)]
        print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
        number += len(batch)
    return number


def print_csv(headings: Sequence[str], rows: Iterable[Sequence[str | None]]) -> int:
    number, writer = 0, csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(headings)
    for row in rows:
        writer.writerow(map(_cell, row))
        number += 1
    return number


def _cell(value: str | None) -> str:
    """A spreadsheet runs a cell that starts like a formula, and some start a new cell at a semicolon."""
    pieces = clip(printable(value or ""), 30_000).split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "')[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20") else piece
        for piece in pieces
    )


def print_json_list(items: Iterable[str]) -> int:
    """Each item is JSON already, and is written as it arrives."""
    number = 0
    for number, item in enumerate(items, 1):
        print("[" if number == 1 else ",", item, sep="\n", end="")
    print("\n]" if number else "[]")
    return number


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin and not sys.stdin.closed else ""
    if answer.strip().lower() not in ("y", "yes"):
        raise Failure(
            "Nothing was changed." if answer else "Nothing was changed: there is nobody to ask. Pass --yes."
        )


class Progress:
    """A bar on a terminal, and nothing in a log."""

    def __init__(self, what: str, *, of_bytes: bool = False) -> None:
        amount = progress.DownloadColumn() if of_bytes else progress.MofNCompleteColumn()
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            amount,
            console=_console(errors=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task(what, total=None)

    def __enter__(self) -> "Progress":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:  # rich would write an empty line
            self._bar.stop()

    def update(self, done: int, total: int | None = None) -> None:
        self._bar.update(self._task, completed=done, total=total or None)


def working_through(what: str, items: Sequence[T], work: Callable[[T], R], *, parallel: bool = True) -> Iterator[R]:
    """The results, in order, with progress."""
    with Progress(what) as bar:
        pool = ThreadPoolExecutor(4)
        try:
            for done, result in enumerate(
                (pool.map if parallel and len(items) > _ONE_BY_ONE else map)(work, items), 1
            ):
                bar.update(done, len(items))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)

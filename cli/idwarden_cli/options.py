"""What the commands share: their common options, and how one is declared."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option

from idwarden.kinds import KINDS


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


class RecordFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


class DocumentFormat(StrEnum):
    YAML = "yaml"
    TABLE = "table"
    JSON = "json"


OUTPUT = Option("--output", "-o", case_sensitive=False, help="JSON goes to standard output, alone.")
Output = Annotated[Format, OUTPUT]
DocumentOutput = Annotated[DocumentFormat, OUTPUT]
Paths = Annotated[
    list[str], Argument(metavar="PATH...", help="YAML or JSON files, folders, or - for standard input.")
]
Id = Annotated[str, Argument(metavar="ID", help="A resource ID, or any unambiguous part of one.")]
Role = Annotated[str | None, Option(metavar="NAME", help="A role of your own to read other accounts with.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Reason = Annotated[str | None, Option(metavar="TEXT", help="Why, for the audit record.")]
Source = Annotated[
    str | None, Option(metavar="NAME", help="Names this set of files, such as a repository. [default: default]")
]
TakeOver = Annotated[bool, Option("--take-over", help="Replace documents that another source stored.")]
Prune = Annotated[
    bool, Option("--prune", help="Remove what was applied with this --source and is no longer in the files.")
]
Kinds = Annotated[list[str] | None, Option("--kind", metavar="KIND", help=f"One of {', '.join(KINDS)}.")]
Accounts = Annotated[
    list[str] | None, Option("--account", metavar="ID", help="Only this account. May be repeated.")
]
Force = Annotated[bool, Option("--force", help="Overwrite files that idwarden did not write, or that were edited.")]
OutDir = Annotated[Path | None, Option(metavar="DIR", help="Write one file for each resource there.")]
Time = Annotated[
    str | None, Option(metavar="TIME", help="A time ago (24h), a date, or ISO 8601. UTC unless it says otherwise.")
]


Function = TypeVar("Function", bound=Callable[..., int])
EXAMPLES: dict[Callable[..., int], str] = {}


def example(arguments: str) -> Callable[[Function], Function]:
    """Ends the command's help with this use of it."""

    def noted(function: Function) -> Function:
        EXAMPLES[function] = f"\b\nExample: idwarden {arguments}"
        return function

    return noted

"""The entry point: runs a command, and turns whatever stops it into one line and an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Any

import typer

from idwarden_cli.app import app
from idwarden_cli.errors import ERROR, FINE, Failure

_INTERRUPTED = 130
_NO_CREDENTIALS = "No AWS credentials were found. Set AWS_PROFILE, or run `idwarden sandbox` to try it without AWS."
_STALE_CREDENTIALS = (
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidClientTokenId",
    "UnrecognizedClientException",
)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = _reader_left()
    sys.exit(status)


def run(arguments: Sequence[str], connection: Any = None) -> int:
    """`connection` stands in for the one that would be made from the environment."""
    try:
        return int(app(args=list(arguments), prog_name="idwarden", standalone_mode=False, obj=connection) or FINE)
    except (typer.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except SystemExit as exit:
        if not isinstance(exit.__context__, BrokenPipeError):  # which Typer turns into status 1
            raise
        return _reader_left()
    except Exception as error:
        from idwarden.primitives.text import printable

        for line in _explained(error):
            print(printable(line), file=sys.stderr)
        return ERROR


def _reader_left() -> int:
    """As after `| head`. Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return FINE


def _explained(error: Exception) -> Sequence[str]:
    from idwarden.aws.calls import AwsError
    from idwarden.store.table import NewerFormat

    if isinstance(error, Failure):
        return error.lines
    if isinstance(error, typer.TyperException):
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        path = getattr(getattr(error, "ctx", None), "command_path", "idwarden")
        return [*message.splitlines(), f"Try: {path} --help"]
    if isinstance(error, AwsError):
        if error.code in ("NoCredentialsError", "PartialCredentialsError"):
            return [_NO_CREDENTIALS]
        if error.code in _STALE_CREDENTIALS:
            return [f"AWS does not accept these credentials: {error.message}"]
        if error.denied:
            return [f"Permission denied: {error.message} See the idwarden-auditor and idwarden-operator policies."]
        return [str(error)]
    if isinstance(error, OSError):
        return [f"{error.filename}: {error.strerror}" if error.filename else str(error)]
    if isinstance(error, NewerFormat):
        return [str(error)]
    if isinstance(error, ModuleNotFoundError) and (error.name or "").split(".")[0] in (
        "moto",
        "aws_lambda_powertools",
    ):
        return ['This command needs the sandbox extra. In a clone, run: pip install ".[sandbox]"']
    raise error

"""From a file's bytes to its text."""

import gzip
import io
import json
import sys
import zlib
from pathlib import Path
from typing import IO

from idwarden_cli.errors import Failure

MEGABYTE = 1024 * 1024
STANDARD_INPUT = "-"


class BadFile(Failure):
    def __init__(self, name: str, line: int | None, cause: str) -> None:
        super().__init__(f"{name}:{line}: {cause}" if line else f"{name}: {cause}")
        self.name, self.line, self.cause = name, line, cause


def display_name(path: str) -> str:
    return "<stdin>" if path == STANDARD_INPUT else path


def read_text(path: str, megabytes: int) -> str:
    name = display_name(path)
    try:
        if path == STANDARD_INPUT:
            return decode(name, _limited(name, sys.stdin.buffer, megabytes), megabytes)
        with Path(path).open("rb") as stream:
            return decode(name, _limited(name, stream, megabytes), megabytes)
    except OSError as error:
        raise BadFile(name, None, f"{error.strerror}.") from None


def decode(name: str, data: bytes, megabytes: int) -> str:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _limited(name, gzip.GzipFile(fileobj=io.BytesIO(data)), megabytes)
        except (OSError, EOFError, zlib.error):
            raise BadFile(name, None, "the gzip file is damaged.") from None
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(name, line, f"this is not {error.encoding.upper()} text. Save the file as UTF-8.") from None


def _limited(name: str, stream: IO[bytes] | gzip.GzipFile, megabytes: int) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(4 * MEGABYTE):
        chunks.append(chunk)
        if (size := size + len(chunk)) > megabytes * MEGABYTE:
            raise BadFile(name, None, f"the file is larger than {megabytes} MB, which is the limit.")
    return b"".join(chunks)

"""Streams the records of CloudTrail's files, however large: S3's, `lookup-events`' and the console's."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from idwarden_cli.errors import Failure
from idwarden_cli.files.text import MEGABYTE, STANDARD_INPUT, BadFile, display_name

_CHUNK, _LARGEST_RECORD = MEGABYTE // 4, 4 * MEGABYTE
_SPACE = re.compile("[\\s\ufeff\x1a]*")
_MEMBER = r'\s*"\w+"\s*:\s*(?:"[^"]*"|null)\s*'  # such as NextToken
_LIST = re.compile(rf'\[|\{{(?:{_MEMBER},)*\s*"(?:Records|Events)"\s*:\s*\[', re.IGNORECASE)
_NO_CALLS = re.compile(r"CloudTrail-(Aggregated|Digest|Insight|NetworkActivity)")
_DECODER = json.JSONDecoder()


def log_files(paths: Sequence[str]) -> Iterator[str]:
    """Digests, insights and the like hold no management calls. Hidden files and folders are passed over."""
    for path in dict.fromkeys(paths):
        if path != STANDARD_INPUT and not Path(path).exists():
            raise Failure(f"{path}: No such file or directory.")
        if path == STANDARD_INPUT or not Path(path).is_dir():
            yield path
            continue
        unlisted: list[OSError] = []
        for folder, folders, files in os.walk(path, onerror=unlisted.append):
            folders[:] = sorted(each for each in folders if not (each.startswith(".") or _NO_CALLS.search(each)))
            wanted = (each for each in sorted(files) if not (each.startswith(".") or _NO_CALLS.search(each)))
            yield from (str(Path(folder, each)) for each in wanted)
        yield from (error.filename for error in unlisted)  # so that each is named as unreadable


def size_of(path: str) -> int:
    return Path(path).stat().st_size if Path(path).is_file() else 0


def records_in(path: str, on_bytes: Callable[[int], None]) -> Iterator[tuple[Callable[[], int], Any]]:
    """Each with the way to its line, which holds until the next. Raises `BadFile` on reaching damage."""
    name = display_name(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else Path(path).open("rb") as stream:
            scanner = _Scanner(name, _texts(_Counted(stream, on_bytes)))
            yield from ((scanner.line, value) for value in scanner.records())
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadFile(name, None, "the gzip file is damaged.") from None
    except UnicodeDecodeError as error:
        raise BadFile(name, None, f"this is not {error.encoding.upper()} text.") from None
    except OSError as error:
        raise BadFile(name, None, f"{error.strerror}.") from None


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes], on_bytes: Callable[[int], None]) -> None:
        self._stream, self._on_bytes = stream, on_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._on_bytes(len(data))
        return len(data)


def _texts(raw: _Counted) -> Iterator[str]:
    buffered = io.BufferedReader(raw, _CHUNK)
    stream = gzip.GzipFile(fileobj=buffered) if buffered.peek(2)[:2] == b"\x1f\x8b" else buffered
    yield from iter(partial(io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4))).read, _CHUNK), "")


class _Scanner:
    """Holds only the text from the current record on."""

    def __init__(self, name: str, texts: Iterator[str]) -> None:
        self._name, self._texts = name, texts
        self._text, self._position, self._start, self._lines_before = "", 0, 0, 0

    def line(self) -> int:
        return self._lines_before + self._text.count("\n", 0, self._start) + 1

    def records(self) -> Iterator[Any]:
        if not self._peek():
            raise self._damaged("the file is empty")
        while first := self._peek():
            if first not in "[{":
                is_csv = "Event time" in self._text[self._position : self._position + 500]
                raise self._damaged(
                    "the console's CSV has neither roles nor parameters. Download the events as JSON"
                    if is_csv
                    else "this is not JSON"
                )
            if len(self._text) - self._position < _CHUNK // 4:
                self._more()
            if opening := _LIST.match(self._text, self._position):
                self._position = opening.end()
                yield from self._items()
                if first == "{":
                    self._close_object()
            else:
                yield self._value()

    def _items(self) -> Iterator[Any]:
        while self._peek() != "]":
            yield self._value()
            if self._peek() != "]":
                self._expect(",")
        self._expect("]")

    def _close_object(self) -> None:
        while self._peek() == ",":
            self._expect(",")
            self._value()
            self._expect(":")
            self._value()
        self._expect("}")

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, self._position = _DECODER.raw_decode(self._text, self._position)
            except RecursionError:
                raise self._damaged("a record is nested too deeply") from None
            except ValueError:
                if len(self._text) - self._position > _LARGEST_RECORD:
                    raise self._damaged("a record is not valid JSON, or is larger than 4 MB") from None
                if not self._more():
                    raise self._damaged("a record is not valid JSON, or the file is cut off") from None
            else:
                return value

    def _expect(self, character: str) -> None:
        if (found := self._peek()) != character:
            raise self._damaged(f"not valid JSON: expected {character}" if found else "the file is cut off")
        self._position += 1

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._position)
            self._position = self._start = space.end() if space else self._position
            if self._position < len(self._text) or not self._more():
                return self._text[self._position : self._position + 1]

    def _more(self) -> bool:
        if (text := next(self._texts, None)) is None:
            return False
        self._lines_before += self._text.count("\n", 0, self._position)
        self._text, self._position, self._start = self._text[self._position :] + text, 0, 0
        return True

    def _damaged(self, cause: str) -> BadFile:
        return BadFile(self._name, self.line(), f"{cause}.")

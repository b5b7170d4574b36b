"""Progress through large config files, and the time after which `validate` refuses them."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from idwarden_cli.files.text import MEGABYTE, BadFile
from idwarden_cli.files.yaml_trees import LARGEST_MEGABYTES
from idwarden_cli.terminal import Progress


class Patience:
    def __init__(self, seconds: float = math.inf) -> None:
        """`seconds` is for one file of the largest size. More text than that gets more time."""
        self._seconds = seconds
        self._started = monotonic()
        self._characters = 0

    def allow_for(self, characters: int) -> None:
        if not self._characters:
            self._started = monotonic()  # waiting for standard input does not count
        self._characters += characters

    @contextmanager
    def watching(self, name: str, what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Gives a function to report progress to. That raises `BadFile` once the time is up."""

        def report(done: int) -> None:
            now, limit = monotonic(), self._seconds * max(1, self._characters / (LARGEST_MEGABYTES * MEGABYTE))
            if now - self._started > limit:
                raise BadFile(
                    name, None, f"this takes more than {limit:.0f} seconds to check. Check less at a time."
                )
            progress.update(done, total)

        with Progress(what) as progress:
            yield report

"""Writing a file for its owner alone, and never over somebody's work.

The last line has a digest of the rest, by which a later run knows a file that it wrote and nobody has edited.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from idwarden.primitives.text import series
from idwarden_cli.errors import Failure

YAML_SEAL = "# Written by idwarden, which overwrites this file only while it is unedited: {}\n"
HTML_SEAL = "<!-- Written by idwarden: {} -->\n"
NO_SEAL = ""  # JSON has no comments, so such a file is never overwritten unasked


def refuse_to_overwrite(paths: Iterable[Path], seal: str, *, force: bool) -> None:
    if in_the_way := [str(path) for path in paths if not force and path.exists() and not _is_ours(path, seal)]:
        raise Failure(
            f"Nothing was written, because idwarden did not write {series(in_the_way, 5)} as it is now. "
            "Choose another place, or pass --force to overwrite."
        )


def write_private(path: Path, pieces: Iterable[str], seal: str) -> None:
    """All or nothing, so that an interruption leaves the earlier file whole."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        with path.open("w", encoding="utf-8") as device:
            device.writelines(pieces)
        return
    path, digest = path.resolve(), hashlib.sha256()
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".idwarden-")
    try:
        with os.fdopen(handle, "wb") as file:
            for piece in map(str.encode, pieces):
                digest.update(piece.replace(b"\r", b""))
                file.write(piece)
            file.write(seal.format(digest.hexdigest()[:16]).encode())
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _is_ours(path: Path, seal: str) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return not path.is_dir()  # a device or an empty file has nothing to lose
    content = path.read_bytes().replace(b"\r", b"")  # git may have changed the line ends
    body = content[: -len(seal.format("0" * 16))]
    return bool(seal) and content == body + seal.format(hashlib.sha256(body).hexdigest()[:16]).encode()

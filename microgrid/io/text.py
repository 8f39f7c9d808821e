"""The one place where a user's file becomes text."""

import io
from functools import lru_cache
from pathlib import Path

import chardet

from microgrid.errors import InputError

MAX_FILE_BYTES = 500_000_000
# A table has too few letters to tell code pages apart, and they all agree on its digits and units.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def read_text(path: Path, most_bytes: int = MAX_FILE_BYTES, encoding: str | None = None) -> str:
    """The file's text, with lines that end in a line feed."""
    return _decoded(path, version(path, most_bytes), encoding)


def version(path: Path, most_bytes: int = MAX_FILE_BYTES) -> tuple[int, int]:
    """What changes when the file does. A file that is missing or too large is refused."""
    try:
        with path.open("rb"):
            status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    check_size(path, status.st_size, most_bytes)
    return status.st_mtime_ns, status.st_size


def check_size(path: Path, size: int, most_bytes: int = MAX_FILE_BYTES) -> None:
    if size > most_bytes:
        raise InputError(f"{path} is over the limit of {most_bytes // 10**6} MB. Give a smaller file.")


@lru_cache(maxsize=1)
def _decoded(path: Path, _version: tuple[int, int], encoding: str | None) -> str:
    raw = path.read_bytes()
    encoding = encoding or chardet.detect(raw, max_bytes=2**14, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{path} is not text. Unpack it if it is an archive, or give a spreadsheet the suffix .xlsx."
        )
    encoding = encoding.replace("ascii", "utf-8")  # Only the file's start was looked at.
    try:
        return io.TextIOWrapper(io.BytesIO(raw), encoding, "replace").read().removeprefix("\ufeff")
    except LookupError, UnicodeError:
        raise InputError(
            f'{path} cannot be read as {encoding!r}. Give an encoding such as "cp1250".'
        ) from None

"""Reading within limits, and writing that leaves the old file whole if it fails."""

import csv
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lcl_core.errors import LclError

StrPath = str | os.PathLike[str]

MEGABYTE = 1 << 20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def require_file(path: Path, megabytes: int) -> None:
    if not path.is_file():
        raise LclError(f"{path}: no such file.")
    if path.stat().st_size > megabytes * MEGABYTE:
        raise LclError(f"{path}: larger than the limit of {megabytes} MB for this kind of file.")


def read_text(path: Path, megabytes: int) -> str:
    require_file(path, megabytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LclError(f"{path}: not UTF-8 text. Save it with the UTF-8 encoding.") from error


def read_json(path: Path, megabytes: int = 1024) -> Any:
    try:
        return json.loads(read_text(path, megabytes))
    except (ValueError, RecursionError) as error:
        raise LclError(f"{path}: not valid JSON ({error}).") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """A short name for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Names `path` in errors such as a full disk, which name no file themselves."""
    try:
        yield
    except OSError as error:
        where = error.filename or path
        raise LclError(f"{where}: {error.strerror or error} (while writing {path}).") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file that takes the place of `path` once it is complete."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.touch()
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, allow_nan=False) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([_as_text(cell) for cell in row] for row in rows)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def unescape_cell(cell: str) -> str:
    """Undoes the guard that `write_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def signature(paths: Sequence[Path]) -> str:
    """Changes when any of the files does, without reading them."""
    return digest([_status(path) for path in paths])


def _status(path: Path) -> list[object]:
    try:
        status = path.stat()
    except OSError as error:
        return [os.path.abspath(path), error.errno]
    return [os.path.abspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]

"""Tells which results someone has changed since LCL wrote them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from lcl_core.files import file_digest


def checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: file_digest(folder / name) for name in names if (folder / name).is_file()}


def changed_since(folder: Path, recorded: Mapping[str, str]) -> list[str]:
    return [name for name, now in checksums(folder, recorded).items() if now != recorded[name]]

"""Versions of everything that LCL stores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lcl_core.errors import LclError
from lcl_core.files import read_json, write_json

#: Each format's reader opens the earlier versions too.
VERSIONS = {
    "model": 3,
    "export": 1,
    "prepared": 2,
    "run": 2,
    "stage": 2,
    "checkpoint": 1,
    "metrics": 1,
    "job": 1,
}


def stamp(name: str) -> dict[str, Any]:
    return {"format": f"lcl-{name}", "format_version": VERSIONS[name]}


def check_stamp(content: object, name: str, path: Path) -> None:
    if not isinstance(content, Mapping) or content.get("format") != f"lcl-{name}":
        raise LclError(f"{path}: not an LCL {name} file.")
    if (version := content.get("format_version")) not in range(1, VERSIONS[name] + 1):
        raise LclError(
            f"{path}: has format version {version}, and this LCL reads up to version "
            f"{VERSIONS[name]}. Upgrade LCL."
        )


def write_stamped(path: Path, name: str, content: Mapping[str, Any]) -> None:
    write_json(path, stamp(name) | dict(content))


def read_stamped(path: Path, name: str) -> dict[str, Any]:
    content: dict[str, Any] = read_json(path)
    check_stamp(content, name, path)
    return content

"""A result's name must not promise another format than it has."""

from pathlib import Path

from lcl_core.errors import LclError

#: The programs that open these would take a text file for a damaged one.
_BINARY = {".xls", ".xlsx", ".ods", ".parquet", ".npz", ".pdf"}


def require_format(path: Path, suffix: str) -> None:
    if path.suffix.lower() in _BINARY:
        raise LclError(f"{path}: would hold {suffix[1:].upper()}. End the name with {suffix}.")

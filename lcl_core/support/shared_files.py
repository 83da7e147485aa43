"""Waits for files that another node wrote. A shared file system may remember that they were not."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lcl_core.errors import LclError

#: NFS trusts what it knows of a folder for up to a minute.
_PATIENCE_SECONDS = 150.0


def await_files(paths: Iterable[Path]) -> None:
    """Returns once each can be opened by name, and shows in its folder's listing."""
    deadline, pause, missing = time.monotonic() + _PATIENCE_SECONDS, 0.05, set(paths)
    while missing := missing - _visible(missing):
        if time.monotonic() > deadline:
            raise LclError(
                f"{min(missing)}: another process wrote it, and this one does not see it after "
                f"{_PATIENCE_SECONDS:.0f} s. The output folder must be on a file system that all "
                "nodes share, under one path."
            )
        time.sleep(pause)
        pause = min(2 * pause, 2)


def _visible(paths: set[Path]) -> set[Path]:
    listed = set()
    for folder in {path.parent for path in paths}:
        # Listing a folder also makes NFS ask the server again.
        with suppress(OSError):
            listed |= {folder / name for name in os.listdir(folder)}
    return {path for path in paths & listed if path.exists()}

"""Prepared photographs on disk, read a few rows of pixels at a time."""

import json
import os
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.errors import LclError
from lcl_core.files import writing_to
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Crop, Facts, Picture, Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.support.parallel import ahead, batched

#: An ordinary NumPy file of shape (photographs, size, size, 3). A bad photograph's row is black.
PIXELS = "pixels.npy"
#: A line for each photograph, written after its pixels, so it also tells how far the work got.
FACTS = "facts.jsonl"

_HEADER_BYTES = 128
_PHOTOS_BETWEEN_SYNCS = 32


@dataclass(frozen=True)
class Store:
    folder: Path
    preprocessing: Preprocessing

    def read(self, row: int, top: int = 0, bottom: int | None = None) -> NDArray[np.uint8]:
        """Lines `top` to `bottom` of one photograph. Not mapped, so memory does not grow."""
        size = self.preprocessing.size
        lines = np.empty(((size if bottom is None else bottom) - top, size, 3), np.uint8)
        with (self.folder / PIXELS).open("rb", buffering=0) as file:
            file.seek(_HEADER_BYTES + (row * size + top) * size * 3)
            if file.readinto(lines.data) != lines.nbytes:
                raise LclError(f"{self.folder / PIXELS}: is cut short. Prepare the data again.")
        return lines

    def rows(self) -> int:
        """How many photographs have both their pixels and their line of facts."""
        pixels = self.folder / PIXELS
        stored = pixels.stat().st_size - _HEADER_BYTES if pixels.exists() else 0
        whole = max(stored, 0) // (3 * self.preprocessing.size**2)
        return min(whole, len(_line_lengths(self.folder / FACTS)))

    def outcomes(self) -> Iterator[Facts | BadPhoto]:
        with (self.folder / FACTS).open(encoding="utf-8") as file:
            try:
                yield from (_from_json(json.loads(line)) for line in file)
            except ValueError as error:
                raise LclError(f"{file.name}: is damaged. Prepare the data again.") from error


def write_store(paths: Sequence[Path], store: Store) -> None:
    """Goes on from where an interrupted call for the same paths stopped."""
    size = store.preprocessing.size
    row_bytes = size * size * 3
    pixel_path, facts_path = store.folder / PIXELS, store.folder / FACTS
    with writing_to(store.folder):
        done = store.rows()
        facts_path.touch()
        os.truncate(facts_path, sum(_line_lengths(facts_path)[:done]))
        _require_room(store.folder, (len(paths) - done) * row_bytes)
        pixel_path.touch()
        with pixel_path.open("r+b") as pixels, facts_path.open("a", encoding="utf-8") as facts:
            pixels.write(_npy_header((len(paths), size, size, 3)))
            pixels.seek(done * row_bytes, os.SEEK_CUR)

            def commit(lines: list[str]) -> None:
                os.fsync(pixels.fileno())
                facts.writelines(lines)
                facts.flush()

            def written() -> Iterator[str]:
                for picture in pictures(paths, store.preprocessing, "Preparing", done):
                    pixels.write(
                        picture.pixels.data if isinstance(picture, Picture) else bytes(row_bytes)
                    )
                    pixels.flush()
                    yield json.dumps(_to_json(picture)) + "\n"

            # Waiting for the disk on a thread of its own keeps the decoders busy.
            deque(ahead(commit, batched(written(), _PHOTOS_BETWEEN_SYNCS), threads=1), maxlen=0)


def _npy_header(shape: tuple[int, ...]) -> bytes:
    fields = repr({"descr": "|u1", "fortran_order": False, "shape": shape})
    text = fields.ljust(_HEADER_BYTES - 11).encode() + b"\n"
    return np.lib.format.magic(1, 0) + len(text).to_bytes(2, "little") + text


def _line_lengths(path: Path) -> list[int]:
    """Of the whole lines before any damage."""
    if not path.exists():
        return []
    with path.open("rb") as file:
        whole = takewhile(
            lambda line: line.startswith(b"{") and line.endswith((b"}\n", b"}\r\n")), file
        )
        return [len(line) for line in whole]


def _require_room(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise LclError(
            f"{folder}: the prepared photographs need {needed / 1e9:.2f} GB, "
            f"and the disk has {free / 1e9:.2f} GB free."
        )


def _to_json(outcome: Picture | BadPhoto) -> dict[str, Any]:
    if isinstance(outcome, BadPhoto):
        return {"status": outcome.status, "reason": str(outcome)}
    return asdict(outcome.facts)


def _from_json(line: dict[str, Any]) -> Facts | BadPhoto:
    if "status" in line:
        return BadPhoto(line["status"], line["reason"])
    crop = Crop(**{key: tuple(box) for key, box in line.pop("crop").items()})
    return Facts(**line, crop=crop)

"""Sheets of small crops, for checking them by eye."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from lcl_core.files import replacing
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Picture

CELL = 128
_COLUMNS, _ROWS, _CAPTION = 12, 10, 14


class ContactSheets:
    """Writes each sheet as it fills. A red frame marks a doubtful or unusable photograph."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cells: list[Image.Image] = []
        self._written = 0
        for old in folder.glob("crops-[0-9][0-9][0-9][0-9].jpg"):
            old.unlink()

    def add(self, name: str, picture: Picture | BadPhoto) -> None:
        cell = Image.new("RGB", (CELL, CELL + _CAPTION), "#303030")
        draw = ImageDraw.Draw(cell)
        if isinstance(picture, BadPhoto):
            draw.text((8, CELL // 2), picture.status)
        else:
            # Brightened, so that the edge of a dark retina shows.
            cell.paste(Image.fromarray((np.sqrt(picture.pixels / 255) * 255).astype(np.uint8)))
        if isinstance(picture, BadPhoto) or picture.facts.doubt:
            draw.rectangle((0, 0, CELL - 1, CELL - 1), outline="red", width=3)
        draw.text((2, CELL), name[-22:].encode(errors="replace").decode())
        self._cells.append(cell)
        if len(self._cells) == _COLUMNS * _ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._cells:
            return
        width, height = (side + 2 for side in self._cells[0].size)
        rows = -(-len(self._cells) // _COLUMNS)
        sheet = Image.new("RGB", (_COLUMNS * width, rows * height), "#303030")
        for place, cell in enumerate(self._cells):
            sheet.paste(cell, (place % _COLUMNS * width, place // _COLUMNS * height))
        self._written += 1
        with replacing(self._folder / f"crops-{self._written:04}.jpg") as scratch:
            sheet.save(scratch, "JPEG", quality=85)
        self._cells.clear()

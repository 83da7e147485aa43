"""Files that say which class each number or colour of a mask stands for."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lcl_core.data.mask_colours import Colour
from lcl_core.data.scale import plain, whole_number
from lcl_core.data.tables import NoHeader, read_table
from lcl_core.errors import LclError
from lcl_core.files import read_json, read_text
from lcl_core.support.yaml_files import read_yaml

LABEL_MAP_NAME = (
    r"_?(label|class|colou?r)[-_]?(map(ping)?|dict|names|colou?rs)\.(txt|csv|tsv|json|ya?ml)"
    r"|_?classes\.(txt|csv|json|ya?ml)|labels\.(txt|json)|data(set)?\.(json|ya?ml)"
)
_BACKGROUND = {"background", "bg", "unlabeled", "unlabelled", "none", "normal", "healthy"}
_NUMBERS = ("number", "red", "green", "blue")
_COLUMNS = {
    "name": [["name", "class_name", "class_names", "label_name"], ["class"], ["label"]],
    "number": [["pixel_value", "value", "grey", "gray"], ["index", "class_id"], ["id"]],
    "red": [["r", "red"]],
    "green": [["g", "green"]],
    "blue": [["b", "blue"]],
    "colour": [["colour", "color", "rgb", "hex"]],
}
_SUMS = {"total", "totals", "grandtotal", "subtotal", "sum"}
_VOID = {"void", "ignore", "unknown"}


@dataclass(frozen=True)
class MaskClass:
    name: str
    number: int | None = None
    colour: Colour | None = None

    @property
    def is_background(self) -> bool:
        return plain(self.name) in _BACKGROUND

    @property
    def is_void(self) -> bool:
        return plain(self.name) in _VOID


def read_label_map(path: Path) -> list[MaskClass]:
    """Empty if the file lists something else. Names with no number are counted in their order."""
    suffix = path.suffix.lower()
    if suffix in (".json", ".yaml", ".yml"):
        entries = _entries(read_json(path, 100) if suffix == ".json" else read_yaml(path))
    elif not (entries := _headed(path)):
        lines = (line.strip() for line in read_text(path, megabytes=100).splitlines())
        entries = [_cells(line) for line in lines if line and not line.startswith("#")]
    classes = [_parsed(entry) for entry in entries]
    # A spreadsheet's last row may add up the numbers above it.
    classes = [each for each in classes if plain(each.name) not in _SUMS]
    if numbered := [each for each in classes if each.number is not None or each.colour]:
        # A line with no number among them is a header.
        classes = numbered
    if any(not each.name or re.search(r"\.\w{3,4}$", each.name) for each in classes):
        return []
    if classes and all(each.number is None for each in classes):
        first = 0 if classes[0].is_background else 1
        classes = [replace(each, number=n) for n, each in enumerate(classes, start=first)]
    colours = [each.colour for each in classes if each.colour]
    if len({*colours}) < len(colours):
        raise LclError(f"{path}: two classes have one colour.")
    return classes


def _headed(path: Path) -> list[list[str]]:
    """A table's columns may come in any order, among others."""
    try:
        rows = read_table(path, _COLUMNS, ["name"]) if path.suffix.lower() != ".txt" else []
    except NoHeader:
        return []
    entries = []
    for row in rows:
        if _SUMS.intersection(map(plain, row.cells.values())):
            continue
        given = {role: whole_number(row[role]) for role in _NUMBERS if role in row.cells}
        if None in given.values():
            raise LclError(f"{row.where}: expected whole numbers for {', '.join(given)}.")
        numbers = [str(number) for number in given.values()]
        first = numbers[: "number" in given]
        colour = _cells(f",{row['colour']}")
        entries.append([*first, row["name"], *numbers[len(first) :], *filter(None, colour)])
    return entries


def _cells(line: str) -> list[str]:
    cells = [cell.strip(" \"'()[]") for cell in re.split(r"[,:;=\t|]", line)]
    # Spaces part the numbers from a name, where nothing else does.
    return line.split() if len(cells) == 1 else [word for c in cells for word in _numbers_apart(c)]


def _numbers_apart(cell: str) -> list[str]:
    return cell.split() if re.fullmatch(r"[\d ]*", cell) else [cell]


def _entries(content: Any) -> list[list[str]]:
    if isinstance(content, dict):
        for key in ("names", "labels", "classes", "categories"):
            if isinstance(content.get(key), dict | list):
                return _entries(content[key])
        return [[str(key), *_flat(value)] for key, value in content.items()]
    return [_flat(each) for each in content] if isinstance(content, list) else []


def _flat(value: Any) -> list[str]:
    if isinstance(value, dict):
        keys = ("name", "title", "label", "id", "index", "value", "color", "colour", "rgb")
        value = [value[key] for key in keys if key in value]
    return [c for each in value for c in _flat(each)] if isinstance(value, list) else [str(value)]


def _parsed(cells: list[str]) -> MaskClass:
    numbers = [int(cell) for cell in cells if re.fullmatch(r"\d{1,5}", cell)]
    codes = [cell for cell in cells if re.fullmatch("#[0-9a-fA-F]{6}", cell)]
    name = " ".join(cell for cell in cells if not cell.isdigit() and cell not in codes)
    if codes:
        return MaskClass(name, numbers[0] if numbers else None, tuple(bytes.fromhex(codes[0][1:])))
    if len(numbers) < 3:
        return MaskClass(name, numbers[-1] if numbers else None)
    # A fourth number is the index if it comes before the name, and else the opacity.
    if len(numbers) > 3 and (
        numbers[3] != 255 or (not "".join(cells[:4]).isdigit() and cells[0].isdigit())
    ):
        return MaskClass(name, numbers[0], tuple(numbers[1:4]))
    return MaskClass(name, None, tuple(numbers[:3]))

"""Tables with a row for each patient, and columns for each eye."""

from collections.abc import Iterator, Mapping, Sequence

from lcl_core.data.headers import IMAGE_HEADERS, UNKNOWN, words
from lcl_core.data.lookup import EYES
from lcl_core.data.scale import plain
from lcl_core.data.tables import Columns, Row, Table, Vocabulary, match
from lcl_core.errors import LclError

_SIDES = ("left", "right")


def eye_columns(
    cells: list[str], vocabulary: Vocabulary, named: Mapping[str, str], needed: str
) -> Columns | None:
    """Roles such as `left image` beside those that both eyes share, if a row has both eyes."""
    sides, rests = [], []
    for cell in cells:
        own = words(cell)
        found = {EYES[word] for word in own if word in EYES}
        sides.append(found.pop() if len(found) == 1 else None)
        rests.append(" ".join(word for word in own if word not in EYES and word != "eye"))
    if not {*sides} >= {*_SIDES}:
        return None
    columns = match(["" if side else c for c, side in zip(cells, sides, strict=True)], vocabulary)
    shared_image = any(
        match([cells[at]], {"": IMAGE_HEADERS[:-2]}) for at in columns.get("image", [])
    )
    for eye in _SIDES:
        own = [rest if side == eye else "" for rest, side in zip(rests, sides, strict=True)]
        roles = {
            role: vocabulary[role] for role in ("image", "grade", "gradable") if role in vocabulary
        }
        found_here = match(own, roles)
        # A header that is only `Left` stands over whichever of the two is not said otherwise.
        if bare := [at for at, side in enumerate(sides) if side == eye and not rests[at]]:
            lacking = "grade" if needed == "grade" and "grade" not in found_here else "image"
            if not shared_image and lacking not in named:
                found_here.setdefault(lacking, bare)
        columns |= {f"{eye} {role}": places for role, places in found_here.items()}
    images, grades = (all(f"{e} {role}" in columns for e in _SIDES) for role in ("image", "grade"))
    if not shared_image and "image" not in named and (person := columns.pop("image", None)):
        columns.setdefault("patient", person)
    if not all(role in columns or f"left {role}" in columns for role in named):
        return None
    if images:
        return columns if grades or needed != "grade" or "grade" in columns else None
    is_ordinary = {"image", "grade"} <= columns.keys()
    return columns if grades and not is_ordinary and columns.keys() & {"image", "patient"} else None


def each_eye(table: Table, columns: Columns, needed: str) -> Iterator[Row]:
    places = columns.get("left grade") or columns.get("grade")
    heading = table.header[places[0]] if places else ""
    for row in table.rows(columns):
        eyes: Sequence[str] = _SIDES
        if "image" in columns and "left image" not in columns:
            said = EYES.get(plain(row["eye"]))
            eyes = [said] if said else [eye for eye in _SIDES if row[f"{eye} grade"]] or [""]
            if len(eyes) > 1:
                raise LclError(
                    f"{row.where}: both eyes have a grade, and there is one image. "
                    "Add a column 'eye', or a column for each eye's image."
                )
        for eye in eyes:
            own = {k.split()[1]: v for k, v in row.cells.items() if k.startswith(f"{eye} ")}
            cells = row.cells | own | {"eye": eye, "heading": heading}
            cells.setdefault("image", row["patient"] and f"{row['patient']}_{eye}")
            cells["image"] = _named(cells["image"])
            if plain(row["patient"]) in UNKNOWN and "left image" in columns:
                # The row is all that says that the two eyes are one person's.
                cells["patient"] = _named(row["left image"]) or _named(row["right image"])
            if cells["image"] or needed == "patient" or (eye and "image" in columns):
                yield Row(row.where, cells)


def _named(image: str) -> str:
    return "" if plain(image) in {*UNKNOWN, "missing"} else image

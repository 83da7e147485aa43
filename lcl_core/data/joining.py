"""Joins a table of predictions to a table of true grades."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite
from pathlib import Path

from lcl_core.data.columns import FURTHER_COLUMNS
from lcl_core.data.grades import MISSING, UNGRADABLE, Grade
from lcl_core.data.headers import VOCABULARY
from lcl_core.data.identity import identify
from lcl_core.data.label_layouts import refuse_yes_or_no
from lcl_core.data.labels import Label, label_rows, read_grade, to_label
from lcl_core.data.lookup import NameIndex
from lcl_core.data.names import one_spelling
from lcl_core.data.records import Photo
from lcl_core.data.scale import Scale, plain, whole_number
from lcl_core.data.tables import NoHeader, Row, TableFile, match, read_table, with_named
from lcl_core.errors import LclError

_NUMBERS = ("score", "referable_probability", "provisional_score", "provisional_probability")
_OTHERS = ("provisional_grade", "status", "refer", "reason", "seen_in_training")
_OWN_COLUMNS = {role: [[role]] for role in (*_NUMBERS, *_OTHERS, "oedema_score", "oedema_risk")}
_TRUE_COLUMNS = {"by": [], **FURTHER_COLUMNS}
Unit = tuple[str, str | None]


@dataclass(frozen=True)
class Pair:
    truth: Label
    cells: Row
    #: The truth's photograph, with all that its name and its row say of its patient.
    photo: Photo
    #: `missing` if there is not exactly one.
    prediction: Grade
    #: Why it gets no grade from the predictions, or has no true one.
    fault: str | None


def read_predictions(path: Path, scale: Scale) -> list[Grade]:
    rows = _distinct(label_rows(path, {}, _OWN_COLUMNS, scale, predicted=True), scale)
    graded = [row for label, row in rows if label.grade is not None]
    needed = [role for role in _NUMBERS[:2] if any(row[role] for row in graded)]
    return [_prediction(label, row, scale, needed) for label, row in rows]


def read_truth(
    path: Path, named: Mapping[str, str], scale: Scale, unit: str | None, rows: Sequence[Grade]
) -> list[tuple[Label, Row]]:
    """With a `unit`, the table may have a row for each eye or patient, and name no image."""
    file, vocabulary = TableFile(path), with_named({**VOCABULARY, **_TRUE_COLUMNS}, named)
    try:
        return _distinct(label_rows(file, named, _TRUE_COLUMNS, scale), scale)
    except NoHeader:
        table = file.find(lambda cells: match(cells, vocabulary).keys() >= {"patient", "grade"})
        if table is None or "image" in named:
            raise
    if unit is None:
        raise LclError(f"{path}: names patients, and no images. Add --by patient or --by eye.")
    heading = {"heading": table.header[match(table.header, vocabulary)["grade"][0]]}
    own = read_table(file, vocabulary, ["patient", "grade"], named)
    own = [Row(row.where, row.cells | heading) for row in own]
    if own:
        refuse_yes_or_no(own, scale, path)
    return _distinct([*_for_each_image(own, rows, scale)], scale)


def join(
    truths: Sequence[tuple[Label, Row]], rows: Sequence[Grade], unit: str | None
) -> tuple[list[Pair], list[Grade]]:
    """A pair for each true row, and the predictions that no row claims."""
    index = NameIndex((row.image, place) for place, row in enumerate(rows))
    index = index.for_table(label.image for label, _ in truths)
    matches = [index.candidates(label.image) for label, _ in truths]
    claims = Counter(place for places in matches for place in places)
    listed = [
        Photo(Path("/", x.image.replace("\\", "/")), x.grade, patient=x.patient, eye=x.eye)
        for x, _ in truths
    ]
    # `lcl grade --by` writes one row for all the photographs of an eye or a patient.
    verdicts = {_unit(row, unit): place for place, row in enumerate(rows) if unit and row.patient}
    pairs, used = [], set(claims)
    for (truth, cells), photo, places in zip(truths, identify(listed, {}), matches, strict=True):
        is_shared = any(claims[place] > 1 for place in places)
        if not places and len(verdicts) == len(rows) and _unit(photo, unit) in verdicts:
            used.update(places := [verdicts[_unit(photo, unit)]])
        row, fault = Grade(truth.image, status=MISSING), None
        if len(places) != 1 or is_shared:
            fault = "ambiguous" if places else "not_predicted"
        elif (row := rows[places[0]]).grade is None:
            reviewed = row.provisional_grade is not None or row.status == "review"
            fault = "sent_to_review" if reviewed else "predicted_without_grade"
        pairs.append(Pair(truth, cells, photo, row, "ungradable" if truth.grade is None else fault))
    return pairs, [row for place, row in enumerate(rows) if place not in used]


def _unit(each: Grade | Photo | Label, unit: str | None) -> Unit:
    return one_spelling(each.patient or ""), each.eye if unit == "eye" else None


def _for_each_image(own: Sequence[Row], rows: Sequence[Grade], scale: Scale) -> Iterator[Row]:
    images = defaultdict(list)
    listed = [Photo(Path("/", r.image), patient=r.patient, eye=r.eye) for r in rows]
    for row, photo in zip(rows, identify(listed, {}), strict=True):
        for key in {_unit(photo, "eye"), _unit(photo, "patient")} if photo.patient else ():
            images[key].append(row.image)
    for true_row in own:
        name = f"patient {true_row['patient']} {true_row['eye']}".strip()
        label = to_label(Row(true_row.where, true_row.cells | {"image": name}), scale)
        for image in images.get(_unit(label, "eye"), [name]):
            yield Row(true_row.where, true_row.cells | {"image": image})


def _distinct(rows: Sequence[Row], scale: Scale) -> list[tuple[Label, Row]]:
    """A row that is simply repeated counts once, and as chosen if either says so."""
    labelled = [(to_label(row, scale), row) for row in rows]
    chosen = {label.image for label, _ in labelled if label.chosen}
    once = {(label.image, label): (label, row) for label, row in labelled}
    return [(replace(label, chosen=label.image in chosen), row) for label, row in once.values()]


def _prediction(label: Label, row: Row, scale: Scale, needed: Sequence[str]) -> Grade:
    required = needed if label.grade is not None else ()
    score, probability, *provisional = (
        _number(row, role) if row[role] or role in required else None for role in _NUMBERS
    )
    has_grade, guess = (
        label.grade is not None,
        read_grade(row["provisional_grade"], scale, row.where),
    )
    return Grade(
        label.image,
        label.grade,
        score if has_grade else None,
        "ok" if has_grade else _status(row["status"].casefold(), guess),
        referable_probability=probability,
        refer=_flag(row["refer"]),
        reason=row["reason"].casefold() or None,
        patient=label.patient,
        eye=label.eye,
        seen_in_training=_flag(row["seen_in_training"]),
        oedema_score=_number(row, "oedema_score") if row["oedema_score"] else None,
        oedema_risk=whole_number(row["oedema_risk"]),
        provisional_grade=guess,
        provisional_score=provisional[0],
        provisional_probability=provisional[1],
    )


def _status(given: str, provisional_grade: int | None) -> str:
    return (
        given if given not in ("", "ok") else "failed" if provisional_grade is None else UNGRADABLE
    )


def _flag(cell: str) -> bool:
    return plain(cell) in ("true", "1", "yes")


def _number(row: Row, role: str) -> float:
    with suppress(ValueError):
        if isfinite(number := float(row[role].replace(",", "."))):
            return number
    raise LclError(f"{row.where}: the {role} '{row[role]}' is not a number.")

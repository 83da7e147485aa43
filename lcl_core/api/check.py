"""`lcl check`: recognises a data set and audits it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lcl_core import registry
from lcl_core.data.audit import (
    count_grades,
    count_kept_out,
    count_patients,
    find_repeats,
    find_shared,
    find_unclear_eyes,
)
from lcl_core.data.contact_sheet import CELL, ContactSheets
from lcl_core.data.groups import picture_groups
from lcl_core.data.identity import identified_marks
from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.lesions import count_lesions
from lcl_core.data.records import MarkSet, Photo, Problem
from lcl_core.data.store import Store
from lcl_core.files import StrPath
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Facts, Picture, Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.sources.marks import read_marks_beside
from lcl_core.sources.prepared import open_dataset
from lcl_core.sources.recognition import make_source
from lcl_core.support.outputs import claimed, require_outside


@dataclass(frozen=True)
class Audit:
    reader: str
    #: How many photographs are usable, and how many of them have each grade.
    images: int
    grades: dict[str, int]
    #: `images` and `grades` for each split that the data set gives.
    splits: dict[str, dict[str, Any]]
    #: As splits count them, with doubtful ones joined.
    patients: int
    #: How many photographs have their patient from a `table`, `dicom`, a `name` or a `folder`.
    patients_found_by: dict[str, int]
    #: How many photographs have no known patient.
    patients_unknown: int
    marked_images: int
    #: How many lesions of each class are marked.
    lesions: dict[str, int]
    #: How many `train`, `val` and `marked` photographs a run would leave out, to prevent leaks.
    kept_out: dict[str, int]
    problems: list[Problem]

    def dump(self) -> dict[str, Any]:
        return asdict(self)


def check(
    path: StrPath,
    labels: StrPath | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    scale: str | None = None,
    reader: str | None = None,
    lesions: StrPath | None = None,
    sheets: StrPath | None = None,
) -> Audit:
    """Reads every photograph. Writes nothing but the contact sheets, if `sheets` names a folder."""
    source = make_source(path, labels, columns, scale)
    name, dataset, store = open_dataset(source, reader)
    marks = (
        read_marks_beside(Source(Path(lesions)), source.path)
        if lesions
        else _own_marks(name, source)
    )
    with ExitStack() as stack:
        sheet = None
        if sheets:
            require_outside(Path(sheets), [source.path])
            stack.enter_context(claimed(Path(sheets), "sheets"))
            sheet = ContactSheets(Path(sheets))
        items, problems = _scan(dataset.photos, name, None if sheet else store, sheet)
        if sheet:
            sheet.flush()
    known = {photo.path for photo in dataset.photos}
    apart, bad_marked = _scan([m.photo for m in marks.photos if m.photo.path not in known], name)
    by_path = {item.photo.path: item for item in items + apart}
    marked = [(m, by_path[m.photo.path]) for m in marks.photos if m.photo.path in by_path]
    # A photograph that is graded too may have another split among the marks.
    as_marked = [replace(item, photo=each.photo) for each, item in marked]
    groups = picture_groups(items + as_marked)
    problems += [*find_repeats(items, groups[: len(items)]), *find_unclear_eyes(items)]
    problems += find_shared(items, as_marked, groups)
    patients = count_patients(items)
    by_split: dict[str, list[PreparedPhoto]] = {}
    for item in items:
        by_split.setdefault(item.photo.split or "unassigned", []).append(item)
    return Audit(
        reader=name,
        images=len(items),
        grades=count_grades(items),
        splits={s: {"images": len(v), "grades": count_grades(v)} for s, v in by_split.items()},
        patients=patients["patients"],
        patients_found_by=patients["found_by"],
        patients_unknown=patients["unknown"],
        marked_images=len(marked),
        lesions=count_lesions(marked),
        kept_out=count_kept_out(items, as_marked, groups),
        problems=dataset.problems
        + problems
        + [problem for problem in marks.problems if problem not in dataset.problems]
        + bad_marked,
    )


def _own_marks(reader: str, source: Source) -> MarkSet:
    marks = registry.create(DatasetReader, reader).read_marks(source)
    return identified_marks(marks or MarkSet([]))


def _scan(
    photos: Sequence[Photo],
    cohort: str,
    store: Store | None = None,
    sheet: ContactSheets | None = None,
) -> tuple[list[PreparedPhoto], list[Problem]]:
    if store:
        return usable(photos, list(store.outcomes()), cohort, store)
    outcomes: list[Facts | BadPhoto] = []
    paths = [photo.path for photo in photos]
    for path, picture in zip(
        paths, pictures(paths, Preprocessing(size=CELL), "Checking"), strict=True
    ):
        outcomes.append(picture.facts if isinstance(picture, Picture) else picture)
        if sheet:
            sheet.add(path.name, picture)
    return usable(photos, outcomes, cohort, None)

"""`lcl check`: recognises a data set and audits it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lcl_core import registry
from lcl_core.data.audit import count_grades, find_repeats, find_shared
from lcl_core.data.contact_sheet import CELL, ContactSheets
from lcl_core.data.groups import picture_groups
from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.records import MarkSet, Photo, Problem
from lcl_core.data.store import Store
from lcl_core.files import StrPath
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Facts, Picture, Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.interfaces.datasets import DatasetReader, Source
from lcl_core.sources.prepared import open_dataset
from lcl_core.sources.recognition import make_source, read_marks
from lcl_core.support.outputs import claimed, require_outside


@dataclass(frozen=True)
class Audit:
    reader: str
    #: How many photographs are usable, and how many of them have each grade.
    images: int
    grades: dict[str, int]
    #: `images` and `grades` for each split that the data set gives.
    splits: dict[str, dict[str, Any]]
    patients: int
    marked_images: int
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
    marks = read_marks(Source(Path(lesions)))[1] if lesions else _own_marks(name, source)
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
    marked, bad_marked = _scan([m.photo for m in marks.photos if m.photo.path not in known], name)
    groups = picture_groups(items + marked)
    problems += [*find_repeats(items, groups[: len(items)]), *find_shared(items, marked, groups)]
    by_split: dict[str, list[PreparedPhoto]] = {}
    for item in items:
        by_split.setdefault(item.photo.split or "unassigned", []).append(item)
    return Audit(
        reader=name,
        images=len(items),
        grades=count_grades(items),
        splits={s: {"images": len(v), "grades": count_grades(v)} for s, v in by_split.items()},
        patients=len({item.patient for item in items} - {None}),
        marked_images=len(marks.photos) - sum(p.kind != "doubtful_crop" for p in bad_marked),
        problems=dataset.problems
        + problems
        + [problem for problem in marks.problems if problem not in dataset.problems]
        + bad_marked,
    )


def _own_marks(reader: str, source: Source) -> MarkSet:
    return registry.create(DatasetReader, reader).read_marks(source) or MarkSet([])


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

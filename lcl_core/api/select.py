"""`lcl select`: lists the photographs that are most worth grading."""

from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from lcl_core.config.named_models import locate
from lcl_core.data.columns import SetTables
from lcl_core.data.file_kinds import require_format
from lcl_core.data.identity import as_stated
from lcl_core.data.records import Photo
from lcl_core.data.selection import (
    CHOOSER,
    ENOUGH,
    is_mark,
    one_of_each,
    patients_of,
    spread_over,
    survey,
)
from lcl_core.errors import LclError
from lcl_core.files import StrPath, write_csv
from lcl_core.inference.engine import Engine
from lcl_core.inference.graded_set import grade_set, name_within
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.sources.prepared import open_dataset
from lcl_core.sources.recognition import make_source
from lcl_core.support.progress import log
from lcl_core.support.result_files import ResultFile
from lcl_core.support.seeds import generator

_HEADER = ["image", "grade", "chosen_by"]
_STATED = ("patient", "eye", "split")


def select(
    model: StrPath,
    path: StrPath,
    n: int = 40,
    out: StrPath | None = None,
    *,
    labels: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    scale: str | None = None,
    reader: str | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
) -> list[str]:
    """The names of `n` photographs in the folder `path`. `out` gets them as a table to fill in.

    The patients that `labels` grades or lists as chosen are passed over, and kept in the table.
    """
    if n < 1:
        raise LclError(f"-n {n}: choose at least one photograph.")
    table = _table_file(Path(out)) if out else None
    engine = Engine(device, precision)
    grader = GraderModel.open(locate(model), engine.runs_graphs)
    source = make_source(path, labels, columns, scale)
    cohort, dataset, _ = open_dataset(source, reader)
    photos, people = dataset.photos, patients_of(dataset.photos)
    # A chosen row with no grade could not be judged, and is not worth asking for again.
    tables = SetTables(source.path, source.labels, source.columns, photos)
    cells = tables.column(source.columns.get("chosen", _HEADER[-1])) if labels else {}
    marks = [is_mark(cells.get(photo.path, "")) for photo in photos]
    asked = np.array([bool(labels) and photo.grade is not None for photo in photos]) | marks
    barred = asked | np.array([photo.split in ("val", "test") for photo in photos])
    free = [*compress(photos, ~np.isin(people, people[barred]))]
    _require(n, len(free), path, "are not of a patient who is graded or held out")
    free = [*compress(free, survey(free, max(ENOUGH, 5 * n), seed))]
    found, rng = (
        grade_set(grader, engine, True, free, source.path, cohort),
        generator(seed, "select"),
    )
    usable = np.array([row.status == "ok" for row in found.rows]) & ~found.trained
    rows = one_of_each(usable, found.people, found.pictures, n, rng)
    _require(n, len(rows), path, "can be judged, are no copies, and did not train the model")
    log.info("Choosing %d among %d of the %d photographs.", n, len(rows), len(photos))
    scores = np.array([found.rows[row].score for row in rows])
    # By name, and with no score, so that the table tells whoever grades it nothing.
    picked = [free[row] for row in np.sort(rows[spread_over(scores, grader.decision.cuts, n, rng)])]
    if table:
        earlier = [
            (p, p.grade, mark) for p, mark in compress(zip(photos, marks, strict=True), asked)
        ]
        if labels:
            # Their patients and splits would be lost with the old table.
            others = (p for p in compress(photos, ~asked) if p not in picked and any(_stated(p)))
            earlier += [(photo, None, False) for photo in others]
        with table.writing():
            _write(table.path, source.path, [(photo, None, True) for photo in picked] + earlier)
    return [name_within(photo.path, source.path) for photo in picked]


def _table_file(path: Path) -> ResultFile:
    """One that has been filled in is never replaced."""
    require_format(path, ".csv")
    table = ResultFile(path, ",".join(_HEADER).encode(), lambda _: False)
    table.require_unchanged()
    return table


def _require(wanted: int, count: int, path: StrPath, what: str) -> None:
    if count < wanted:
        raise LclError(f"{path}: only {count:,} photographs {what}. Ask for fewer than {wanted:,}.")


def _stated(photo: Photo) -> list[str | None]:
    return [getattr(as_stated(photo), name) for name in _STATED]


def _write(path: Path, root: Path, rows: Sequence[tuple[Photo, int | None, bool]]) -> None:
    stated = [_stated(photo) for photo, _, _ in rows]
    used = [any(column) for column in zip(*stated, strict=True)]
    cells = (
        [name_within(photo.path, root), grade, CHOOSER if chosen else "", *compress(own, used)]
        for (photo, grade, chosen), own in zip(rows, stated, strict=True)
    )
    write_csv(path, [*_HEADER, *compress(_STATED, used)], cells)

"""The folder that `lcl evaluate` writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core.data.records import Photo
from lcl_core.files import write_csv, write_text
from lcl_core.imaging.picture import Picture, Preprocessing, try_picture
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.metrics.cases import Case
from lcl_core.metrics.curves import roc_points
from lcl_core.support.formats import write_stamped
from lcl_core.support.result_files import ResultFile

PURPOSE, REPORT = "evaluation", "report.html"
_OF_ROW = ("image", "grade", "score", "status", "refer", "provisional_grade", "patient", "eye")
#: They come last, since the table is known by the start of its header.
_OF_REFERRAL = ("reason", "oedema_score", "oedema_risk")
_ERRORS, _PICTURE = 8, Preprocessing(size=384)


def predictions_file(out: Path) -> ResultFile:
    return ResultFile(out / "predictions.csv", ",".join(_OF_ROW).encode())


def write_evaluation(
    out: Path,
    grader: GraderModel,
    metrics: dict[str, Any],
    cases: Mapping[Photo, Case],
    left_out: Mapping[Photo, str],
) -> None:
    """`left_out` has each photograph's reason, or no text."""
    from lcl_core.report.evaluation import draw_evaluation

    scale, roc = grader.decision.scale, None
    scored = [
        (number, photo, case, case.row.grade - case.truth)
        for number, (photo, case) in enumerate(cases.items(), start=1)
        if case.row.grade is not None and not left_out[photo]
    ]
    if scale.referable_from is not None:
        positive = np.array([case.truth >= scale.referable_from for _, _, case, _ in scored])
        if len({*positive}) == 2:
            roc = roc_points(positive, np.array([case.row.score for _, _, case, _ in scored]))
    # Of equal errors, the missed disease comes first.
    worst = sorted(scored, key=lambda each: (-abs(each[3]), each[3]))[:_ERRORS]
    mistakes = [
        (number, picture.pixels, case.truth, case.truth + error)
        for number, photo, case, error in worst
        if error and isinstance(picture := try_picture(photo.path, _PICTURE), Picture)
    ]
    page, table = draw_evaluation(metrics, scale, grader.identity, roc, mistakes), []
    for photo, case in cases.items():
        own, why = ([getattr(case.row, n) for n in names] for names in (_OF_ROW, _OF_REFERRAL))
        cells = [*own, case.truth, photo.split, case.person, left_out[photo], *why]
        table.append([round(each, 4) if isinstance(each, float) else each for each in cells])
    header = [*_OF_ROW, "true_grade", "split", "group", "left_out", *_OF_REFERRAL]
    with (file := predictions_file(out)).writing():
        write_csv(file.path, header, table)
    write_text(out / REPORT, page)
    write_stamped(out / "metrics.json", "metrics", metrics | {"model": grader.identity})

"""The report of `lcl evaluate`. Like a run's, it names no file and no patient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.scale import Scale
from lcl_core.metrics.curves import Curve
from lcl_core.metrics.oedema import oedema_line
from lcl_core.metrics.omissions import omissions
from lcl_core.report.page import embedded, render
from lcl_core.report.plots import as_image, lines

#: Its row in `predictions.csv`, from 1; its pixels; its true grade and the predicted one.
Mistake = tuple[int, NDArray[np.uint8], int, int]


def draw_evaluation(
    metrics: dict[str, Any],
    scale: Scale,
    model: str,
    roc: Curve | None,
    mistakes: Sequence[Mistake],
) -> str:
    errors = [
        {"name": f"Row {n} of predictions.csv", "image": embedded(pixels), "truth": t, "grade": g}
        for n, pixels, t, g in mistakes
    ]
    curve = roc and as_image(lines({"": roc}, "1 - specificity", "Sensitivity", unit=True))
    values = {"scale": scale.dump(), "model": model, "roc": curve, "errors": errors}
    oedema = oedema_line(metrics["oedema"]) if "oedema" in metrics else None
    return render(
        "evaluation", metrics=metrics, omissions=omissions(metrics), oedema=oedema, **values
    )

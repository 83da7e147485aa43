"""The plots of a run's report."""

from typing import Any

import numpy as np

from lcl_core.metrics.curves import Curve
from lcl_core.pipeline.exhibits import Exhibits
from lcl_core.report.plots import as_image, embedding_map, lines


def plots(exhibits: Exhibits, metrics: dict[str, Any], scale: dict[str, Any]) -> dict[str, Any]:
    drawn: dict[str, bytes] = {}
    if classes := metrics.get("detector", {}).get("classes"):
        recall = np.linspace(0, 1, 101)
        curves = {
            n: Curve(recall, c["precision_by_recall"]) for n, c in classes.items() if c["boxes"]
        }
        drawn["precision"] = lines(curves, "Recall", "Precision at IoU 0.5", unit=True)
    if exhibits.roc:
        drawn["roc"] = lines(exhibits.roc, "1 - specificity", "Sensitivity", unit=True)
    if curves := exhibits.label_curves:
        drawn["labels"] = lines(curves, "Labelled photographs", "Test kappa", log_x=True)
    if placed := exhibits.embedding:
        names = dict(enumerate(scale["names"], start=scale["first"]))
        drawn["embedding"] = embedding_map(placed["points"], placed["grades"], names)
    losses = [
        (title, as_image(lines({"": curve}, "Step", "Loss")))
        for title, curve in exhibits.losses.items()
    ]
    return {name: as_image(svg) for name, svg in drawn.items()} | {"losses": losses}

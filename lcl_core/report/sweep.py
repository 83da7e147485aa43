"""A sweep's `report.html` and `plot.svg`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lcl_core.config.schema import Config
from lcl_core.files import write_text
from lcl_core.metrics.curves import Curve
from lcl_core.models.provenance import versions
from lcl_core.report.page import render
from lcl_core.report.plots import as_image, intervals, lines
from lcl_core.sweeps.section import COUNT_AXIS, Sweep
from lcl_core.sweeps.tables import Cell, Table, by_set


def write_sweep_report(
    out: Path,
    sweep: Sweep,
    cells: Sequence[Cell],
    tables: Sequence[Table],
    notes: Sequence[str],
    first: Config,
) -> None:
    svg = _plot(*by_set(sweep, cells)[0][1:])
    write_text(out / "plot.svg", svg.decode())
    values = {"tables": tables, "notes": notes, "plot": as_image(svg), "versions": versions()}
    write_text(out / "report.html", render("sweep", **values, sweep=sweep.dump(), seed=first.seed))


def _plot(sweep: Sweep, cells: Sequence[Cell]) -> bytes:
    names = [", ".join(cell.key) for cell in cells]
    if cells[0].figures is None:
        name = "lesions" if "lesions" in cells[0].counts else "ap50"
        counts = np.array([cell.counts.get(name) for cell in cells], float)
        return intervals(names, counts, np.transpose([counts * 0, counts]), name)
    metrics = [cell.figures or {} for cell in cells]
    kappas = np.array([each["kappa"] for each in metrics], float)
    ends = np.array([each["kappa_interval"] or (None, None) for each in metrics], float)
    if sweep.columns not in ("data.label_fraction", COUNT_AXIS):
        return intervals(names, kappas, ends, "Test kappa")
    across, rows = list(sweep.grid).index(sweep.columns), dict[str, list[int]]()
    for place, cell in enumerate(cells):
        rows.setdefault(", ".join(cell.key[:across] + cell.key[across + 1 :]), []).append(place)
    if sweep.columns == COUNT_AXIS:
        title, amounts = "Labels", np.array([round(cell.counts["labels"]) for cell in cells])
    else:
        title, amounts = "Labels (%)", np.array([100 * float(cell.key[across]) for cell in cells])
    series = {name: Curve(amounts[own], kappas[own], ends[own].T) for name, own in rows.items()}
    return lines(series, title, "Test kappa", log_x=True, size=(7, 4.5))

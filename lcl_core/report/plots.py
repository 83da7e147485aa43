"""Plots, as SVG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from lcl_core.metrics.curves import Curve
from lcl_core.report.page import data_uri
from lcl_core.report.palette import ON_PAPER

_SIZE = (4.4, 3.2)
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=ON_PAPER),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
    "legend.frameon": False,
    "svg.hashsalt": "lcl",
    # Class names are users' text, and a dollar sign in one is not mathematics.
    "text.parse_math": False,
}


@matplotlib.rc_context(_STYLE)
def lines(
    series: Mapping[str, Curve],
    x: str,
    y: str,
    log_x: bool = False,
    unit: bool = False,
    size: tuple[float, float] = _SIZE,
) -> bytes:
    axes = _axes(x, y, size)
    drawn = []
    for line in series.values():
        drawn += axes.plot(line.x, line.y, marker="o" if np.size(line.x) < 12 else None, ms=4)
        if line.band is not None:
            low, high = np.asarray(line.band, float)
            axes.fill_between(line.x, low, high, alpha=0.12, color=drawn[-1].get_color(), lw=0)
    if log_x:
        ticks = np.unique(np.concatenate([np.ravel(line.x) for line in series.values()]))
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
    if unit:
        axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    if any(series):
        axes.legend(drawn, list(series), fontsize=9)
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def intervals(names: Sequence[str], values: ArrayLike, ends: ArrayLike, x: str) -> bytes:
    axes = _axes(x, "", (6, 1 + 0.3 * len(names)))
    places = np.arange(len(names))[::-1]
    axes.hlines(places, *np.asarray(ends, float).T, color=ON_PAPER[0])
    axes.plot(values, places, "o")
    axes.set_yticks(places, names)
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def embedding_map(
    points: NDArray[np.float32], grades: NDArray[np.int_], names: Mapping[int, str]
) -> bytes:
    axes = _axes("First principal component", "Second principal component")
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.95, len(names)))
    dots = [
        axes.scatter(points[grades == g, 0], points[grades == g, 1], s=12, color=c)
        for g, c in zip(names, colours, strict=True)
    ]
    axes.set(xticks=[], yticks=[])
    axes.legend(
        dots,
        names.values(),
        fontsize=8,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        handletextpad=0,
    )
    return _svg(axes)


def as_image(svg: bytes) -> str:
    return data_uri(svg, "svg+xml")


def _axes(x: str, y: str, size: tuple[float, float] = _SIZE) -> Axes:
    return Figure(size, layout="constrained").add_subplot(xlabel=x, ylabel=y)


def _svg(axes: Axes) -> bytes:
    buffer, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()

"""A sweep's results as tables, and as Markdown and LaTeX."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lcl_core.metrics.wording import number, with_interval
from lcl_core.sweeps.section import MEAN, SET_AXIS, Sweep

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass(frozen=True)
class Cell:
    #: Its value on each axis of the grid.
    key: tuple[str, ...]
    runs: int
    #: Means over its runs: `labels`, `ap50`, `images`, `lesions`, where the runs have them.
    counts: dict[str, float]
    #: `kappa` and `kappa_interval`, or None if the sweep stops before the test.
    figures: dict[str, Any] | None = None
    #: The same for the paired difference from each arm of `sweep.against`.
    differences: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            safe = (re.sub(r"([\\|<>*`\[\]])", r"\\\1", " ".join(cell.split())) for cell in cells)
            return f"| {' | '.join(safe)} |\n"

        body = "".join(map(line, [self.header, ["---"] * len(self.header), *self.rows]))
        return f"{line([self.title])[2:-3]}\n\n{body}"

    def latex(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return " & ".join("".join(_LATEX.get(c, c) for c in cell) for cell in cells) + " \\\\\n"

        return (
            f"% {' '.join(self.title.split())}\n"
            f"\\begin{{tabular}}{{{'l' * len(self.header)}}}\n\\hline\n"
            f"{line(self.header)}\\hline\n"
            f"{''.join(map(line, self.rows))}\\hline\n\\end{{tabular}}\n"
        )


def by_set(sweep: Sweep, cells: Sequence[Cell]) -> list[tuple[str, Sweep, list[Cell]]]:
    """The mean over the sets and then each set, as sweeps without that axis, each with a title."""
    if not sweep.sets or sweep.columns == SET_AXIS:
        return [("", sweep, list(cells))]
    inner = sweep.model_copy(update={"grid": dict(list(sweep.grid.items())[:-1]), "sets": []})
    titles = {MEAN: "Mean over the sets. "} | {name: f"{name}. " for name in sweep.sets}
    return [
        (title, inner, own)
        for name, title in titles.items()
        if (own := [replace(cell, key=cell.key[:-1]) for cell in cells if cell.key[-1] == name])
    ]


def tables(sweep: Sweep, cells: Sequence[Cell]) -> list[Table]:
    return [
        replace(table, title=title + table.title)
        for title, inner, own in by_set(sweep, cells)
        for table in _tables(inner, own)
    ]


def _tables(sweep: Sweep, cells: Sequence[Cell]) -> list[Table]:
    if cells[0].figures is None:
        names = list(dict.fromkeys(name for cell in cells for name in cell.counts))
        rows = [[*cell.key, *(_count(cell, name) for name in names)] for cell in cells]
        return [Table("Detections", [*sweep.grid, *names], rows)]
    kappas = _pivot(
        "Test kappa (95% interval)", sweep, cells, lambda c: with_interval(c.figures or {})
    )
    result = [kappas]
    for arm in sweep.against:
        if others := [cell for cell in cells if arm in cell.differences]:

            def difference(cell: Cell, arm: str = arm) -> str:
                return with_interval(cell.differences[arm], signed=True)

            result.append(_pivot(f"Paired difference from {arm}", sweep, others, difference))
    return result


def _pivot(title: str, sweep: Sweep, cells: Sequence[Cell], text: Callable[[Cell], str]) -> Table:
    axes = list(sweep.grid)
    if sweep.columns is None:
        rows = [[*cell.key, _count(cell, "labels"), text(cell)] for cell in cells]
        return Table(title, [*axes, "labels", "kappa"], rows)
    across = axes.index(sweep.columns)
    headers: dict[str, str] = {}
    by_row: dict[tuple[str, ...], dict[str, str]] = {}
    for cell in cells:
        column = cell.key[across]
        count = _count(cell, "labels")
        is_count = column == count.replace(",", "")
        headers.setdefault(column, f"{count} labels" if is_count else f"{column} ({count} labels)")
        by_row.setdefault(cell.key[:across] + cell.key[across + 1 :], {})[column] = text(cell)
    rows = [[*key, *(row.get(column, "") for column in headers)] for key, row in by_row.items()]
    return Table(f"{title}, by {axes.pop(across)}", [*axes, *headers.values()], rows)


def _count(cell: Cell, name: str) -> str:
    if name not in cell.counts:
        return ""
    return number(cell.counts[name]) if name == "ap50" else f"{cell.counts[name]:,.0f}"


def flat_rows(sweep: Sweep, cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """One row for each cell, for the CSV file."""
    rows = []
    for cell in cells:
        row: dict[str, Any] = dict(zip(sweep.grid, cell.key, strict=True))
        row |= {"runs": cell.runs} | cell.counts
        metrics = {"kappa": cell.figures} | {f"minus {a}": d for a, d in cell.differences.items()}
        for name, each in metrics.items():
            if each:
                low, high = each["kappa_interval"] or (None, None)
                row |= {name: each["kappa"], f"{name} low": low, f"{name} high": high}
        rows.append(row)
    return rows

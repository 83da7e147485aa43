"""Expands the `sweep` section of a config into runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from pydantic import PositiveInt

from lcl_core.config.loading import Tree, load_tree, overridden, presets
from lcl_core.config.schema import Config
from lcl_core.errors import LclError, suggest
from lcl_core.options import Options

MOST_RUNS = 10_000
FOLD_AXIS = "data.fold"

#: Values of the config key that names the axis; a count from 0; or named groups of settings.
Axis = list[Any] | PositiveInt | dict[str, dict[str, Any]]


class Sweep(Options):
    #: Each combination is a cell of the table.
    grid: dict[str, Axis] = {}
    #: Each cell is run with every combination of these, and averaged. Folds are pooled.
    repeat: dict[str, Axis] = {}
    #: An axis of the grid to lay out across the table.
    columns: str | None = None
    #: Values of the grid's first axis that the others are compared with.
    against: list[str] = []
    until: str = "evaluate"


@dataclass(frozen=True)
class Arm:
    cell: tuple[str, ...]
    repeat: tuple[str, ...]
    config: Config


def load_sweep(name: str, overrides: Mapping[str, Any]) -> tuple[Sweep, list[Arm]]:
    """Every run's config is validated here, before the first one starts."""
    tree, axes, plain = load_tree(name, presets()), {}, {}
    for key, value in overrides.items():
        # An axis is named by a dotted key, which must not be split into sections.
        if key.startswith(("sweep.grid.", "sweep.repeat.")):
            axes[key] = value
        else:
            plain[key] = value
    tree = overridden(tree, plain)
    section = Sweep.parse(tree.pop("sweep", None) or {}, f"{name}: sweep").dump()
    for key, value in axes.items():
        _, part, axis = key.split(".", 2)
        section[part] = {k: v for k, v in (section[part] | {axis: value}).items() if v is not None}
    sweep = Sweep.parse(section, f"{name}: sweep")
    _check(sweep, name)
    return sweep, list(_arms(sweep, tree, name))


def choices(name: str, axis: Axis) -> dict[str, dict[str, Any]]:
    """Each value's label, and the settings that it makes."""
    if isinstance(axis, dict):
        return axis
    values = range(axis) if isinstance(axis, int) else axis
    return {str(value): {name: value} for value in values}


def _check(sweep: Sweep, name: str) -> None:
    axes = [*sweep.grid.values(), *sweep.repeat.values()]
    count = prod(axis if isinstance(axis, int) else len(axis) for axis in axes)
    if not axes or not count:
        raise LclError(
            f"{name}: has nothing to sweep. Add a sweep section, or an axis such as "
            "--set 'sweep.grid.pretrain.lr=[0.001, 0.01]'."
        )
    if count > MOST_RUNS:
        raise LclError(f"{name}: has {count:,} runs, more than the limit of {MOST_RUNS:,}.")
    if sweep.columns and sweep.columns not in sweep.grid:
        raise LclError(
            f"{name}: sweep.columns is not in the grid. {suggest(sweep.columns, sweep.grid)}"
        )
    first = choices(*next(iter(sweep.grid.items()))) if sweep.grid else {}
    for label in sweep.against:
        if label not in first:
            raise LclError(f"{name}: sweep.against has '{label}'. {suggest(label, first)}")


def _arms(sweep: Sweep, tree: Tree, name: str) -> Iterator[Arm]:
    grid, repeat = (
        [choices(*each).items() for each in part.items()] for part in (sweep.grid, sweep.repeat)
    )
    for cell in product(*grid):
        for again in product(*repeat):
            own = tree
            # The cell comes last, so that `pretrain: null` outlasts a repeated `pretrain.seed`.
            for _, settings in (*again, *cell):
                own = overridden(own, settings)
            labels = tuple(label for label, _ in cell)
            config = Config.parse(own, f"{name} ({', '.join(labels)})")
            yield Arm(labels, tuple(label for label, _ in again), config)

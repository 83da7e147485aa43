"""The `sweep` section of a config."""

from collections.abc import Mapping
from typing import Any

from pydantic import PositiveInt

from lcl_core.errors import LclError, suggest
from lcl_core.options import Options

FOLD_AXIS, COUNT_AXIS = "data.fold", "data.label_count"
#: `sweep.sets` becomes the grid's last axis. The mean over them is shown as one more set.
SET_AXIS, MEAN = "set", "mean"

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
    #: Data sets, as paths or `data` sections, in a list or by name. Their kappas are also averaged.
    sets: list[Any] | dict[str, Any] = []
    #: Whether each run gets a folder of results. Without, a label draw only fits its head.
    run_folders: bool = True


def read_section(given: Any, edits: Mapping[str, Any], name: str) -> Sweep:
    """An edit names an axis, or one group of an axis of named groups. Null removes either."""
    removed: list[str] = []
    section = Sweep.parse(_without_nulls(given, removed), f"{name}: sweep").dump()
    for key, value in edits.items():
        _, part, axis = key.split(".", 2)
        within, what = section[part], "axis"
        for known, groups in section[part].items():
            if isinstance(groups, dict) and axis.startswith(f"{known}."):
                within, axis, what = groups, axis.removeprefix(f"{known}."), f"group in {known}"
                break
        if value is None and axis not in within:
            raise LclError(f"--set {key}: there is no such {what}. {suggest(axis, within)}")
        within[axis] = value
    section = _without_nulls(section, removed)
    section["against"] = [label for label in section["against"] if label not in removed]
    return _with_sets(Sweep.parse(section, f"{name}: sweep"), name)


def _without_nulls(section: Any, removed: list[str]) -> Any:
    """Drops the axes and groups that are null, and adds their names to `removed`."""

    def pruned(tree: Any, depth: int) -> Any:
        if not (depth and isinstance(tree, dict)):
            return tree
        removed.extend(str(key) for key, value in tree.items() if value is None)
        return {str(k): pruned(value, depth - 1) for k, value in tree.items() if value is not None}

    if not isinstance(section, dict):
        return section
    return section | {p: pruned(section[p], 2) for p in ("grid", "repeat") if p in section}


def _with_sets(sweep: Sweep, name: str) -> Sweep:
    sets = sweep.sets
    if not isinstance(sets, dict):
        sets = {f"set {number}": each for number, each in enumerate(sets, start=1)}
    if MEAN in sets or (sets and SET_AXIS in sweep.grid | sweep.repeat):
        raise LclError(f"{name}: sweep.sets needs the names '{SET_AXIS}' and '{MEAN}' for itself.")
    if not (axis := {label: {"data": each} for label, each in sets.items() if each is not None}):
        return sweep.model_copy(update={"sets": []})
    return sweep.model_copy(update={"grid": sweep.grid | {SET_AXIS: axis}, "sets": list(axis)})


def choices(name: str, axis: Axis) -> dict[str, dict[str, Any]]:
    """Each value's label, and the settings that it makes."""
    if isinstance(axis, dict):
        return axis
    values = range(axis) if isinstance(axis, int) else axis
    unset = "all" if name == COUNT_AXIS else "None"
    return {unset if value is None else str(value): {name: value} for value in values}

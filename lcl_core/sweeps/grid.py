"""Expands the `sweep` section of a config into runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from lcl_core.config.layers import Layers
from lcl_core.config.loading import load_layers, presets
from lcl_core.config.origins import AXIS, COMMAND
from lcl_core.config.schema import Config
from lcl_core.errors import LclError, suggest
from lcl_core.sweeps.section import Sweep, choices, read_section

MOST_RUNS = 10_000
#: The sections that no run reads, by the stage at which a sweep stops.
_UNREAD = {
    "detector": ("mining", "encoder", "pretrain", "evaluator", "grader"),
    "mine": ("encoder", "pretrain", "evaluator", "grader"),
    "pretrain": ("evaluator", "grader"),
}


@dataclass(frozen=True)
class Arm:
    cell: tuple[str, ...]
    repeat: tuple[str, ...]
    config: Config


def load_sweep(name: str, overrides: Mapping[str, Any]) -> tuple[Sweep, list[Arm]]:
    """Every run's config is validated here, before the first one starts."""
    axes, plain = {}, {}
    for key, value in overrides.items():
        # An axis is named by a dotted key, which must not be split into sections.
        if key.startswith(("sweep.grid.", "sweep.repeat.")):
            axes[key] = value
        else:
            plain[key] = value
    base = load_layers(name, presets()).commanded(plain)
    sweep = read_section(base.tree.pop("sweep", None) or {}, axes, name)
    _check(sweep, name)
    arms = list(_arms(sweep, base, name))
    _refuse_overwritten(sweep, base, arms, name)
    return sweep, arms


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
    for axis in sweep.grid.keys() & sweep.repeat.keys():
        raise LclError(f"{name}: {axis} is an axis of both grid and repeat. Keep one.")
    if sweep.columns and sweep.columns not in sweep.grid:
        raise LclError(
            f"{name}: sweep.columns is not in the grid. {suggest(sweep.columns, sweep.grid)}"
        )
    first = choices(*next(iter(sweep.grid.items()))) if sweep.grid else {}
    for label in sweep.against:
        if label not in first:
            raise LclError(f"{name}: sweep.against has '{label}'. {suggest(label, first)}")


def _arms(sweep: Sweep, base: Layers, name: str) -> Iterator[Arm]:
    grid, repeat = (
        [[(axis, *each) for each in choices(axis, values).items()] for axis, values in part.items()]
        for part in (sweep.grid, sweep.repeat)
    )
    for cell in product(*grid):
        for again in product(*repeat):
            own = base
            for axis, _, settings in sorted((*again, *cell), key=_precedence):
                own = own.overridden(settings, AXIS + axis)
            labels = tuple(label for _, label, _ in cell)
            config = Config.of(own.tree, own.origins, f"{name} ({', '.join(labels)})")
            yield Arm(labels, tuple(label for _, label, _ in again), config)


def _precedence(value: tuple[str, str, Mapping[str, Any]]) -> bool:
    """A value that switches a section off comes last, to outlast other axes' keys in it."""
    return any(each is None and "." not in key for key, each in value[2].items())


def _refuse_overwritten(sweep: Sweep, base: Layers, arms: Sequence[Arm], name: str) -> None:
    """Each key of the command line, and each axis, must count in at least one run."""
    kept = {(key, each.origin) for arm in arms for key, each in arm.config.origins.given.items()}
    mistakes = [
        f"--set {key}: the sweep replaces it in every run. To fix an axis at one value, remove "
        "the axis (--set sweep.grid.AXIS=null, or sweep.repeat.AXIS) or give it that value."
        for key, each in base.origins.given.items()
        if each.origin == COMMAND and (key, COMMAND) not in kept
    ]
    unread = _UNREAD.get(sweep.until, ())
    counting = {origin for key, origin in kept if key.partition(".")[0] not in unread}
    mistakes += [
        f"{name}: the axis {axis} changes nothing, as another axis replaces it or the sweep "
        f"stops before it counts (sweep.until is {sweep.until})."
        for axis, values in (sweep.grid | sweep.repeat).items()
        if any(choices(axis, values).values()) and AXIS + axis not in counting
    ]
    if mistakes:
        raise LclError("\n".join(mistakes))

"""A sweep's tables are made for sharing, so an axis of paths is labelled by number."""

from collections.abc import Sequence
from dataclasses import replace

from lcl_core.models.provenance import without_paths
from lcl_core.pipeline.keys import paths_in
from lcl_core.sweeps.grid import Arm
from lcl_core.sweeps.section import Axis, Sweep


def without_path_labels(sweep: Sweep, arms: Sequence[Arm]) -> tuple[Sweep, list[Arm]]:
    paths = paths_in([arm.config for arm in arms])
    labels = {
        name: {
            str(value): f"path {number}"
            for number, value in enumerate(axis if isinstance(axis, list) else (), start=1)
            if without_paths(value, paths) != value
        }
        for name, axis in (sweep.grid | sweep.repeat).items()
    }

    def shown(name: str, axis: Axis) -> Axis:
        if isinstance(axis, list):
            return [labels[name].get(str(value), value) for value in axis]
        hidden: Axis = without_paths(axis, paths)
        return hidden

    def relabelled(axes: dict[str, Axis], own: Sequence[str]) -> tuple[str, ...]:
        return tuple(labels[name].get(each, each) for name, each in zip(axes, own, strict=True))

    first = labels[next(iter(sweep.grid))] if sweep.grid else {}
    changes = {
        "grid": {name: shown(name, axis) for name, axis in sweep.grid.items()},
        "repeat": {name: shown(name, axis) for name, axis in sweep.repeat.items()},
        "against": [first.get(label, label) for label in sweep.against],
    }
    return sweep.model_copy(update=changes), [
        replace(a, cell=relabelled(sweep.grid, a.cell), repeat=relabelled(sweep.repeat, a.repeat))
        for a in arms
    ]

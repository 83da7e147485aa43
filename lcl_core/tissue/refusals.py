"""Refuses the settings of `lcl tissue fit` that can have no effect on its data."""

from collections.abc import Sequence
from pathlib import Path

from lcl_core.config.ignored import refuse_keys
from lcl_core.data.lesions import names_among, refuse_unknown_names
from lcl_core.data.listing import children
from lcl_core.data.scale import plain
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import find_marks
from lcl_core.support.yaml_files import read_yaml
from lcl_core.tissue.config import BACKGROUND, VESSEL, TissueConfig, tissue_presets


def refuse_without_effect(config: TissueConfig, paths: Sequence[Path]) -> None:
    """`paths` are the data set, and any that lends it classes."""
    found = {path: find_marks(Source(path)) for path in paths}
    sets = [each[1] for each in found.values() if each]
    if not sets:
        reason = "folders of patches are used as they are"
        refuse_keys(config, dict.fromkeys(["patches", "classes", "ignore"], reason))
    elif len(sets) == len(paths) and all(
        any(each.photo.split == "test" for each in marks.photos) for marks in sets
    ):
        refuse_keys(config, {"test_fraction": "the set has a test split of its own"})
    lists = {
        "ignore": config.ignore,
        **{f"classes.{name}": each for name, each in config.classes.items()},
        **{f"tasks.{name}": each for name, each in config.tasks.items()},
    }
    inherited = _names_in_presets()
    chosen = {
        key: [name for name in names if plain(name) not in inherited]
        for key, names in lists.items()
        if config.was_set(key)
    }
    folders = [f.name for path in paths if not found[path] for f in children(path) if f.is_dir()]
    known = names_among(
        [each for marks in sets for each in marks.photos],
        [name for names in chosen.values() for name in names],
        [*folders, *([*config.classes, VESSEL, BACKGROUND] if sets else [])],
    )
    refuse_unknown_names(chosen, known)


def _names_in_presets() -> set[str]:
    """They cover many sets' spellings, so they are no mistake."""
    names: list[str] = []
    for tree in map(read_yaml, tissue_presets().values()):
        lists = [*tree.get("classes", {}).values(), *tree.get("tasks", {}).values()]
        names += [name for each in (tree.get("ignore", []), *lists) for name in each]
    return {*map(plain, names)}

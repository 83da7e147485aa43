"""Refuses a name in `lesions.ignore` that no lesion has, before any work."""

from collections.abc import Sequence

from lcl_core.config.loading import presets
from lcl_core.config.schema import Config
from lcl_core.data.lesions import names_among, refuse_unknown_names
from lcl_core.data.records import MarkSet
from lcl_core.data.scale import plain
from lcl_core.inference.detector import StoredDetector
from lcl_core.support.yaml_files import read_yaml


def lesion_names(config: Config, marks: MarkSet | None) -> set[str]:
    """Those of the run's detector and marks, as far as it takes to find the user's among them."""
    if not (wanted := _chosen(config)):
        return set()
    path = config.given_detector
    names = {*StoredDetector.open(path).state.classes} if path else set()
    return names_among(marks.photos if marks else [], wanted, names)


def refuse_unknown_lesions(runs: Sequence[tuple[Config, set[str] | None]]) -> None:
    """Each run has its `lesion_names`, or None if it has no detector. Any run's name will do."""
    found = [(config, names) for config, names in runs if names is not None]
    known = {name for _, names in found for name in names}
    refuse_unknown_names({"lesions.ignore": [n for c, _ in found for n in _chosen(c)]}, known)


def _chosen(config: Config) -> list[str]:
    """A preset's list covers many sets' spellings, so its names are no mistake."""
    if not config.was_set("lesions.ignore"):
        return []
    given = {plain(name): name for name in config.lesions.ignore}
    sections = (read_yaml(path).get("lesions") or {} for path in presets().values())
    lists = ({*map(plain, each.get("ignore") or ())} for each in sections)
    inherited = {name for some in lists if some <= given.keys() for name in some}
    return [name for key, name in given.items() if key not in inherited]

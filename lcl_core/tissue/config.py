"""Settings of `lcl tissue`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeFloat

from lcl_core.config.choices import TissueModelChoice
from lcl_core.config.ignored import refuse_keys
from lcl_core.config.loading import load_layers
from lcl_core.config.origins import Traced
from lcl_core.data.scale import plain
from lcl_core.options import Options, Share
from lcl_core.support.yaml_files import BUILT_IN

VESSEL, BACKGROUND = "vessel", "background"
#: Whose patients files in any general format show: the same as those of a run on a plain folder.
UNNAMED_COHORT = "folder"


class Drawing(Options):
    """How patches are drawn from marked photographs."""

    #: The field of view's side, in pixels.
    size: int = Field(720, ge=64, le=4096)
    patch_size: int = Field(33, ge=5, le=129)
    per_class: int = Field(150, ge=4, le=100_000)
    #: Smaller lesions give no patch.
    least_area: NonNegativeFloat = 10


class TissueConfig(Traced):
    model: TissueModelChoice
    patches: Drawing = Drawing()
    #: Tissue classes that gather several lesions. Any other lesion is a class of its own.
    classes: dict[str, list[str]] = {}
    ignore: list[str] = []
    #: For each two-class task, the classes that count as positive.
    tasks: dict[str, list[str]] = {}
    #: Of a data set that has no test split, this share is kept from `fit`.
    test_fraction: Share = 0.2
    seed: int = 0

    def class_of(self, lesion: str) -> str | None:
        if plain(lesion) in map(plain, self.ignore):
            return None
        gathered = (
            c for c, lesions in self.classes.items() if plain(lesion) in map(plain, lesions)
        )
        return next(gathered, lesion)


def load_tissue_config(name: str, overrides: Mapping[str, Any] | None = None) -> TissueConfig:
    layers = load_layers(name, tissue_presets()).commanded(overrides or {})
    config = TissueConfig.of(layers.tree, layers.origins, name)
    refuse_keys(config, {})
    return config


def tissue_presets() -> dict[str, Path]:
    return {path.stem: path for path in (BUILT_IN / "tissue").glob("*.yaml")}

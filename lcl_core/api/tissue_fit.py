"""`lcl tissue fit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lcl_core.errors import LclError
from lcl_core.files import StrPath, file_digest, write_text
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.tissue_models import TissueModel
from lcl_core.models.card import CARD, model_card
from lcl_core.models.folder import DESCRIPTION, SEEN, WEIGHTS, open_model, save_model
from lcl_core.models.provenance import provenance
from lcl_core.pipeline.ancestry import ancestry
from lcl_core.pipeline.keys import describe
from lcl_core.pipeline.sharing import shareable_options
from lcl_core.support.defaults import default_preset
from lcl_core.support.outputs import claimed, replacing_files, require_outside, set_aside
from lcl_core.support.progress import log
from lcl_core.tissue.classifier import TissueClassifier, fit_patches, fitting_job
from lcl_core.tissue.config import TissueConfig, load_tissue_config
from lcl_core.tissue.refusals import refuse_without_effect
from lcl_core.tissue.sources import load_patches
from lcl_core.training.host import own_randomness
from lcl_core.training.runtime import Runtime


def fit_tissue(
    data: StrPath,
    out: StrPath,
    config: StrPath | None = None,
    *,
    extra: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TissueClassifier:
    """Learns from the training part of `data`. `extra` lends the classes that `data` lacks."""
    loaded, out = load_tissue_config(str(config or default_preset("tissue")), settings), Path(out)
    paths = [Path(each) for each in (data, extra) if each]
    require_outside(out, paths)
    refuse_without_effect(loaded, paths)
    with claimed(out, "tissue"), own_randomness():
        patches = load_patches(Path(data), loaded)
        own = set(patches.counts)
        if extra:
            patches += load_patches(Path(extra), loaded, wanted=lambda name: name not in own)
            if own == patches.counts.keys():
                raise LclError(f"{extra}: has no class that {data} lacks. Leave out --extra.")
        for note in patches.notes:
            log.warning("%s", note)
        drawing = loaded.patches.model_copy(update={"patch_size": patches.pixels.shape[1]})
        loaded = loaded.model_copy(update={"patches": drawing})
        plugin: TissueModel = loaded.model.create()
        classes, weights = fit_patches(plugin, patches, fitting_job(loaded, out))
        options = shareable_options(plugin, lambda each: each.restore(weights, Runtime()))
        description = {
            "config": loaded.dump() | {"model": {"name": loaded.model.name} | options},
            "classes": classes,
            "borrowed": sorted(set(classes) - own),
            "preprocessing": Preprocessing(size=drawing.size).dump(),
            "made": provenance(
                {"patches": patches.counts, "model": describe(loaded.model)},
                len(set(patches.photographs)),
            ),
        }
        seen = patches.seen | ancestry(loaded.model)
        with replacing_files(out, last=[DESCRIPTION]) as new:
            folder = save_model(new, "tissue", description, weights, seen)
            write_text(new / CARD, model_card(folder, {}))
            if (out / WEIGHTS).exists() and file_digest(out / WEIGHTS) != folder["sha256"][WEIGHTS]:
                set_aside(out, [DESCRIPTION, WEIGHTS, SEEN, CARD])
        return load_tissue(out)


def load_tissue(path: StrPath) -> TissueClassifier:
    folder = open_model(Path(path), "tissue")
    config = TissueConfig.parse(folder["config"], str(path))
    plugin: TissueModel = config.model.create()
    with own_randomness():
        plugin.restore(folder.weights(), Runtime())
    return TissueClassifier(plugin, folder["classes"], config)

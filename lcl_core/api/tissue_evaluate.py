"""`lcl tissue evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lcl_core.api.tissue_fit import load_tissue
from lcl_core.errors import LclError
from lcl_core.files import StrPath
from lcl_core.models.folder import open_model
from lcl_core.support.formats import write_stamped
from lcl_core.support.outputs import claimed, replacing_files, require_outside
from lcl_core.tissue.evaluation import run_trial
from lcl_core.tissue.patches import PatchSet
from lcl_core.tissue.sources import load_patches
from lcl_core.training.host import own_randomness


def evaluate_tissue(
    model: StrPath,
    data: StrPath,
    out: StrPath,
    *,
    extra: StrPath | None = None,
    cross: Sequence[StrPath] = (),
) -> dict[str, Any]:
    """Tests on the photographs of `data`, and of each set in `cross`, that did not train the model.

    `extra` is as in `fit_tissue`. The classes that it lends are left out of the `cross` sets.
    """
    from lcl_core.report.tissue import write_tissue_report

    folder, classifier, out = open_model(Path(model), "tissue"), load_tissue(model), Path(out)
    require_outside(out, [Path(each) for each in (data, extra, *cross) if each])
    borrowed = set(folder["borrowed"])
    if extra and not borrowed:
        raise LclError(f"{model}: borrowed no class, so --extra has no effect. Leave it out.")

    def unseen(path: StrPath, classes: set[str]) -> PatchSet:
        patches = load_patches(Path(path), classifier.config, folder.seen(), classes.__contains__)
        if not len(patches.pixels):
            raise LclError(
                f"{path}: has no patches of {sorted(classes)} that the model has not seen."
            )
        if (side := patches.pixels.shape[1]) != classifier.config.patches.patch_size:
            raise LclError(f"{path}: its patches are {side} pixels wide, unlike the model's.")
        return patches

    with claimed(out, "tissue-evaluation"), own_randomness():
        own = set(classifier.classes) - borrowed
        sets = {"same-set": unseen(data, own)}
        if extra:
            sets["same-set"] += unseen(extra, borrowed)
        for number, path in enumerate(cross, start=1):
            sets[f"cross-set {number}"] = unseen(path, own)
        trials = {name: run_trial(classifier, patches) for name, patches in sets.items()}
        distances = classifier.plugin.distances()
        metrics = {
            "classes": classifier.classes,
            "sets": {name: trial.metrics for name, trial in trials.items()},
            "mahalanobis": None if distances is None else distances.tolist(),
        }
        with replacing_files(out) as new:
            write_stamped(new / "metrics.json", "metrics", metrics)
            write_tissue_report(new / "report.html", classifier, trials, metrics)
    return metrics

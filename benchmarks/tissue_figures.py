"""The table of docs/tissue.md: python -m benchmarks.tissue_figures IDRID DIARETDB1"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.decomposition import FactorAnalysis

from benchmarks.harness import row
from lcl_cli.main import tune_process
from lcl_core.interfaces.tissue_models import TissueModel
from lcl_core.metrics.wording import number
from lcl_core.tissue.classifier import TissueClassifier, fit_patches, fitting_job
from lcl_core.tissue.config import load_tissue_config
from lcl_core.tissue.evaluation import run_trial
from lcl_core.tissue.sources import load_patches
from lcl_plugins.tissue_models.lfm import LatentFactorClassifier
from lcl_plugins.tissue_models.lfm.preparation import symmetries
from lcl_plugins.tissue_models.lfm.svm import cubic_svm

BORROWED = "neovascularisation"


class Factors(TissueModel):
    """scikit-learn's FactorAnalysis for each class and channel, with all else as in `tuned`."""

    tuned = LatentFactorClassifier()

    def fit(self, patches, labels, photographs, job):
        by_class = (
            self.tuned._rows(symmetries(patches[labels == each])) for each in np.unique(labels)
        )
        self.models = [
            [FactorAnalysis(20, tol=10).fit(rows[:, c]) for c in range(3)] for rows in by_class
        ]
        for model in (model for channels in self.models for model in channels):
            model.noise_variance_ += self.tuned.noise_floor
        self.svm = self.classifier().fit(self.features(patches), labels)

    def restore(self, weights, runtime):
        """`fit` has left the models in place."""

    def features(self, patches, classes=None):
        rows, chosen = (
            self.tuned._rows(patches),
            [self.models[n] for n in classes or range(len(self.models))],
        )
        scores = np.array(
            [[m.score_samples(rows[:, c]) for c, m in enumerate(each)] for each in chosen]
        )
        return (scores - scores.mean(axis=0)).reshape(-1, len(patches)).T

    def classifier(self):
        return cubic_svm(True, self.tuned.penalty)

    def probabilities(self, patches, quick=False):
        return softmax(self.svm.decision_function(self.features(patches)), axis=1)


def main(idrid, diaretdb1):
    config = load_tissue_config("tuned")

    def both(seen):
        return load_patches(idrid, config, seen) + load_patches(
            diaretdb1, config, seen, BORROWED.__eq__
        )

    training = both(None)
    same, cross = (
        both(training.seen),
        load_patches(diaretdb1, config, training.seen, BORROWED.__ne__),
    )
    print(f"Training {training.counts}\nIDRiD test {same.counts}\nDiaretDB1 {cross.counts}\n")
    columns = [(0, "abnormal"), (0, "lesion"), (1, "abnormal"), (0, BORROWED)]
    row("Model", *(f"{task}, {('IDRiD', 'DiaretDB1')[place]}" for place, task in columns))
    models = {
        name: load_tissue_config(name).model.create() for name in ("tuned", "paper", "encoder")
    }
    for name, plugin in (models | {"FactorAnalysis": Factors()}).items():
        job = fitting_job(config, Path())
        classes, weights = fit_patches(plugin, training, job)
        plugin.restore(weights, job.runtime)
        classifiers = {name: TissueClassifier(plugin, classes, config)}
        if name == "tuned":
            fewer = load_tissue_config(name).model.create()
            fewer.options = fewer.options.model_copy(update={"draws": fewer.options.map_draws})
            fewer.restore(weights, job.runtime)
            classifiers["tuned, with a map's draws"] = TissueClassifier(fewer, classes, config)
        for title, classifier in classifiers.items():
            tasks = [run_trial(classifier, patches).metrics["tasks"] for patches in (same, cross)]
            cells = [tasks[place][task] for place, task in columns]
            row(title, *(f"{number(each['auc'])} ({number(each['auc_frozen'])})" for each in cells))
    row("mean colour", *(number(each["auc_mean_colour"]) for each in cells))


if __name__ == "__main__":
    tune_process()
    main(*map(Path, sys.argv[1:]))

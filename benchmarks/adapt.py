"""What few grades buy: python -m benchmarks.adapt DATA OUT [SET]... [--pool N]

DATA holds the folders odir, eyepacs, idrid and deepdrid. Each set goes once through the stages of
`lcl run adapt`, which OUT keeps. Each draw of labels then repeats only that run's fit.
"""

import argparse
import logging
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from lcl_cli.main import tune_process
from lcl_core.config.loading import load_config, parse_settings
from lcl_core.data.items import grades_of
from lcl_core.data.selection import one_of_each, patients_of, spread_over, survey
from lcl_core.data.splits import label_subset
from lcl_core.imaging.gradability import LEAST_QUALITY
from lcl_core.metrics.grading import kappa_of_sums, moments
from lcl_core.metrics.resampling import interval, resampled_by
from lcl_core.metrics.wording import number, with_interval
from lcl_core.pipeline.cache import StageCache
from lcl_core.pipeline.inputs import read_inputs
from lcl_core.pipeline.stages import run_stages
from lcl_core.support.seeds import generator
from lcl_core.training.runtime import Runtime

#: The split that is tested on. EyePACS has too few photographs for one, so each draw takes its
#: labels from half of the patients, and is tested on the others.
TESTED = {"odir": "test", "eyepacs": None, "idrid": "test", "deepdrid": "val"}
DRAWS, COUNTS, CHOSEN_COUNTS = 20, (20, 40, 160, "all"), (20, 40)


def with_pool(inputs, split, count):
    """Every graded patient of `split`, and of the others a seeded sample of `count` photographs."""
    dataset = inputs.main.dataset
    photos, people = dataset.photos, patients_of(dataset.photos)
    held = np.array([photo.split == split for photo in photos])
    kept = np.isin(people, people[held & [photo.grade is not None for photo in photos]])
    others = ~np.isin(people, people[held])
    kept[others] = survey([*compress(photos, others)], count)
    dataset = replace(dataset, photos=[*compress(photos, kept)])
    return replace(inputs, main=replace(inputs.main, dataset=dataset))


class Trial:
    def __init__(self, name, data, out, settings, pool=None):
        config = load_config("adapt", settings | {"data.path": data / name})
        self.runtime, inputs = Runtime(config.hardware), read_inputs(config, True, True)
        self.pool = pool if TESTED[name] else None
        if self.pool:
            inputs = with_pool(inputs, TESTED[name], self.pool)
        cache = StageCache(out / name / "stages", self.runtime)
        outcome = run_stages(config, inputs, "evaluate", cache, self.runtime)
        self.stage, self.cohort = outcome.evaluation.stage, outcome.context.cohort
        self.split, self.site, self.items = TESTED[name], self.stage.site, self.cohort.items
        # As published, since a run may make a test set of the validation split.
        paths = {photo.path for photo in inputs.main.dataset.photos if photo.split == self.split}
        self.in_split = np.array([item.photo.path in paths for item in self.items])
        self.graded = np.array([item.photo.grade is not None for item in self.items])
        self.truth = np.zeros(len(self.items), int)
        self.truth[self.graded] = grades_of(self.among(self.graded))
        self.judged = self.site.looks.of(self.items)[:, 0] >= LEAST_QUALITY
        self.scores = self.site.scores(self.site.decision, self.items)

    def among(self, mask):
        return [self.items[row] for row in np.flatnonzero(mask)]

    def held(self, draw):
        people = self.cohort.people
        if self.split:
            return np.isin(people, people[self.in_split])
        return np.isin(people, generator(draw, "half").permutation(np.unique(people))[::2])

    def about(self, name):
        """What a reader of its tables must know."""
        held = self.held(0)
        free, tested = self.graded & ~held, self.graded & held & self.cohort.testable
        where = f"the split `{self.split}`" if self.split else "half of the patients in each draw"
        lines = [
            f"{name}: tested on {where}, {tested.sum():,} graded photographs, with those that "
            f"would go to review. Labels are drawn from {free.sum():,} others, of which "
            f"{(free & ~self.cohort.testable).sum():,} or their patients trained the given grader."
        ]
        if self.pool:
            lines.append(f"Outside the test, about {self.pool:,} photographs were read (--pool).")
        if split := self.site.model.tuned_on.get(name):
            lines.append(f"The split `{split}` had set the given grader's cut points.")
        return " ".join(lines)

    def labels(self, rule, count, free, draw):
        rng, pool = generator(draw, rule), self.among(free)
        if count == "all" or count >= len(pool):
            return pool
        if rule == "stratified":
            return label_subset(pool, count / len(pool), draw)
        if rule == "random":
            return [pool[row] for row in rng.choice(len(pool), count, replace=False)]
        rows = one_of_each(free & self.judged, self.cohort.people, self.cohort.pictures, count, rng)
        rows = rows[spread_over(self.scores[rows], self.site.decision.cuts, count, rng)]
        return [self.items[row] for row in rows]

    def measure(self, rule=None, count=None, **grading):
        """Mean kappa over the draws and its resamples; and sensitivity and specificity."""
        sums, rates = [], []
        for draw in range(DRAWS):
            held, decision = self.held(draw), self.site.decision
            if rule:
                decision = (
                    replace(
                        self.stage,
                        labelled=self.labels(rule, count, self.graded & ~held, draw),
                        typical=~held & ~self.cohort.oversampled,
                        chosen=np.full(len(held), rule == "select"),
                        grader=self.stage.grader.model_copy(update=grading),
                    )
                    .fit(Path(), self.runtime)
                    .decision
                )
            scores = self.site.scores(decision, self.items)
            tested = held & self.graded & self.cohort.testable
            sums.append(moments(self.truth, decision.grades(scores)) * tested[:, None])
            sick = self.truth >= decision.scale.referable_from
            alone = self.site.scores(decision.blending(0), self.items)
            right = np.zeros(len(sick), bool)
            right[tested] = [*map(decision.refers, scores[tested], alone[tested])] == sick[tested]
            rates.append([right[tested & sick].mean(), right[tested & ~sick].mean()])
        sums = np.stack(sums, axis=1)
        resamples = kappa_of_sums(resampled_by(self.cohort.people, sums))
        # Draws are resampled too.
        drawn = generator(0, "draws").integers(DRAWS, size=resamples.shape)
        resamples = np.take_along_axis(resamples, drawn, axis=1).mean(axis=1)
        return np.r_[kappa_of_sums(sums.sum(axis=0)).mean(), resamples], np.mean(rates, axis=0)


def shown(kappas, signed=False):
    return with_interval({"kappa": kappas[0], "kappa_interval": interval(kappas[1:])}, signed)


def table(header, rows):
    for cells in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()


def report(name, trial):
    print(trial.about(name), end="\n\n")
    before, rates = trial.measure()
    rows = [["none", shown(before), "", "", *map(number, rates)]]
    for count in COUNTS:
        after, rates = trial.measure("stratified", count)
        alone = number(trial.measure("stratified", count, fuse_eyes=False)[0][0])
        rows.append([count, shown(after), shown(after - before, True), alone, *map(number, rates)])
    header = ["Kappa", "Gain", "Kappa, each eye alone", "Sensitivity", "Specificity"]
    table([f"{name}: labels", *header], rows)
    rows = []
    for count in CHOSEN_COUNTS:
        chosen, random = (trial.measure(rule, count)[0] for rule in ("select", "random"))
        rows.append([count, shown(chosen), shown(random), shown(chosen - random, True)])
    table([f"{name}: labels", "Chosen by select", "Random", "Difference"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("sets", nargs="*", default=[*TESTED])
    parser.add_argument("--set", action="append", default=[], help="as for lcl run")
    parser.add_argument(
        "--pool",
        type=int,
        metavar="N",
        help="where a split is tested on, read only a seeded sample of N other photographs",
    )
    given = parser.parse_intermixed_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lcl").setLevel(logging.INFO)
    tune_process()
    for name in given.sets:
        report(name, Trial(name, given.data, given.out, parse_settings(given.set), given.pool))

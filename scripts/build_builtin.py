"""Rebuilds the model `builtin`: python -m scripts.build_builtin DATA runs/builtin

DATA holds the folders idrid, deepdrid, odir and eyepacs. The first two train the weights. All four
set the cut points, and the last two the operating point, with their development patients alone.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

import lcl_core
from benchmarks.oedema import idrid_risks
from lcl_cli.main import tune_process
from lcl_core.data.records import Photo
from lcl_core.data.seen import Seen
from lcl_core.imaging.appearance import MEASURES, Familiar, describe
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.imaging.stream import pictures
from lcl_core.inference.oedema_fitting import fit_oedema
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.interfaces.datasets import Source
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.models.decision import Decision, Grading
from lcl_core.models.folder import open_model
from lcl_core.models.oedema import OedemaClasses
from lcl_core.sources.recognition import read_dataset

TRAINING = ("idrid", "deepdrid")
HOME = Path(__file__).parents[1] / "plugins" / "builtin"
#: The segmenter's rounds of training. The first has clean tiles and distrusts its own findings.
FIRST_ROUND = {
    "steps": 6000,
    "faults": False,
    "find_dirt": False,
    "peak_weight": 0,
    "diseased_share": 0.2,
    "sure": 3,
    "offset": 1.5,
}
SECOND_ROUND = {"steps": 3000, "lr": 1e-3, "marks_first": 0}
OEDEMA_CLASSES = OedemaClasses(exudate="hard_exudate", red=["haemorrhage", "microaneurysm"])
TARGET_SENSITIVITY = 0.84
#: The model held up on cameras that it never saw, so its reach is wider than a one-camera grader's.
REACH_FACTOR = 1.5
#: The segmenter sees tiles, so the outline of the field of view is nothing to it.
IRRELEVANT = ("width over height", "filling of the corners")


def development_sets(data: Path) -> dict[str, list[Photo]]:
    def graded(name: str) -> list[Photo]:
        return [p for p in read_dataset(Source(data / name))[1].photos if p.grade is not None]

    return {
        "idrid": [p for p in graded("idrid") if p.split == "train"][::2],
        "deepdrid": [p for p in graded("deepdrid") if p.split == "train"][::5],
        "odir": [p for p in graded("odir") if p.split == "train"],
        "eyepacs": [p for p in graded("eyepacs") if p.split == "train"],
    }


def best_cuts(scores: list[np.ndarray], grades: list[np.ndarray], cuts: list[float]) -> list[float]:
    """Moves one cut at a time to raise the sets' mean kappa, averaged over nearby cuts."""

    def kappa(tried: np.ndarray) -> float:
        return np.mean(
            [
                quadratic_kappa(truth, np.searchsorted(tried + blur, own, side="right"))
                for own, truth in zip(scores, grades, strict=True)
                for blur in np.linspace(-0.15, 0.15, 7)
            ]
        )

    best = np.array(cuts)
    for place in [*range(len(cuts))] * 4:
        moves = [best + step * np.eye(len(cuts))[place] for step in np.linspace(-0.5, 0.5, 21)]
        best = max((each for each in moves if (np.diff(each) > 0.2).all()), key=kappa)
    return best.round(3).tolist()


def familiar(photos: list[Photo], preprocessing: Preprocessing) -> Familiar:
    prepared = pictures([photo.path for photo in photos], preprocessing, "Describing")
    fitted = Familiar.fit([describe(each) for each in prepared if isinstance(each, Picture)])
    spread = np.array(fitted.spread) + np.diag([name in IRRELEVANT for name in MEASURES])
    reach = round(fitted.reach * REACH_FACTOR, 2)
    return Familiar(centres=fitted.centres, spread=spread.tolist(), reach=reach)


def calibrated(run: Path, data: Path) -> Decision:
    grader, usable, scores, grades = lcl_core.load_grader(run, any_camera=True), [], {}, {}
    for name, photos in development_sets(data).items():
        rows = grader.grade([photo.path for photo in photos])
        judged = [(p, row) for p, row in zip(photos, rows, strict=True) if row.status == "ok"]
        scores[name] = np.array([row.score for _, row in judged])
        grades[name] = np.array([photo.grade for photo, _ in judged])
        usable += [photo for photo, _ in judged]
    scale = grader.decision.scale
    cuts = best_cuts([*scores.values()], [*grades.values()], grader.decision.cuts)
    unseen, truth = (np.r_[each["odir"], each["eyepacs"]] for each in (scores, grades))
    settings = Grading(target_sensitivity=TARGET_SENSITIVITY)
    point = Decision.fit(unseen, truth, [Photo(Path())] * len(truth), scale, settings).screening
    changes = {
        # An eye with a referable grade is always referred.
        "threshold": min(point.threshold, cuts[scale.referable_from - scale.first - 1]),
        "measured_on": f"{len(truth):,} photographs of ODIR and EyePACS that did not train it",
        "familiar": familiar(usable[::3], grader.preprocessing),
    }
    oedema = fit_oedema(grader.detector, OEDEMA_CLASSES, idrid_risks(data / "idrid", "train"))
    screening = point.model_copy(update=changes)
    return Decision(scale=scale, cuts=cuts, screening=screening, oedema=oedema)


def run_lesions(data: Path, out: Path, settings: dict, **more) -> Path:
    idrid, settings = data / "idrid", settings | {"data.train": [data / "deepdrid"]}
    lcl_core.run("lesions", out, data=idrid, lesions=idrid, settings=settings, **more)
    return out


def trained_segmenter(data: Path, out: Path) -> Path:
    first = run_lesions(data, out / "first", {"detector": FIRST_ROUND}, until="detector")
    settings = {"detector": SECOND_ROUND | {"start": first / "detector"}}
    return run_lesions(data, out / "second", settings, until="detector") / "detector"


def in_int8(segmenter: Path, data: Path, out: Path) -> Path:
    """Its ranges come from photographs that may train weights: three of each grade and camera."""
    if not out.exists():
        sets = development_sets(data)
        graded = ([p.path for p in sets[n] if p.grade == g] for n in TRAINING for g in range(5))
        made = lcl_core.compile_model(segmenter, [p for each in graded for p in each[:3]], out)
        assert made["detector"] == "int8", made
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path, help="the run's folder; running again resumes it")
    parser.add_argument("--detector", type=Path, help="this command's segmenter, from another run")
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lcl").setLevel(logging.INFO)
    tune_process()

    segmenter = given.detector or trained_segmenter(given.data, given.run)
    fast = in_int8(segmenter, given.data, given.run / "int8")
    run = run_lesions(given.data, given.run / "head", {}, detector=fast, until="evaluate")
    model = GraderModel.open(run)
    # Hashes of patients work only at the site that made them.
    seen = Seen(model.seen.fingerprints)
    model = replace(model, decision=calibrated(run, given.data), seen=seen)
    tuned_on = {"odir": "train", "eyepacs": "train"}
    model.save(HOME, open_model(run, "grader")["made"] | {"tuned_on": tuned_on})


if __name__ == "__main__":
    main()

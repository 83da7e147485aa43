"""Fits the weights of lcl_core.imaging.landmarks: python -m benchmarks.landmarks IDRID DEEPDRID

It reads the training splits, and no marks. A first guess at the weights labels the photographs in
which it finds both landmarks, and those labels train the next weights. Narrow views, cut from the
same photographs, teach them other scales and fields that lack a landmark.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from lcl_core.imaging.landmark_cues import CELLS, cues
from lcl_core.imaging.landmarks import WEIGHTS, locate
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.imaging.survey import SIDE, survey

ROUNDS = 5
#: By a cue's place. A disc is bright and has spokes; a fovea is a dark pit that vessels circle.
FIRST_GUESS = ({4: 8, 26: 30, 29: 20, -1: -4}, {10: 3, 12: 3, 13: 6, 17: -8, 26: -25})


def narrowed(view, rng):
    """A round part of the field, enlarged; and the function that moves a place into it."""
    height, width = view.radius.shape
    radius = rng.uniform(0.55, 0.9) * min(height, width) / 2
    shift = rng.uniform(-1, 1, 2) * (np.array([width, height]) / 2 - radius) * [1, 0.5]
    middle = np.array([width, height]) / 2 + shift
    box = (*(middle - radius), *(middle + radius))
    enlarged = [Image.fromarray(each).resize((SIDE, SIDE), box=box) for each in view.planes]
    from_centre = np.hypot(*(np.indices((SIDE, SIDE), np.float32) + 0.5) * 2 / SIDE - 1)
    planes = np.stack(enlarged).clip(0) * (from_centre < 1)

    def moved(place):
        return (place - CELLS / 2 - shift * CELLS / SIDE) * SIDE / 2 / radius + CELLS / 2

    return replace(view, planes=planes, radius=from_centre), moved


def refitted(weights, examples, rng):
    """Logistic regression on cells. Its logit, less the classes' odds, is a likelihood ratio."""
    down, across = np.indices((CELLS, CELLS)) + 0.5
    rows, hits, counts = [], [], []
    for (planes, seen), (x, y) in examples:
        apart = np.hypot(across - x, down - y)
        # Most cells are plainly no landmark, and a few can stand for them.
        chance = np.where(np.tensordot(weights[:-1], planes, 1) + weights[-1] > 0, 0.3, 0.03)
        chance = np.where(apart < 0.9, 1, chance * (apart > 2))
        drawn = seen & (rng.random(seen.shape) < chance)
        rows.append(planes[:, drawn].T.astype(float))
        hits.append(apart[drawn] < 0.9)
        counts.append(1 / chance[drawn])
    rows, hits, counts = map(np.concatenate, (rows, hits, counts))
    model = LogisticRegression(solver="newton-cholesky").fit(rows, hits, counts)
    return np.r_[model.coef_[0], model.intercept_ + np.log(counts[~hits].sum() / hits.sum())]


def fit(views):
    rng, weights = np.random.default_rng(0), np.zeros(WEIGHTS.shape)
    for row, guess in zip(weights, FIRST_GUESS, strict=True):
        row[list(guess)] = list(guess.values())
    parts = (narrowed(view, rng) for view in views)
    pairs = [
        (cues(view), cues(part), moved) for view, (part, moved) in zip(views, parts, strict=True)
    ]
    for _ in range(ROUNDS):
        examples = [], []
        for whole, part, moved in pairs:
            found = locate(*whole, weights)
            if found.disc is not None and found.fovea is not None:
                for own, place in zip(examples, (found.disc, found.fovea), strict=True):
                    own.extend([(whole, place), (part, moved(place))])
        print(f"Both landmarks in {len(examples[0]) // 2} of {len(views)}", file=sys.stderr)
        weights = np.array([refitted(*each, rng) for each in zip(weights, examples, strict=True)])
    return weights


if __name__ == "__main__":
    idrid, deepdrid = map(Path, sys.argv[1:])
    paths = sorted(idrid.glob("B*/1*/a*/*.jpg"))
    paths += sorted(deepdrid.glob("*training/Images/*/*.jpg"))[::3]
    views = [survey(prepare_picture(path, Preprocessing(size=320))) for path in paths]
    print(fit(views).round(2).tolist())

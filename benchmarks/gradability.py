"""python -m benchmarks.gradability fit IDRID DEEPDRID, or: score EYEPACS EYEQ"""

import csv
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from lcl_core.imaging.gradability import LEAST_QUALITY, Measures, measure, quality
from lcl_core.imaging.picture import Preprocessing, prepare_picture

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def rows(*tables):
    return [row for table in tables for row in csv.DictReader(table.read_text().splitlines())]


def spoil(picture, rng):
    """Blurs, veils, darkens or shadows a picture until small lesions could not be seen."""
    pixels, size = picture.pixels.astype(np.float32), len(picture.pixels)
    inside = pixels.max(axis=2, keepdims=True) > 8
    kind = rng.integers(4)
    if kind == 0:
        pixels = gaussian_filter(pixels, np.array([1, 1, 0]) * size * rng.uniform(0.007, 0.02))
    elif kind == 1:
        veil = pixels[inside[..., 0]].mean(axis=0) + rng.uniform(0, 60)
        pixels += (veil - pixels) * rng.uniform(0.7, 0.9)
    elif kind == 2:
        pixels *= rng.uniform(0.06, 0.2)
    else:
        down, across = np.indices((size, size)) / size - rng.uniform(0.35, 0.65, (2, 1, 1))
        shadow = np.exp(-((np.hypot(down, across) / rng.uniform(0.2, 0.4)) ** 3))
        pixels *= 1 - rng.uniform(0.75, 0.95) * shadow[..., None]
    pixels += rng.normal(0, rng.uniform(0, rng.choice([1, 12])), pixels.shape)
    return replace(picture, pixels=(pixels * inside).round().clip(0, 255).astype(np.uint8))


@click.group()
def main():
    """Fits and scores the quality of lcl_core.imaging.gradability."""


@main.command()
@click.argument("idrid", type=FOLDER)
@click.argument("deepdrid", type=FOLDER)
def fit(idrid, deepdrid):
    """Prints the weights. Reads the training splits only."""
    training = deepdrid / "regular-fundus-training"
    clarity = {row["image_id"]: int(row["Clarity"]) for row in rows(*training.glob("*.csv"))}
    paths = sorted([*training.glob("Images/*/*.jpg"), *idrid.glob("B*/1*/a*/*.jpg")])
    rng, examples = np.random.default_rng(0), []
    for path in paths:
        # IDRiD's were chosen for their quality. A clarity of 6 is neither good nor bad.
        if (rated := clarity.get(path.stem, 10)) != 6:
            picture = prepare_picture(path, Preprocessing(size=256))
            examples.append((*measure(picture), rated > 6))
            if rated > 6 and rng.random() < 0.35:
                examples.append((*measure(spoil(picture, rng)), False))
                # A camera that exposes less still shows the retina.
                dimmed = (picture.pixels * rng.uniform(0.4, 0.7)).round().astype(np.uint8)
                examples.append((*measure(replace(picture, pixels=dimmed)), True))
    measures, good = np.array(examples)[:, :-1], np.array(examples)[:, -1]
    model = LogisticRegression(C=1e4, max_iter=1000).fit(measures, good)
    print(Measures(*model.coef_[0].round(2).tolist()), model.intercept_[0].round(2))


@main.command()
@click.argument("eyepacs", type=FOLDER)
@click.argument("eyeq", type=FOLDER)
def score(eyepacs, eyeq):
    """The AUC for EyeQ's "reject" against the rest, with a bootstrap over patients."""
    labels = {row["image"]: int(row["quality"]) for row in rows(*eyeq.glob("*.csv"))}
    paths = [path for path in sorted(eyepacs.glob("*/*.jpeg")) if path.name in labels]
    scores = np.array([quality(prepare_picture(path, Preprocessing())) for path in paths])
    rated = np.array([labels[path.name] for path in paths])
    folders = np.array([path.parent.name for path in paths])
    patients = np.array([path.name.split("_")[0] for path in paths])
    rng = np.random.default_rng(0)
    for name, chosen in ("all", folders != ""), ("test", folders == "test"):
        eyes = [np.flatnonzero(patients == each) for each in np.unique(patients[chosen])]
        draws = (
            np.concatenate([eyes[i] for i in rng.integers(len(eyes), size=len(eyes))])
            for _ in range(2000)
        )
        aucs = [roc_auc_score(rated[i] < 2, scores[i]) for i in draws if (rated[i] == 2).any()]
        auc = roc_auc_score(rated[chosen] < 2, scores[chosen])
        low, high = np.percentile(aucs, [2.5, 97.5])
        print(f"{name}: AUC {auc:.3f} ({low:.3f} to {high:.3f}), n = {chosen.sum()}")
        for level, word in enumerate(("good", "usable", "reject")):
            refused = scores[chosen & (rated == level)] < LEAST_QUALITY
            print(f"  {word}: {refused.sum()} of {len(refused)} refused")


if __name__ == "__main__":
    main()

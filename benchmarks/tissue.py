"""The latent factor model: fitting, scoring against dense Gaussians, and mapping."""

from pathlib import Path

from benchmarks.harness import Measured, call, compare, lcl, report, timed

PATCHES = 500


def training_patches(idrid):
    """Five classes: IDRiD's hard and soft exudates are kept apart."""
    from lcl_core.tissue.config import load_tissue_config
    from lcl_core.tissue.sources import load_patches

    return load_patches(Path(idrid), load_tissue_config("tuned", {"classes.bright_lesion": []}))


def fit_and_score(idrid):
    import numpy as np
    from scipy.linalg.blas import dtrmm

    from lcl_plugins.tissue_models.lfm import LatentFactorClassifier

    patches, model = training_patches(idrid), LatentFactorClassifier()
    fit = timed(
        lambda: len(model.fit(patches.pixels, patches.classes, patches.photographs).classes_)
    )
    model.transform(patches.pixels[:1])
    fast = timed(lambda: model.transform(patches.pixels[:PATCHES]).shape)

    # All 2,250 dense factors would take 21 GB, so 30 are timed and the time is scaled up.
    posterior, rows = (
        model.posteriors_[0],
        model._rows(patches.pixels[:PATCHES])[:, 1].astype(float),
    )
    factors = []
    for draw in range(30):
        loadings = (posterior.theta[draw] @ posterior.xi[draw, 1]).astype(float)
        covariance = 2 * loadings @ loadings.T + np.diag(
            posterior.variances[draw] + model.noise_floor
        )
        root = np.asfortranarray(np.linalg.inv(np.linalg.cholesky(covariance)))
        factors.append((loadings @ posterior.mean[draw, 1], root))
    dense = timed(
        lambda: [np.square(dtrmm(1, r, (rows - m).T, lower=1)).sum(axis=0)[0] for m, r in factors]
    )
    scale = len(model.classes_) * 3 * model.draws / len(factors)
    return fit | {"fast": fast["seconds"], "dense": dense["seconds"] * scale}


def map_one(model, photograph):
    from lcl_core import load_tissue
    from lcl_core.imaging.picture import prepare_picture

    classifier = load_tissue(model)
    return timed(
        lambda: classifier.map(prepare_picture(Path(photograph), classifier.preprocessing)).shape
    )


def benchmark(setting):
    fitted = call(fit_and_score, setting.idrid)
    report(f"Fit {fitted.result['value']} tissue classes of 150 patches", fitted, "target: 15 s")
    fast, dense = (Measured(fitted.result[key], fitted.megabytes) for key in ("fast", "dense"))
    compare(
        f"Score {PATCHES} patches; dense Gaussians with triangular factors ready", fast, dense, 50
    )
    model, folder = setting.new(), setting.originals("IDRiD", 20)
    report("`lcl tissue fit`, IDRiD", lcl("tissue", "fit", setting.idrid, "--out", model))
    report(
        "Map one photograph, from Python",
        call(map_one, model, next(folder.iterdir())),
        "target: 2 s",
    )
    for count in (1, 20):
        report(
            f"`lcl tissue map`, {count}",
            lcl("tissue", "map", model, setting.originals("IDRiD", count), "--out", setting.new()),
        )

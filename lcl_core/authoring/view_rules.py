"""The contracts of the plugins that decide what views show: samplers and augmentations."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from lcl_core.authoring import samples
from lcl_core.authoring.rules import alike, require
from lcl_core.interfaces.augmentations import Augmentation, GeometricAugmentation, PixelAugmentation
from lcl_core.interfaces.samplers import Pool, Sampler
from lcl_core.training.runtime import Job

_FROM_RNG = "All randomness must come from rng."
_VIEWS = 16


def check_sampler(sampler: Sampler, job: Job) -> None:
    pool = samples.pool()
    _check_windows(sampler, pool)
    if not sampler.uses_lesions:
        try:
            _check_windows(sampler, Pool(pool.size, pool.retinas))
        except (AssertionError, ValueError, IndexError) as error:
            raise AssertionError("It needs lesions, so set uses_lesions = True.") from error


def _check_windows(sampler: Sampler, pool: Pool) -> None:
    items = np.arange(sampler.count(pool))
    for seed in range(8):
        windows, again = (sampler.windows(pool, items, np.random.default_rng(seed)) for _ in "ab")
        require(alike(vars(windows), vars(again)), _FROM_RNG)
        paired = len(items) and windows.boxes.shape == (len(items), 2, 4)
        require(paired, "An item needs two windows.")
        starts, ends = windows.boxes[..., :2], windows.boxes[..., 2:]
        require((ends > starts).all(), "Windows must have an area.")
        shown = (ends.clip(0, pool.size) - starts.clip(0, pool.size)) / (ends - starts)
        require(
            shown.min() > 0.2 and shown.mean() > 0.6,
            "Windows lie off the picture. They must be mostly within 0 to pool.size.",
        )
        known = {*windows.photos} <= {*range(len(pool.retinas))}
        require(
            known and windows.photos.shape == items.shape,
            "Each item must name a photograph of the pool.",
        )


def check_augmentation(augmentation: Augmentation, job: Job) -> None:
    drawn, again = (augmentation.draw(_VIEWS, np.random.default_rng(0)) for _ in range(2))
    require(len(drawn) == _VIEWS and np.isfinite(drawn).all(), "Each view needs finite parameters.")
    require(np.array_equal(drawn, again), _FROM_RNG)
    if isinstance(augmentation, PixelAugmentation):
        _check_pixels(augmentation, drawn)
        return
    require(isinstance(augmentation, GeometricAugmentation), "It must be geometric or pixel.")
    affine = drawn.shape == (_VIEWS, 3, 3) and np.allclose(drawn[:, 2], [0, 0, 1])
    require(affine and np.linalg.det(drawn).all(), "Matrices must be affine and invertible.")
    points = np.vstack([np.mgrid[-1:1:20j, -1:1:20j].reshape(2, -1), np.ones(400)])
    inside = (np.abs(drawn[:, :2] @ points) <= 1).all(axis=1).mean()
    require(inside > 0.05, "Views miss their window, and would be black. It spans -1 to 1.")


def _check_pixels(augmentation: PixelAugmentation, drawn: NDArray[np.floating]) -> None:
    # Coarse, so that a blur leaves something.
    views = functional.interpolate(torch.rand(_VIEWS, 3, 4, 4), scale_factor=8)
    parameters = torch.tensor(drawn, dtype=torch.float32).reshape(_VIEWS, -1)
    result = augmentation.apply(views.clone(), parameters)
    require(result.shape == views.shape, "Views must keep their shape.")
    require(result.min() >= -1e-5 and result.max() <= 1 + 1e-5, "Views must stay from 0 to 1.")
    alone = augmentation.apply(views[:1].clone(), parameters[:1])
    require(alone.allclose(result[:1], atol=1e-5), "A view must depend on its own parameters only.")
    of_others = augmentation.apply(views.roll(1, dims=0), parameters)
    varied = result.std(dim=(2, 3)).amax(dim=1) > 0.01
    telling = (result - of_others).abs().mean(dim=(1, 2, 3)) > 0.01
    require(
        (varied & telling).float().mean() > 0.5,
        "Views come out blank (all black or one colour), or show nothing of their picture.",
    )

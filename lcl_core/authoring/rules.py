"""What the contracts share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from lcl_core.support.seeds import derive
from lcl_core.training.runtime import Job

SEEDED = (
    "Two fits with one job.seed must agree. Take all randomness from it, as with "
    "torch.manual_seed(job.seed) or numpy.random.default_rng(job.seed)."
)


def require(holds: object, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def alike(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether named arrays or tensors agree, up to the order in which threads add."""
    return first.keys() == second.keys() and all(
        each.shape == second[name].shape
        and np.allclose(each, second[name], rtol=1e-4, atol=1e-5, equal_nan=True)
        for name, each in first.items()
    )


def fresh(job: Job, name: str) -> Job:
    """With no checkpoint to resume, and torch's generator in a state of its own."""
    torch.manual_seed(derive(job.seed, name))
    (job.folder / name).mkdir()
    return replace(job, folder=job.folder / name)


def stored(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return load(save({name: each.contiguous() for name, each in weights.items()}))

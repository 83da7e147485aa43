"""Keeps LCL's seeding from reaching the program that calls it."""

import random
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import numpy as np
import torch


@contextmanager
def own_randomness() -> Iterator[None]:
    """Puts the global generators of torch, NumPy and Python back as they were."""
    with ExitStack() as stack:
        # `torch.manual_seed` seeds every device, whichever of them is in use.
        # GPUs are counted even where their driver is too old to use.
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        stack.enter_context(torch.random.fork_rng(range(gpus)))
        if torch.backends.mps.is_available():
            stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.callback(random.setstate, random.getstate())
        yield


def throwaway_weights() -> AbstractContextManager[Any]:
    """For building a network whose random weights are about to be replaced."""
    return torch.random.fork_rng([])

"""Randomness as a function of the seed and a purpose, so that order and resuming do not matter."""

import numpy as np

from lcl_core.files import digest


def derive(seed: int, *purpose: str | int) -> int:
    return int(digest([seed, *purpose]), 16) >> 1


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(derive(seed, *purpose))

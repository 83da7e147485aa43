"""Patches from anywhere on the retina: the control for lesion patches."""

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from lcl_core import options
from lcl_core.interfaces.samplers import Pool, Sampler, Windows

from .lesion import LesionSampler


class RandomPatchSampler(Sampler):
    """A patch that covers a random point of the retina, as if that were a lesion."""

    class Options(options.Options):
        patch_size: PositiveInt = 128
        separate_shifts: bool = False

    options: Options

    def windows(self, pool: Pool, items: NDArray[np.intp], rng: np.random.Generator) -> Windows:
        start, end = np.split(pool.retinas[items], 2, axis=1)
        radius, angle = 0.9 * np.sqrt(rng.random(len(items))), rng.uniform(0, 2 * np.pi, len(items))
        offsets = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
        points = (start + end) / 2 + offsets * (end - start) / 2
        as_lesions = Pool(pool.size, pool.retinas, np.tile(points, 2).astype(np.float32), items)
        return LesionSampler(**self.options.dump()).windows(as_lesions, np.arange(len(items)), rng)

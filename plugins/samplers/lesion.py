"""Patches around detected lesions (Huang et al. 2021, section 2.1)."""

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from lcl_core import options
from lcl_core.interfaces.samplers import Pool, Sampler, Windows


class LesionSampler(Sampler):
    """A square patch, shifted at random while it still covers its lesion."""

    class Options(options.Options):
        patch_size: PositiveInt = 128
        #: Whether each view draws its own shift.
        separate_shifts: bool = False
        #: Whether an epoch takes one random lesion of each photograph, in place of every lesion.
        one_per_photo: bool = False

    options: Options
    uses_lesions = True

    def count(self, pool: Pool) -> int:
        return len(pool.lesion_ranges if self.options.one_per_photo else pool.lesions)

    def windows(self, pool: Pool, items: NDArray[np.intp], rng: np.random.Generator) -> Windows:
        if self.options.one_per_photo:
            first, count = pool.lesion_ranges[items].T
            items = first + rng.integers(count)
        start, end = np.split(pool.lesions[items, None].astype(np.float64), 2, axis=-1)
        # A lesion larger than the patch gets a larger window.
        side = np.maximum((end - start).max(axis=-1, keepdims=True), self.options.patch_size)
        earliest = np.clip(0, end - side, start)
        latest = np.clip(pool.size - side, earliest, start)
        draws = rng.random((len(items), 2 if self.options.separate_shifts else 1, 2))
        corner = np.broadcast_to(earliest + draws * (latest - earliest), (len(items), 2, 2))
        return Windows(pool.lesion_photos[items], np.concatenate([corner, corner + side], axis=-1))

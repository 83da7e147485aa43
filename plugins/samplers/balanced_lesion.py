"""Patches around lesions, drawn so that no eye and no class crowds out the others."""

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from lcl_core import options
from lcl_core.interfaces.samplers import Pool, Sampler, Windows

#: How far a lesion lies from its patch's centre at most, in sides. Turned, it stays in view.
_SHIFT = 0.25


class BalancedLesionSampler(Sampler):
    """An eye's lesions of one class count by the square root of their number."""

    class Options(options.Options):
        patch_size: PositiveInt = 128

    options: Options
    uses_lesions = True

    def count(self, pool: Pool) -> int:
        return len(pool.lesions)

    def windows(self, pool: Pool, items: NDArray[np.intp], rng: np.random.Generator) -> Windows:
        # One eye's hundreds of exudates would fill a batch, and one lesion of each eye would be
        # mostly the detector's mistakes in healthy ones.
        kinds = pool.lesion_photos * (pool.lesion_classes.max() + 1) + pool.lesion_classes
        odds = np.bincount(kinds)[kinds] ** -0.5
        drawn = rng.choice(len(odds), len(items), replace=False, p=odds / odds.sum())
        start, end = np.split(pool.lesions[drawn, None].astype(np.float64), 2, axis=-1)
        side = np.maximum((end - start).max(axis=-1, keepdims=True), self.options.patch_size)
        shifts = rng.uniform(-_SHIFT, _SHIFT, (len(items), 2, 2))
        corner = (start + end) / 2 + (shifts - 0.5) * side
        return Windows(pool.lesion_photos[drawn], np.concatenate([corner, corner + side], axis=-1))

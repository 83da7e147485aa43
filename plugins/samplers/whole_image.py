"""The whole photograph: the SimCLR baseline."""

import numpy as np
from numpy.typing import NDArray

from lcl_core.interfaces.samplers import Pool, Sampler, Windows


class WholeImageSampler(Sampler):
    """Both views show the whole photograph, until an augmentation crops them."""

    def windows(self, pool: Pool, items: NDArray[np.intp], rng: np.random.Generator) -> Windows:
        return Windows(items, np.tile([0.0, 0.0, pool.size, pool.size], (len(items), 2, 1)))

"""What a site's grades add to the head of another grader."""

import numpy as np
from numpy.typing import NDArray

from lcl_core.options import Options


class Correction(Options):
    """No factor is negative, so more lesions still never lower the score."""

    #: Of the head's own score, and of the logarithm of one plus each lesion measure.
    gain: float
    weights: list[float]
    bias: float

    def apply(
        self, scores: NDArray[np.floating], features: NDArray[np.floating]
    ) -> NDArray[np.float32]:
        """(n,), from a head's (n,) scores and the (n, d) features that it was given."""
        amounts = np.log1p(features[:, -len(self.weights) :].astype(float))
        return np.asarray(self.gain * scores + amounts @ self.weights + self.bias, np.float32)

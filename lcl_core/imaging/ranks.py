"""A percentile of a small plane. NumPy's own spends most of its time on being general."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def percentile(values: NDArray[Any], share: float) -> float:
    """As `np.percentile`. Sorting 32-bit numbers is vectorised, and beats selecting among them."""
    ordered = np.sort(values.astype(np.float32, copy=False), axis=None)
    below, beyond = divmod((len(ordered) - 1) * share / 100, 1)
    low, high = ordered[[int(below), int(below) + (beyond > 0)]].tolist()
    return float(low + (high - low) * beyond)

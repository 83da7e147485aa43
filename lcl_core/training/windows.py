"""The parts of photographs that views show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Windows:
    #: (n,): indices of photographs.
    photos: NDArray[np.intp]
    #: (n, views, 4): what each view shows before augmentation.
    boxes: NDArray[np.floating]


def identities(count: int) -> NDArray[np.float64]:
    return np.tile(np.eye(3), (count, 1, 1))

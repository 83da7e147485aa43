"""What the contracts share."""

from collections.abc import Mapping
from typing import Any

import numpy as np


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

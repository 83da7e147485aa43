"""What the tissue models share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def softmax_rows(regression: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A logistic regression's weights and biases, with a row for each class, even for two."""
    missing = len(regression.classes_) - len(regression.coef_)
    return np.pad(regression.coef_, ((missing, 0), (0, 0))), np.pad(
        regression.intercept_, (missing, 0)
    )

"""Whether a retina can be judged. benchmarks/gradability.py fits the weights."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcl_core.imaging.picture import Picture
from lcl_core.imaging.survey import Plane, blur, survey

#: A retina of lower quality than this cannot be judged.
LEAST_QUALITY = 0.1

#: The variances of the two scales at which vessels are looked for, in squared pixels of a survey.
_FINE, _COARSER_BY = 0.81, 0.88
#: What blur that a small picture cannot avoid takes from `vessels` and from `sharpness`.
_LOST_TO_SOFTNESS = 0.64, 0.18


class Measures(NamedTuple):
    """All are logarithms, and higher is better."""

    #: The contrast of thin dark lines, over the field. Haze, glare and darkness lower it.
    vessels: float
    #: How much of that contrast lies at the finer scale. Blur and smears lower it.
    sharpness: float
    #: The brightness of the darkest part, up to a level that is enough.
    light: float


_WEIGHTS, _BIAS = Measures(vessels=4.81, sharpness=9.69, light=3.86), 7.21


def quality(picture: Picture) -> float:
    """From 0, where nothing can be seen, to 1."""
    return 0.5 + 0.5 * math.tanh((float(np.dot(_WEIGHTS, measure(picture))) + _BIAS) / 2)


def measure(picture: Picture) -> Measures:
    view = survey(picture)
    inside, core = view.radius < 0.92, view.radius < 0.88
    red, green = blur(view.planes[:2], 5, inside)
    variance = max(_FINE, view.softness + 0.3)

    def line_contrast(variance: float) -> Plane:
        lines = _lines(blur(view.planes[1], math.sqrt(variance - view.softness)), inside)
        # Capped, or the optic disc, a flare or a patch of lesions would stand for its surroundings.
        contrast = np.minimum(lines / (green + 40), 0.03)
        return np.log(blur(contrast**2, 6, core)[core] + 1e-7) / 2

    fine, coarse = line_contrast(variance), line_contrast(variance + _COARSER_BY)
    lost = np.multiply(_LOST_TO_SOFTNESS, math.log(variance / _FINE))
    darkest = np.percentile((red + green)[view.radius < 0.8][::3] / 2, 3)
    return Measures(
        float(np.percentile(fine[::3], 70) + lost[0]),
        float((fine - coarse).mean() + lost[1]),
        math.log(min(darkest, 80) + 5),
    )


def _lines(green: Plane, inside: NDArray[np.bool_]) -> Plane:
    """How much more a valley curves across than along. Spots and noise have no lasting direction."""
    padded = np.pad(green, 1, mode="edge")
    across = padded[1:-1, 2:] + padded[1:-1, :-2] - 2 * green
    down = padded[2:, 1:-1] + padded[:-2, 1:-1] - 2 * green
    diagonal = (padded[2:, 2:] + padded[:-2, :-2] - padded[2:, :-2] - padded[:-2, 2:]) / 2
    valleys = (across + down > 0) & inside
    return np.hypot(*blur(np.stack([across - down, diagonal]) * valleys, 1.5))

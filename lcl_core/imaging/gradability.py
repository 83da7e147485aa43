"""Whether a retina can be judged. benchmarks/gradability.py fits the weights."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lcl_core.imaging.blur import Plane, blur
from lcl_core.imaging.picture import Picture
from lcl_core.imaging.ranks import percentile
from lcl_core.imaging.survey import survey

#: A retina of lower quality than this cannot be judged.
LEAST_QUALITY = 0.25

#: The variances of the two scales at which vessels are looked for, in squared pixels of a survey.
_FINE, _COARSER_BY = 0.81, 0.88
#: What blur that a small picture cannot avoid takes from `vessels` and from `sharpness`.
_LOST_TO_SOFTNESS = 0.64, 0.18
#: Between these brightnesses, out of 255, too few levels are left for a lesion to show in.
_TOO_DARK = 18, 32


class Measures(NamedTuple):
    """All are logarithms, and higher is better."""

    #: The contrast of thin dark lines, over the field. Haze, glare and darkness lower it.
    vessels: float
    #: How much of that contrast lies at the finer scale. Blur and smears lower it.
    sharpness: float
    #: The brightness of the darkest part, up to a level that is enough.
    light: float
    #: That brightness over the field's median. A small pupil shades the macula.
    evenness: float
    #: How far the lines stand above the grain, up to a ratio that is enough.
    above_noise: float


_WEIGHTS = Measures(vessels=3.15, sharpness=11.02, light=1.52, evenness=1.21, above_noise=11.92)
_BIAS = 5.19


def quality(picture: Picture) -> float:
    """From 0, where nothing can be seen, to 1."""
    measures = measure(picture)
    chance = 0.5 + 0.5 * math.tanh((float(np.dot(_WEIGHTS, measures)) + _BIAS) / 2)
    median_light = math.exp(measures.light - measures.evenness) - 5
    return chance * float(np.interp(median_light, _TOO_DARK, (0, 1)))


def measure(picture: Picture) -> Measures:
    view = survey(picture)
    inside, core = view.radius < 0.92, view.radius < 0.88
    red, green = blur(view.planes[:2], 5, inside)
    variance = max(_FINE, view.softness + 0.3)

    finer = blur(view.planes[1], math.sqrt(variance - view.softness))
    coarser = blur(view.planes[1], math.sqrt(variance + _COARSER_BY - view.softness))
    level = green + 40

    def line_contrast(smooth: Plane) -> Plane:
        # Capped, or the optic disc, a flare or a patch of lesions would stand for its surroundings.
        contrast = np.minimum(_lines(smooth, inside) / level, 0.03)
        return np.log(blur(contrast**2, 6, core)[core] + 1e-7) / 2

    fine, coarse = line_contrast(finer), line_contrast(coarser)
    vessels = percentile(fine[::3], 70)
    # Noise has a chequered pattern, and vessels have none.
    chequers = np.abs(np.diff(np.diff(finer, 2, axis=0), 2, axis=1)) / level[1:-1, 1:-1]
    grain = math.log(percentile(chequers[core[1:-1, 1:-1]][::3], 50) + 1e-5)
    # In a small picture, the pattern of its own pixels adds to that.
    grain -= float(np.interp(view.softness, (0.245, 0.52), (0, 0.4)))
    light = (red + green)[view.radius < 0.8][::3] / 2
    darkest, median = percentile(light, 3), percentile(light, 50)
    lost = np.multiply(_LOST_TO_SOFTNESS, math.log(variance / _FINE))
    return Measures(
        vessels=vessels + float(lost[0]),
        sharpness=float((fine - coarse).mean() + lost[1]),
        light=math.log(min(darkest, 80) + 5),
        evenness=math.log((darkest + 5) / (median + 5)),
        above_noise=min(vessels - grain, 0.3),
    )


def _lines(green: Plane, inside: NDArray[np.bool_]) -> Plane:
    """How much more a valley curves across than along. Spots and noise have no direction."""
    padded = np.pad(green, 1, mode="edge")
    across = padded[1:-1, 2:] + padded[1:-1, :-2] - 2 * green
    down = padded[2:, 1:-1] + padded[:-2, 1:-1] - 2 * green
    diagonal = (padded[2:, 2:] + padded[:-2, :-2] - padded[2:, :-2] - padded[:-2, 2:]) / 2
    valleys = (across + down > 0) & inside
    return np.linalg.norm(blur(np.stack([across - down, diagonal]) * valleys, 1.5), axis=0)

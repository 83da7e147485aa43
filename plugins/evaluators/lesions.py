"""A grader on lesion measures, in which more lesions never lower the score."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat
from scipy.optimize import nnls
from torch import Tensor, nn

from lcl_core import options
from lcl_core.errors import LclError, suggest
from lcl_core.interfaces.evaluators import MEASURES_PER_CLASS, Evaluator, Fit, Labelled
from lcl_core.toolkit.basics import plain
from lcl_core.toolkit.networks import apply_head, under
from lcl_core.training.runtime import Job

from .kernel import Kernel
from .ridge import fit_ridge, spreads
from .shared import LinearHead, Selection, folds

_RED = re.compile(r".*(aneurysm|morrhage|red(small)?(dot|lesion)).*|(ma|he|hm|hem)s?")
_BRIGHT = re.compile(r".*(exudate|cottonwool|drusen|bright).*|(ex|se|cws|cw)s?")
#: Measures count in this unit, so that one doubtful lesion already raises the score.
_UNIT = 0.3
#: Which measure of the required classes backs the others: the count at the lowest threshold.
_GATE = 0
#: Of the kernel. Its highest penalties leave the sum of the measures as it is.
_SHARPNESS, _PENALTIES = 1.0, [10 ** (n / 2) for n in range(-3, 6)]


class Lesions(Evaluator):
    """A sum of a detector's lesion measures with no negative weight, alone or with an encoder."""

    class Options(options.Options):
        #: Whether the encoder's features correct what the lesions leave unexplained.
        encoder: bool = False
        #: Whether a kernel regression on the features and the measures together corrects it.
        kernel: bool = False
        #: Other classes count only together with these. Null takes all but the bright
        #: lesions, since bright spots without any red one are seldom diabetic.
        required: list[str] | None = None
        #: For each photograph. It is high, and not chosen on the labels: weights that are spread
        #: over many measures fit one camera a little worse, and others much better.
        penalty: PositiveFloat = 2.0
        encoder_penalties: list[PositiveFloat] = Field(
            [10 ** (n / 2) for n in range(4, 15)], min_length=1
        )
        select: Selection = "cross-validation"

        def without_effect(self) -> dict[str, str]:
            if not self.encoder:
                return dict.fromkeys(["kernel", "encoder_penalties"], "evaluator.encoder is false")
            return {"encoder_penalties": "evaluator.kernel is true"} if self.kernel else {}

    options: Options
    uses_lesions = True

    @property
    def uses_encoder(self) -> bool:
        return self.options.encoder

    def fit(self, data: Labelled, job: Job) -> Fit:
        required = self._required(data.lesion_classes)
        form = {"required": required, "unit": torch.tensor(_UNIT), "gate": torch.tensor(_GATE)}
        signs = apply_head(_Signs(form), data.features)
        pairs, final = folds(data, self.options.select)
        held_out = np.full(len(data.grades), np.nan)
        for fitted, held in pairs:
            weights, bias = rising_ridge(signs[fitted], data.grades[fitted], self.options.penalty)
            held_out[held] = signs[held] @ weights + bias
        weights, bias = rising_ridge(signs[final], data.grades[final], self.options.penalty)
        head = form | {
            "lesions.weight": torch.tensor(weights[None]).float(),
            "lesions.bias": torch.tensor([bias]).float(),
        }
        if not self.options.encoder:
            return Fit(head, held_out)
        left = data.grades - np.where(np.isnan(held_out), signs @ weights + bias, held_out)
        features = data.features[:, : -len(required) * MEASURES_PER_CLASS]
        chosen, remainder = self.options, replace(data, features=features, grades=left)
        if chosen.kernel:
            both = replace(remainder, features=np.hstack([features, signs]))
            kernel = Kernel(sharpness=_SHARPNESS, penalties=_PENALTIES, select=chosen.select)
            rest = kernel.fit_blocks(both, job, [features.shape[1], signs.shape[1]])
        else:
            rest = fit_ridge(remainder, chosen.encoder_penalties, chosen.select, spreads)
        part = "kernel" if chosen.kernel else "encoder"
        head |= {f"{part}.{name}": each for name, each in rest.head.items()}
        return Fit(head, held_out + rest.held_out_scores, rest.details)

    def _required(self, classes: list[str]) -> Tensor:
        known, named = [plain(name) for name in classes], self.options.required
        for name in named or ():
            if plain(name) not in known:
                raise LclError(
                    f"evaluator.required: the detector finds no '{name}'. {suggest(name, classes)}"
                )
        if named is None and any(map(_RED.fullmatch, known)):
            # A class of an unknown name may be as grave as new vessels, so it counts by itself.
            named = [name for name in known if not _BRIGHT.fullmatch(name)]
        return torch.tensor([not named or name in map(plain, named) for name in known])

    def head(self, weights: Mapping[str, Tensor]) -> nn.Module:
        return _Head(dict(weights))


def rising_ridge(
    signs: NDArray[np.float32], grades: NDArray[np.int_], penalty: float
) -> tuple[NDArray[np.float64], float]:
    """Ridge regression on standardised columns, with no weight below 0."""
    mean, spread, width = signs.mean(axis=0), spreads(signs), signs.shape[1]
    rows = np.vstack([(signs - mean) / spread, np.sqrt(penalty * len(signs)) * np.eye(width)])
    weights = nnls(rows, np.r_[grades - grades.mean(), np.zeros(width)])[0] / spread
    # So high a penalty shrinks the scores. This puts them back on the scale of the grades.
    scores = (signs - mean) @ weights
    weights *= scores @ (grades - grades.mean()) / (scores @ scores + 1e-12)
    return weights, float(grades.mean() - mean @ weights)


class _Signs(nn.Module):
    """From the last columns, the lesion measures, to terms that each rise with them."""

    def __init__(self, form: Mapping[str, Tensor]) -> None:
        super().__init__()
        self._required = form["required"]
        # A head that stores neither was fitted with 1 for both.
        self._unit, self._gate = float(form.get("unit", 1)), int(form.get("gate", 1))
        self.columns = len(self._required) * MEASURES_PER_CLASS

    def forward(self, features: Tensor) -> Tensor:
        amounts = features[:, -self.columns :].unflatten(1, (-1, MEASURES_PER_CLASS)) / self._unit
        own, others = amounts[:, self._required], amounts[:, ~self._required]
        together = own.sum(dim=1, keepdim=True).log1p()
        backed = (others.log1p() * together[..., self._gate, None]).sqrt()
        return torch.cat([own.log1p(), together, backed], dim=1).flatten(1)


class _Head(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.signs, self.lesions = _Signs(weights), LinearHead(under("lesions.", weights))
        self.encoder = LinearHead(own) if (own := under("encoder.", weights)) else None
        self.kernel = Kernel().head(own) if (own := under("kernel.", weights)) else None

    def forward(self, features: Tensor) -> Tensor:
        signs, others = self.signs(features), features[:, : -self.signs.columns]
        if self.kernel:
            return self.lesions(signs) + self.kernel(torch.cat([others, signs], dim=1))
        return self.lesions(signs) + self.encoder(others) if self.encoder else self.lesions(signs)

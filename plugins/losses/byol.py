"""Bootstrap your own latent (Grill et al. 2020)."""

import copy
import math
from collections.abc import Mapping, Sequence

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from lcl_core import options
from lcl_core.interfaces.losses import Learner, Objective, Setup
from lcl_core.toolkit.networks import Embedder


class Byol(Objective):
    """Each view predicts a slowly moving teacher's embedding of the other."""

    class Options(options.Options):
        #: The share of its weights that the teacher keeps at a step. It rises to 1 on a cosine.
        momentum: float = Field(0.99, ge=0, lt=1)
        #: The widths of the projector and the predictor.
        hidden: PositiveInt = 1024
        out: PositiveInt = 256

    options: Options

    def learner(self, setup: Setup) -> Learner:
        return _Bootstrap(setup, self.options)


class _Bootstrap(Learner):
    def __init__(self, setup: Setup, chosen: Byol.Options) -> None:
        super().__init__(setup)
        self._momentum = chosen.momentum
        self.student = nn.Sequential(Embedder(setup.encoder), _head(setup.encoder.width, chosen))
        self.predictor = _head(chosen.out, chosen)
        self.teacher = copy.deepcopy(self.student).requires_grad_(False)

    def loss(self, views: Sequence[Tensor], targets: Mapping[str, Tensor]) -> Tensor:
        run, images = self.setup.runtime.run, torch.cat(list(views))
        partners = run(self.teacher, images).roll(len(views[0]), dims=0)
        predicted = run(lambda x: self.predictor(self.student(x)), images)
        return (2 - 2 * functional.cosine_similarity(predicted, partners)).mean()

    def after_step(self, done: int, total: int) -> None:
        share = (1 - self._momentum) * (1 + math.cos(math.pi * (done - 1) / total)) / 2
        for slow, fast in zip(self.teacher.parameters(), self.student.parameters(), strict=True):
            slow.lerp_(fast, share)


def _head(width: int, chosen: Byol.Options) -> nn.Module:
    return nn.Sequential(
        nn.Linear(width, chosen.hidden),
        nn.BatchNorm1d(chosen.hidden),
        nn.ReLU(),
        nn.Linear(chosen.hidden, chosen.out),
    )

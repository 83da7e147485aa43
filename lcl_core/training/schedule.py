"""How long and how fast something trains. Shared by detectors, pretraining and fine-tuning."""

import math
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from lcl_core.options import Options

Optimizer = Literal["sgd", "adam", "adamw"]


class Schedule(Options):
    #: Over all processes together.
    batch_size: PositiveInt = 16
    epochs: PositiveInt = 25
    #: If given, the length of training in place of `epochs`.
    steps: PositiveInt | None = None
    optimizer: Optimizer = "sgd"
    lr: PositiveFloat = 1e-3
    momentum: float = Field(0.9, ge=0, lt=1)
    nesterov: bool = False
    weight_decay: NonNegativeFloat = 0.0
    warmup_steps: NonNegativeInt = 0
    decay: Literal["cosine", "step", "constant"] = "cosine"
    #: For `step`: the shares of training after which the rate falls tenfold.
    milestones: list[float] = []
    clip_norm: PositiveFloat | None = None

    def total_steps(self, steps_per_epoch: int) -> int:
        return self.steps or self.epochs * steps_per_epoch

    def rate(self, step: int, total: int) -> float:
        factor = min(1.0, (step + 1) / (self.warmup_steps + 1))
        if self.decay == "cosine":
            factor *= (1 + math.cos(math.pi * step / total)) / 2
        elif self.decay == "step":
            factor *= 0.1 ** sum(step >= share * total for share in self.milestones)
        return self.lr * factor

"""How long and how fast something trains. Shared by detectors, pretraining and fine-tuning."""

import math
from typing import Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from lcl_core.options import Options

Optimizer = Literal["sgd", "adam", "adamw"]
#: Two ways to say how long. The one that is given later counts.
LENGTHS = ("epochs", "steps")


class Schedule(Options):
    #: Over all processes together.
    batch_size: PositiveInt = 16
    epochs: PositiveInt = 25
    #: The length of training in place of `epochs`, unless that is given later.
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

    @model_validator(mode="before")
    @classmethod
    def _later_length_wins(cls, given: Any) -> Any:
        if isinstance(given, dict):
            lengths = [key for key in given if key in LENGTHS and given[key] is not None]
            if lengths[-1:] == ["epochs"]:
                return given | {"steps": None}
        return given

    def without_effect(self) -> dict[str, str]:
        idle = {}
        if self.steps:
            idle["epochs"] = "steps is given after it. Set steps to null"
        if self.optimizer != "sgd" or not self.momentum:
            idle["nesterov"] = "it needs the optimizer sgd, and a momentum above 0"
        if self.decay != "step":
            idle["milestones"] = f"decay is {self.decay}. Set it to step"
        elif not self.milestones:
            idle["decay"] = "step needs milestones, such as [0.5, 0.8]"
        elif max(self.milestones) >= 1:
            idle["milestones"] = "they are shares of training, below 1, such as [0.5, 0.8]"
        return idle

    def total_steps(self, steps_per_epoch: int) -> int:
        return self.steps or self.epochs * steps_per_epoch

    def rate(self, step: int, total: int) -> float:
        factor = min(1.0, (step + 1) / (self.warmup_steps + 1))
        if self.decay == "cosine":
            factor *= (1 + math.cos(math.pi * step / total)) / 2
        elif self.decay == "step":
            factor *= 0.1 ** sum(step >= share * total for share in self.milestones)
        return self.lr * factor

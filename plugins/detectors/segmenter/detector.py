"""The `segmenter` plugin. A compiled one runs without torch, so torch is imported late."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.detectors import DetectorState, Example, NetworkDetector
from lcl_core.options import Probability
from lcl_core.toolkit.settings import Optimizer, Schedule

from .contrast import contrast

if TYPE_CHECKING:
    from torch import nn

    from lcl_core.training.runtime import Job


class Segmenter(NetworkDetector):
    """A small network that outlines lesions, trained on tiles that mimic many cameras."""

    class Options(Schedule):
        #: Whether the ResNet starts from ImageNet's weights.
        pretrained: bool = True
        #: A segmenter to go on from: `builtin`, or the folder of a model or a run that has one.
        start: Path | None = None
        #: Residual blocks in each of its three stages.
        blocks: int = Field(1, ge=1, le=2)
        #: The field of view's side, and a training tile's, in pixels.
        size: int = Field(768, ge=64, le=4096, multiple_of=16)
        tile: int = Field(128, ge=32, multiple_of=16)
        zoom: float = Field(1.25, ge=1)
        #: Whether it averages four mirror images of each picture, in four times as long.
        mirror: bool = False
        #: Whether each tile gets a random camera. Without, it fits the marks' own camera better.
        other_cameras: bool = True
        #: Whether tiles also get dust, reflections, dark foveas and heavy noise.
        faults: bool = True
        #: Whether spots that recur at one place in a camera's photographs count as no lesion.
        find_dirt: bool = True
        #: The weight of the loss on peaks, beside that on pixels.
        peak_weight: NonNegativeFloat = 0.3
        #: The share of training that sees marked photographs alone.
        marks_first: Probability = 0.15
        #: The shares of tiles that come from healthy and from diseased eyes after that.
        healthy_share: Probability = 0.4
        diseased_share: Probability = 0.25
        #: Steps between scans of one such eye of each kind.
        scan_every: PositiveInt = 8
        #: In a diseased eye, tiles lie around findings above the logit `sure`, and the target is
        #: sigmoid(sharpen * (logit - offset)).
        sure: float = 1.0
        sharpen: PositiveFloat = 1.5
        offset: float = 0.0
        epochs: PositiveInt = 600
        optimizer: Optimizer = "adamw"
        lr: PositiveFloat = 1.5e-3
        weight_decay: NonNegativeFloat = 0.05
        warmup_steps: NonNegativeInt = 50
        clip_norm: PositiveFloat | None = 5.0

        @model_validator(mode="after")
        def _leaves_marked_tiles(self) -> Self:
            if self.healthy_share + self.diseased_share >= 1:
                raise ValueError("healthy_share and diseased_share must add up to less than 1.")
            return self

    options: Options
    self_trains = True
    options_for = {
        "healthy": ("healthy_share",),
        "diseased": ("diseased_share", "sure", "sharpen", "offset"),
    }
    trial_options = {"pretrained": False, "size": 128, "tile": 64}

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(size=self.options.size)

    def fit(self, examples: Sequence[Example], classes: list[str], job: "Job") -> DetectorState:
        import torch

        from lcl_core.training.loop import train

        from .network import Network
        from .start import go_on_from
        from .training import SegmenterTraining

        start = self.options.start
        torch.manual_seed(job.seed)
        network = Network(len(classes), self.options.blocks, self.options.pretrained and not start)
        if start:
            go_on_from(start, network, classes)
        task = SegmenterTraining(network, examples, len(classes), self.options, job)
        train(task, self.options, job)
        return DetectorState(classes, weights=task.model.teacher.state_dict())

    def network(self, state: DetectorState) -> "nn.Module":
        from lcl_core.toolkit.networks import load_strictly

        from .network import Mirrored, Network

        network = Network(len(state.classes), self.options.blocks)
        load_strictly(network, state.weights, "The segmenter's weights")
        return Mirrored(network) if self.options.mirror else network

    def network_input(self, picture: Picture) -> NDArray[np.uint8]:
        return contrast(picture.pixels)

    def portable_input(self) -> "nn.Module":
        from .portable import Contrast

        return Contrast(self.options.size)

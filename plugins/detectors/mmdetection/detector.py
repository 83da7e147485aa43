"""The `mmdet` plugin."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt

from lcl_core.data.records import Boxes
from lcl_core.imaging.lighting import flatten
from lcl_core.imaging.picture import Picture, Preprocessing
from lcl_core.interfaces.detectors import Detector, DetectorState, Example
from lcl_core.options import Probability
from lcl_core.toolkit.networks import load_strictly, read_checkpoint
from lcl_core.toolkit.settings import Optimizer, Schedule
from lcl_core.training.loop import train
from lcl_core.training.runtime import Job, Runtime

from ..sampling import Pixels
from .config_files import inherit
from .models import model_config, vetted, with_classes
from .network import Network
from .starts import Start, imagenet_name, initialise, stored_at
from .tiles import Tiler
from .training import DetectorTraining


class MmdetDetector(Detector):
    """A Faster R-CNN, or any MMDetection model, trained on tiles."""

    class Options(Schedule):
        #: `tiny-lesion`, `r50-fpn` (MMDetection's stock model), or a config file.
        model: str = "tiny-lesion"
        #: `imagenet`, `random`, an MMDetection checkpoint's path or URL, or a model's folder.
        start: Start = "imagenet"
        #: The field of view's side, in pixels.
        size: int = Field(1024, ge=64, le=4096)
        #: A training tile's side. Null trains on whole photographs.
        tile: PositiveInt | None = 128
        background_share: Probability = 0.25
        #: How much more a healthy eye's tile counts. Its one false box is lost among easy ones.
        healthy_weight: float = Field(6.0, gt=0)
        zoom: float = Field(1.2, ge=1)
        jitter: NonNegativeFloat = 0.25
        flatten_lighting: bool = True
        min_score: Probability = 0.05
        max_boxes: PositiveInt = 1000
        batch_size: PositiveInt = 4
        epochs: PositiveInt = 100
        optimizer: Optimizer = "adamw"
        lr: float = Field(4e-4, gt=0)

    options: Options
    options_for = {"healthy": ("healthy_weight",)}
    trial_options = {"start": "random", "size": 128, "tile": 64}

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(size=self.options.size)

    def inputs(self) -> Any:
        return {"model": model_config(self.options.model)}

    def check(self) -> None:
        config = vetted(model_config(self.options.model))
        if self.options.start == "imagenet":
            imagenet_name(config)
        stored_at(self.options.start)

    def fit(self, examples: Sequence[Example], classes: list[str], job: Job) -> DetectorState:
        options = self.options
        config = self._config(len(classes))
        torch.manual_seed(job.seed)
        network = Network(config, job.runtime)
        initialise(network.model, config, options.start)
        side = min(options.tile or options.size, options.size)
        tiler = Tiler(examples, side, options.zoom, self._adjust)
        task = DetectorTraining(network, tiler, examples, options, job)
        train(task, options, job)
        return DetectorState(classes, {"model": config}, network.model.state_dict())

    def _config(self, classes: int) -> dict[str, Any]:
        config = vetted(with_classes(model_config(self.options.model), classes))
        limits: dict[str, Any] = {
            "score_thr": self.options.min_score,
            "max_per_img": self.options.max_boxes,
        }
        test = config.get("test_cfg") or {}
        changes: dict[str, Any] = {"test_cfg": {"rcnn": limits} if "rcnn" in test else limits}
        if self.options.start == "random" and config["backbone"]["type"] == "ResNet":
            changes["backbone"] = {"norm_eval": False, "frozen_stages": -1}
        result: dict[str, Any] = inherit(config, changes)
        return result

    def _adjust(self, pixels: Pixels) -> Pixels:
        return flatten(pixels) if self.options.flatten_lighting else pixels

    def restore(self, state: DetectorState, runtime: Runtime) -> None:
        self._network = Network(state.settings["model"], runtime)
        load_strictly(self._network.model, state.weights, "The detector's checkpoint")
        self._network.freeze()

    def detect(self, picture: Picture) -> Boxes:
        # The bars that pad the field of view to a square hold nothing.
        left, top, right, bottom = (int(edge) for edge in picture.facts.crop.target)
        found = self._network.predict(self._adjust(picture.pixels)[top:bottom, left:right])
        return found.moved(found.xyxy + np.array([left, top] * 2, np.float32))

    @classmethod
    def adopt(cls, checkpoint: Path) -> tuple[dict[str, Any], DetectorState] | None:
        """A Faster R-CNN R50-FPN from MMDetection 2 or 3, such as the one of Huang et al."""
        weights, meta = read_checkpoint(checkpoint)
        if (scores := weights.get("roi_head.bbox_head.fc_cls.weight")) is None:
            return None
        names = meta.get("CLASSES") or meta.get("dataset_meta", {}).get("classes") or ()
        if len(names) != len(scores) - 1:
            names = [f"class_{number}" for number in range(len(scores) - 1)]
        # A 1600x1200 frame shows a field of view of about this size.
        plugin = cls(model="r50-fpn", size=1280, tile=None, flatten_lighting=False)
        settings = {"model": plugin._config(len(names))}
        return plugin.options.dump(), DetectorState([str(n) for n in names], settings, weights)

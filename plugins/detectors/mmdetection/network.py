"""An MMDetection model as a plain module, on LCL's device and precision."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lcl_core.data.records import Boxes
from lcl_core.toolkit.networks import fold_batch_norm
from lcl_core.training.runtime import Runtime

from .bridge import build_detector
from .models import vetted


class Network:
    def __init__(self, config: dict[str, Any], runtime: Runtime) -> None:
        self.model, self._runtime = build_detector(vetted(config)), runtime
        given = config.get("data_preprocessor") or {}
        self._mean, self._std = (
            torch.tensor(given.get(key) or [default] * 3, device=runtime.device).view(3, 1, 1) / 255
            for key, default in (("mean", 0), ("std", 1))
        )
        # MMDetection reads BGR, so a config that does not convert has weights for BGR.
        self._wants_bgr = not given.get("bgr_to_rgb", False)
        self._divisor = given.get("pad_size_divisor", 32)
        self._extract = self.model.extract_feat
        self.model.extract_feat = self._features

    def _features(self, inputs: Tensor) -> tuple[Tensor, ...]:
        """Only the backbone and neck run in low precision; it is too coarse for coordinates."""
        with self._runtime.autocast():
            return tuple(level.float() for level in self._extract(inputs))

    def inputs(self, pixels: NDArray[np.uint8]) -> Tensor:
        images = self._runtime.images(pixels[..., ::-1] if self._wants_bgr else pixels)
        height, width = images.shape[2:]
        padding = (0, -width % self._divisor, 0, -height % self._divisor)
        return functional.pad(images.sub_(self._mean).div_(self._std), padding)

    def sample(self, shape: tuple[int, ...], inputs: Tensor) -> Any:
        from mmdet.structures import DetDataSample

        padded = tuple(inputs.shape[2:])
        shapes = {"img_shape": shape, "ori_shape": shape, "pad_shape": padded}
        return DetDataSample(
            metainfo=shapes | {"batch_input_shape": padded, "scale_factor": (1, 1)}
        )

    def freeze(self) -> None:
        self.model.eval().requires_grad_(False)
        self.model.backbone = fold_batch_norm(self.model.backbone)
        self._runtime.place(self.model)

    @torch.inference_mode()
    def predict(self, pixels: NDArray[np.uint8]) -> Boxes:
        inputs = self.inputs(pixels[None])
        (result,) = self.model.predict(
            inputs, [self.sample(pixels.shape[:2], inputs)], rescale=False
        )
        found = result.pred_instances.cpu().numpy()
        return Boxes(found.bboxes, found.labels, found.scores)

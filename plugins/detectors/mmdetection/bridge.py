"""Runs MMDetection on `mmcv-lite`, which has no compiled operators, or on a compiled mmcv."""

import sys
import warnings
from collections.abc import Callable
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import torchvision.ops
from torch import Tensor, nn

from lcl_core.errors import LclError


class _Operators(ModuleType):
    """Takes the place of `mmcv._ext`."""

    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        if offset:
            boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
        kept: Tensor = torchvision.ops.nms(boxes, scores, iou_threshold)
        return kept

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*_: object, **__: object) -> None:
            raise LclError(
                f"This MMDetection model needs the compiled operator '{name}'. "
                "Replace mmcv-lite with a compiled mmcv 2.1, or choose a model without it."
            )

        return missing


@cache
def load_mmdetection() -> bool:
    """Imports MMDetection and registers its parts. Returns whether its operators are ours."""
    try:
        import mmcv  # noqa: F401
    except ImportError as error:
        raise LclError(
            f"MMDetection needs OpenCV, which failed to load ({error}). On a server, install its "
            "system libraries: apt-get install libgl1 libglib2.0-0."
        ) from error
    bridged = find_spec("mmcv._ext") is None
    if bridged:
        operators = sys.modules["mmcv._ext"] = _Operators("mmcv._ext")
        operators.__spec__ = ModuleSpec("mmcv._ext", loader=None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import mmdet.models  # noqa: F401
        from mmengine.logging import MMLogger
        from mmengine.registry import init_default_scope

        MMLogger.get_instance("mmengine", log_level="ERROR")
        init_default_scope("mmdet")
    return bridged


def build_detector(config: dict[str, Any]) -> Any:
    """`config` must have passed `vetted`."""
    bridged = load_mmdetection()
    from mmcv.ops import RoIAlign
    from mmdet.registry import MODELS
    from mmengine import ConfigDict

    try:
        model: nn.Module = MODELS.build(ConfigDict(config))
    except (TypeError, KeyError, ValueError, AssertionError, AttributeError) as error:
        raise LclError(f"MMDetection cannot build this model: {error}") from error
    for module in model.modules():
        if bridged and isinstance(module, RoIAlign) and module.pool_mode == "avg":
            module.use_torchvision = True
    return model

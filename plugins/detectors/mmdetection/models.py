"""The models on offer, and the checks that any model config must pass."""

from typing import Any

from lcl_core.errors import LclError

from .bridge import load_mmdetection
from .config_files import inherit, read_model_config

STOCK = "mmdet::_base_/models/faster-rcnn_r50_fpn.py"

#: Names that MMDetection resolves itself, outside its registries.
_PLAIN_TYPES = {"nms", "soft_nms", "RoIAlign", "RoIPool"}


def tiny_lesion_model(width: int = 64) -> dict[str, Any]:
    """The stock Faster R-CNN, made narrow and shallow, with anchors from 6 pixels."""
    strides = [4, 8, 16]
    changes = {
        "backbone": {"depth": 18, "num_stages": 3, "strides": [1, 2, 2], "dilations": [1, 1, 1]}
        | {"out_indices": [0, 1, 2], "frozen_stages": -1},
        "neck": {"in_channels": [64, 128, 256], "out_channels": width, "num_outs": 3},
        "rpn_head": {
            "in_channels": width,
            "feat_channels": width,
            "anchor_generator": {"scales": [1.5, 2.5, 4], "ratios": [1.0], "strides": strides},
        },
        "roi_head": {
            "bbox_roi_extractor": {
                "roi_layer": {"output_size": 5, "sampling_ratio": 1},
                "out_channels": width,
                "featmap_strides": strides,
                "finest_scale": 16,
            },
            "bbox_head": {
                "in_channels": width,
                "fc_out_channels": 256,
                "roi_feat_size": 5,
                "reg_class_agnostic": True,
            },
        },
        "train_cfg": {
            "rpn": {"assigner": {"pos_iou_thr": 0.5, "neg_iou_thr": 0.3, "min_pos_iou": 0.1}},
            "rpn_proposal": {"nms_pre": 200, "max_per_img": 128},
            "rcnn": {"sampler": {"num": 96, "pos_fraction": 0.5}},
        },
        "test_cfg": {
            "rpn": {"nms_pre": 1500, "max_per_img": 1200},
            "rcnn": {"nms": {"iou_threshold": 0.3}},
        },
    }
    config: dict[str, Any] = inherit(read_model_config(STOCK), changes)
    return config


def model_config(name: str) -> dict[str, Any]:
    if name == "tiny-lesion":
        return tiny_lesion_model()
    return read_model_config(STOCK if name == "r50-fpn" else name)


def with_classes(config: Any, count: int) -> Any:
    if isinstance(config, list):
        return [with_classes(each, count) for each in config]
    if not isinstance(config, dict):
        return config
    return {k: count if k == "num_classes" else with_classes(v, count) for k, v in config.items()}


def vetted(config: Any) -> Any:
    """A copy that names only registered parts, and no checkpoint.

    MMDetection would import or evaluate any other `type`, and unpickle any checkpoint.
    """
    if isinstance(config, list):
        return [vetted(each) for each in config]
    if not isinstance(config, dict):
        return config
    if "type" in config and not _is_registered(config["type"]):
        raise LclError(
            f"The MMDetection config has the type '{config['type']}', which is not allowed."
        )
    dropped = ("init_cfg", "pretrained", "_scope_")
    return {key: vetted(value) for key, value in config.items() if key not in dropped}


def _is_registered(name: object) -> bool:
    load_mmdetection()
    from mmdet.registry import MODELS, TASK_UTILS

    if not isinstance(name, str):
        return False
    name = name.removeprefix("mmdet.")
    if name in _PLAIN_TYPES or name in MODELS.parent.module_dict:
        return True
    # Parts from these modules would fetch weights or evaluate a string themselves.
    refused = ("tracking", "timm_backbone", "language_models")
    part = MODELS.module_dict.get(name) or TASK_UTILS.module_dict.get(name)
    return part is not None and not any(word in part.__module__ for word in refused)

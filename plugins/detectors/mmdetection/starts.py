"""Starting weights for a detector."""

from pathlib import Path
from typing import Any

import torch

from lcl_core.errors import LclError
from lcl_core.files import digest
from lcl_core.toolkit.basics import log
from lcl_core.toolkit.networks import create_network, load_strictly, open_model, read_checkpoint

#: Layers whose size follows the number of classes.
_CLASS_LAYERS = ("cls", "reg", "conv_logits")
_WEIGHTS = "weights.safetensors"


def is_url(start: str) -> bool:
    return start.startswith(("https://", "http://"))


def checkpoint_file(start: str) -> Path | None:
    """The file that `start` stands for, downloaded if need be."""
    if start in ("imagenet", "random"):
        return None
    if not is_url(start):
        return Path(start) / _WEIGHTS if Path(start).is_dir() else Path(start)
    path = Path(torch.hub.get_dir()) / "checkpoints" / f"{digest(start)}.pth"
    if not path.exists():
        log.info("Downloading %s", start)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(start, str(path), progress=False)
        except OSError as error:
            raise LclError(
                f"detector.start: {start} could not be downloaded ({error}). "
                "Give a local copy, or --set detector.start=imagenet."
            ) from error
    return path


def trained_by_lcl(start: str) -> Any:
    """The detector's folder that `start` names, or whose weights it names."""
    path = None if is_url(start) else checkpoint_file(start)
    is_ours = path and path.name == _WEIGHTS and path.with_name("model.json").is_file()
    return open_model(path.parent, "detector") if path and is_ours else None


def imagenet_name(config: dict[str, Any]) -> str:
    backbone = config.get("backbone", {})
    if backbone.get("type") != "ResNet" or backbone.get("style", "pytorch") != "pytorch":
        raise LclError(
            "detector.start: imagenet serves ResNet backbones of the style 'pytorch'. "
            "For another, give a checkpoint or random."
        )
    return f"resnet{backbone['depth']}.tv_in1k"


def initialise(model: Any, config: dict[str, Any], start: str) -> None:
    model.init_weights()
    if start == "imagenet":
        weights = create_network(imagenet_name(config), pretrained=True).state_dict()
        wanted = model.backbone.state_dict().keys()
        load_strictly(model.backbone, {n: w for n, w in weights.items() if n in wanted}, start)
    elif path := checkpoint_file(start):
        weights = read_checkpoint(path)[0]
        for name, own in model.state_dict().items():
            other_classes = name in weights and weights[name].shape != own.shape
            if other_classes and any(word in name for word in _CLASS_LAYERS):
                weights[name] = own
        load_strictly(model, weights, path)

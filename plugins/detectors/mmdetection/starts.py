"""Starting weights for a detector."""

from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field

from lcl_core.errors import LclError
from lcl_core.files import digest, require_file
from lcl_core.toolkit.basics import log
from lcl_core.toolkit.networks import create_network, load_strictly, read_checkpoint, read_detector

#: Layers whose size follows the number of classes.
_CLASS_LAYERS = ("cls", "reg", "conv_logits")

#: A file or a model is a `Path`, so that its contents key the stage and its record is followed.
Start = Annotated[
    Literal["imagenet", "random"] | Annotated[str, Field(pattern="^https?://")] | Path,
    Field(union_mode="left_to_right"),
]


def stored_at(start: Start) -> Path | None:
    """The file or the model that `start` stands for, downloaded if need be."""
    if isinstance(start, Path):
        if not start.is_dir():
            require_file(start, megabytes=20_000)
        return start
    if start in ("imagenet", "random"):
        return None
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


def imagenet_name(config: dict[str, Any]) -> str:
    backbone = config.get("backbone", {})
    if backbone.get("type") != "ResNet" or backbone.get("style", "pytorch") != "pytorch":
        raise LclError(
            "detector.start: imagenet serves ResNet backbones of the style 'pytorch'. "
            "For another, give a checkpoint or random."
        )
    return f"resnet{backbone['depth']}.tv_in1k"


def initialise(model: Any, config: dict[str, Any], start: Start) -> None:
    model.init_weights()
    if start == "imagenet":
        weights = create_network(imagenet_name(config), pretrained=True).state_dict()
        wanted = model.backbone.state_dict().keys()
        load_strictly(model.backbone, {n: w for n, w in weights.items() if n in wanted}, start)
    elif path := stored_at(start):
        weights = read_detector(path).state.weights if path.is_dir() else read_checkpoint(path)[0]
        for name, own in model.state_dict().items():
            other_classes = name in weights and weights[name].shape != own.shape
            if other_classes and any(word in name for word in _CLASS_LAYERS):
                weights[name] = own
        load_strictly(model, weights, path)

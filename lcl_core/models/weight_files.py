"""Finds out which network a weight file is for, and how its inputs were normalised."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lcl_core.errors import LclError
from lcl_core.files import read_json
from lcl_core.models.folder import DESCRIPTION, WEIGHTS
from lcl_core.models.foreign import misfit, read_checkpoint, read_record
from lcl_core.models.hub import PROCESSOR_CONFIG, TIMM_CONFIG, fetch
from lcl_core.models.networks import create_network, is_architecture, usual_inputs
from lcl_core.models.start import HUB, EncoderStart
from lcl_core.models.translation import Weights, translated, unwrapped
from lcl_core.support.progress import log

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_VIT_SIZES = {192: "tiny", 384: "small", 768: "base", 1024: "large", 1280: "huge", 1536: "giant"}
#: The usual networks that have a weight of each name.
_FAMILIES = {
    "layer4.0.conv1.weight": [
        *(f"resnet{depth}" for depth in (18, 34, 50, 101, 152)),
        *("resnext50_32x4d", "wide_resnet50_2"),
    ],
    "stages.3.blocks.0.gamma": [f"convnext_{size}" for size in ("tiny", "small", "base", "large")],
}
#: MAE's decoder, and the heads of DINO and DINOv2.
_TRAINING_PARTS = ("decoder_embed.", "decoder_blocks.", "head.mlp.0.", "head.last_layer.")
#: Arguments in timm's config.json that leave the network's arithmetic as it is.
_HARMLESS = {"img_size", "dynamic_img_size", "dynamic_img_pad", "num_classes", "drop_path_rate"}


def completed(start: EncoderStart, chosen: Collection[str], saved: bool = False) -> EncoderStart:
    """With a local weight file, if it has any, and that file's architecture, mean and std.

    `chosen` has the keys that the user set. A `saved` run's start gets what it had in that run.
    """
    if start.architecture.startswith(HUB):
        named = {"architecture": EncoderStart().architecture, "weights": fetch(start.architecture)}
        hub = completed(start.model_copy(update=named), {*chosen} - {"architecture"}, saved)
        if start.pretrained and not start.weights:
            return hub
        start, chosen = hub.model_copy(update={"weights": start.weights}), [*hub.dump()]
    if start.weights is None:
        return start
    path = fetch(start.weights.as_posix()) if start.on_hub else start.weights
    if path.name == WEIGHTS and (path.parent / DESCRIPTION).is_file():
        raise LclError(f"{path}: is part of a model. Give its folder, which says what trained it.")
    weights = read_checkpoint(path)[0]
    told = read_record(path).get("encoder") or _beside(path, weights)
    names = [start.architecture]
    if "architecture" not in chosen:
        names.insert(1 if saved else 0, told.get("architecture") or start.architecture)
        names += _likely(unwrapped(weights))
    architecture = _first_fitting(names, weights, path)
    found = {"architecture": architecture, "weights": path}
    tagged = "architecture" in chosen and "." in architecture
    for key in _IMAGENET:
        own, theirs = getattr(start, key), told.get(key)
        if own and theirs and not (key in chosen or np.allclose(own, theirs, atol=1e-4)):
            raise LclError(
                f"{path}: was trained with the {key} {list(theirs)}, and the preset has "
                f"{list(own)}. To take the file's: --set encoder.mean=null --set encoder.std=null"
            )
        if not (own or theirs or tagged or saved):
            if not _is_foundation(weights):
                raise _unknown_normalisation(path, architecture)
            log.info("%s: taking ImageNet's %s, as MAE, RETFound and DINO do.", path, key)
            theirs = _IMAGENET[key]
        usual = getattr(usual_inputs(architecture), key, _IMAGENET[key])
        found[key] = own or theirs or usual
    return type(start).parse(dict(start) | found, str(path))


def _is_foundation(weights: Weights) -> bool:
    """By what MAE, DINO and DINOv2 leave in a checkpoint beside the encoder."""
    encoder = unwrapped(weights)
    if any(sign in name for name in weights for sign in _TRAINING_PARTS):
        return "pos_embed" in encoder
    # BEiT and Transformers' ViT have a mask token too, and are trained with a mean of 0.5.
    is_dinov2 = not _by_transformers(weights) or "blocks.0.ls1.gamma" in encoder
    return is_dinov2 and encoder.keys() >= {"mask_token", "pos_embed"}


def _by_transformers(weights: Weights) -> bool:
    return any("embeddings." in name for name in weights)


def _beside(path: Path, weights: Weights) -> dict[str, Any]:
    """What the configs that timm or Transformers save beside their weights say."""
    config, processor = (_map_in(path.parent / name) for name in (TIMM_CONFIG, PROCESSOR_CONFIG))
    name = config.get("architecture")
    # A folder of downloads may hold another model's config.
    if isinstance(name, str) and is_architecture(name) and not _misfit(name, weights):
        if changed := sorted({*(config.get("model_args") or ())} - _HARMLESS):
            raise LclError(
                f"{path.parent / TIMM_CONFIG}: changes {name} ({', '.join(changed)}), and only "
                "timm's own architectures can be encoders."
            )
        inputs = config.get("pretrained_cfg") or config
        return {"architecture": name} | {key: inputs.get(key) for key in _IMAGENET}
    return {key: processor.get(f"image_{key}") for key in _IMAGENET if _by_transformers(weights)}


def _map_in(path: Path) -> dict[str, Any]:
    content = read_json(path) if path.is_file() else {}
    return content if isinstance(content, dict) else {}


def _likely(weights: Weights) -> Iterator[str]:
    if (patches := weights.get("patch_embed.proj.weight")) is not None:
        stem = f"vit_{_VIT_SIZES.get(len(patches))}_patch{patches.shape[-1]}"
        if "blocks.0.ls1.gamma" in weights:
            registers = weights.keys() & {"register_tokens", "reg_token"}
            stem += "_reg4_dinov2" if registers else "_dinov2"
        yield from filter(is_architecture, [stem, f"{stem}_224"])
    for sign, names in _FAMILIES.items():
        yield from names if sign in weights else ()


def _misfit(architecture: str, weights: Weights) -> str | None:
    with torch.device("meta"):
        network = create_network(architecture, pretrained=False)
    return misfit(network, translated(weights, network))


def _first_fitting(names: Sequence[str], weights: Weights, path: Path) -> str:
    problems = {}
    for name in dict.fromkeys(names):
        if not (problem := _misfit(name, weights)):
            return name
        problems[name] = problem
    encoder = unwrapped(weights)
    if "fc_norm.weight" in encoder and any("missing: norm." in p for p in problems.values()):
        raise LclError(
            f"{path}: was fine-tuned with its last norm after the pooling (fc_norm), and an "
            "encoder needs it before. Give the pretrained checkpoint that it started from."
        )
    likely = next(_likely(encoder), None) or ""
    name = likely if likely.startswith("vit") and likely in problems else names[0]
    raise LclError(
        f"{path}: does not fit the model {name}; {problems[name]}. Every weight of the encoder "
        "must be filled. If it is another network's, name that: --set encoder.architecture=NAME."
    )


def _unknown_normalisation(path: Path, architecture: str) -> LclError:
    imagenet = " ".join(f"--set 'encoder.{key}={list(each)}'" for key, each in _IMAGENET.items())
    return LclError(
        f"{path}: fits {architecture.partition('.')[0]}, but does not say the mean and std of the "
        "inputs that it was trained with. Give them, or name the timm weights that it descends "
        "from (encoder.architecture=NAME.TAG). For ImageNet's, which torchvision, MAE, RETFound "
        f"and DINO use:\n  {imagenet}"
    )

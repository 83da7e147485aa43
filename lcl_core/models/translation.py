"""Gives other programs' weights the names and sizes that timm's networks have."""

import re
import sys
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

Weights = dict[str, Tensor]

#: What training scripts call the encoder within their model, outermost first.
_WRAPPERS = ("teacher.", "model.", "backbone.", "base_encoder.", "encoder_q.", "encoder.")
#: What only their training needed.
_DISPOSABLE = ("decoder", "mask_token", "head.", "dino_head.", "ibot_head.", "fc.")
_PATCHES = "patch_embed.proj.weight"
#: From the names of Hugging Face's ViT and DINOv2.
_RENAMED = {
    r"^(vit|dinov2)\.": "",
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.": "",
    r"^encoder\.layer\.": "blocks.",
    r"^layernorm\.": "norm.",
    r"^(pooler|classifier)\.": "head.",
    r"attention\.output\.dense": "attn.proj",
    r"intermediate\.dense": "mlp.fc1",
    r"output\.dense": "mlp.fc2",
    r"layernorm_before": "norm1",
    r"layernorm_after": "norm2",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
}


def unwrapped(weights: Weights) -> Weights:
    """The encoder's weights, out of whatever held it."""
    if any(name.endswith("patch_embeddings.projection.weight") for name in weights):
        return _from_transformers(weights)
    for prefix in _WRAPPERS:
        inner = {n.removeprefix(prefix): w for n, w in weights.items() if n.startswith(prefix)}
        # Beside it may lie a twin of its size, and heads.
        if len(inner) > len(weights) / 4:
            weights = inner
    if "cls_token" not in weights:
        return weights
    # DINOv2 trains its blocks in numbered chunks.
    return {re.sub(r"^blocks\.\d+\.(?=\d)", "blocks.", n): each for n, each in weights.items()}


def translated(weights: Weights, network: Any) -> Weights:
    """Nothing is made up, and only heads and decoders are dropped, so a strict load still tells."""
    own, weights = network.state_dict(), unwrapped(weights)
    convert = getattr(sys.modules[type(network).__module__], "checkpoint_filter_fn", None)
    if convert and any(n not in weights or weights[n].shape != own[n].shape for n in own):
        # Weights of another network can make it fail in any way. The strict load says how.
        with suppress(Exception):
            # timm would stretch patches of another size, which gives another model.
            patches = {n: w for n, w in weights.items() if n == _PATCHES and w.ndim == 4}
            weights = convert(dict(weights), network) | patches
    head = network.pretrained_cfg.get("classifier") or ()
    spare = (*_DISPOSABLE, *(f"{name}." for name in ([head] if isinstance(head, str) else head)))
    return {n: each for n, each in weights.items() if n in own or not n.startswith(spare)}


def _from_transformers(weights: Weights) -> Weights:
    result = {}
    for name, tensor in weights.items():
        for old, new in _RENAMED.items():
            name = re.sub(old, new, name)
        result[name] = tensor
    for name in list(result):
        parts = [name.replace(".query.", f".{part}.") for part in ("query", "key", "value")]
        if ".query." in name and result.keys() >= {*parts}:
            joined = name.replace("attention.attention.query", "attn.qkv")
            result[joined] = torch.cat([result.pop(part) for part in parts])
    return result

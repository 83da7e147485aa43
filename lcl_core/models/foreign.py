"""Reads other programs' weight files without running code from them."""

import pickle
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from lcl_core.errors import LclError, examples
from lcl_core.files import require_file


class _Inert:
    """Stands in for training logs and the like, which checkpoints carry beside their weights."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


_IGNORED = (
    "mmengine.logging.history_buffer.HistoryBuffer",
    "builtins.getattr",
    "argparse.Namespace",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
)


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors by name, and the checkpoint's `meta` if it has one."""
    require_file(path, megabytes=20_000)
    try:
        if path.suffix == ".safetensors":
            return load_file(path), {}
        with torch.serialization.safe_globals([(_Inert, name) for name in _IGNORED]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise LclError(
            f"{path}: is not a file of plain weights, and loading it could run code. "
            "Save the model's state_dict() by itself."
        ) from error
    except (SafetensorError, RuntimeError, EOFError, ValueError, LookupError) as error:
        raise LclError(f"{path}: not a readable weight file ({error!r:.100}).") from error
    content = content if isinstance(content, dict) else {}
    weights = content.get("state_dict", content)
    if not weights or not all(isinstance(each, Tensor) for each in weights.values()):
        raise LclError(f"{path}: does not hold a state dict.")
    plain = {name.removeprefix("module."): each for name, each in weights.items()}
    return plain, content.get("meta") or {}


def load_strictly(module: nn.Module, weights: dict[str, Tensor], where: object) -> None:
    """Every weight must be there and fit. Batch counters, which old files lack, may be missing."""
    own = module.state_dict()
    counters = {name: each for name, each in own.items() if name.endswith("num_batches_tracked")}
    weights = counters | weights
    for problem, names in {
        "missing": own.keys() - weights.keys(),
        "unexpected": weights.keys() - own.keys(),
        "of another shape": {n for n in own.keys() & weights if own[n].shape != weights[n].shape},
    }.items():
        if names:
            raise LclError(
                f"{where}: does not fit the model; {problem}: {examples(sorted(names))}."
            )
    module.load_state_dict(weights)

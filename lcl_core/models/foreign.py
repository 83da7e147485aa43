"""Reads other programs' weight files without running code from them."""

import json
import pickle
import re
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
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
    "pathlib.PosixPath",
    "pathlib.WindowsPath",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
)
#: Where training scripts keep the weights. Of a student and a teacher, the teacher is the better.
_PLACES = ("teacher", "state_dict", "model", "model_state_dict")
_RECORD = "lcl"


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors by name, and the checkpoint's `meta` if it has one."""
    content = _read(path)
    weights = next((content[p] for p in _PLACES if isinstance(content.get(p), dict)), content)
    if not weights or not all(isinstance(each, Tensor) for each in weights.values()):
        raise LclError(
            f"{path}: does not hold a state dict, by itself or under {', '.join(_PLACES)}."
        )
    plain = {re.sub(r"^(module\.|_orig_mod\.)+", "", str(n)): each for n, each in weights.items()}
    return plain, content.get("meta") or {}


def write_weights(
    path: Path, weights: Mapping[str, Tensor], record: dict[str, Any], as_safetensors: bool
) -> None:
    """A plain state dict to other programs, in which `read_record` finds `record`."""
    tensors = OrderedDict((name, each.contiguous()) for name, each in weights.items())
    if as_safetensors:
        path.write_bytes(save(tensors, {_RECORD: json.dumps(record)}))
    else:
        # Torch keeps its modules' versions here, and passes over a name that is no module's.
        vars(tensors)["_metadata"] = {_RECORD: {"record": json.dumps(record)}}
        with path.open("wb") as file:
            torch.save(tensors, file)


def read_record(path: Path) -> dict[str, Any]:
    """What `write_weights` put beside the weights. Other programs' files have nothing."""
    text = getattr(_read(path), "_metadata", {}).get(_RECORD, {}).get("record")
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError) as error:
        raise LclError(f"{path}: its record is damaged. Export the model again.") from error


def _read(path: Path) -> dict[str, Any]:
    require_file(path, megabytes=20_000)
    try:
        if path.suffix.lower() == ".safetensors":
            content = OrderedDict(load_file(path))
            with safe_open(path, "pt") as file:
                record = (file.metadata() or {}).get(_RECORD)
            vars(content)["_metadata"] = {_RECORD: {"record": record}}
            return content
        with torch.serialization.safe_globals([(_Inert, name) for name in _IGNORED]):
            # Mapped, so that an optimiser's state, often most of the file, is never read.
            content = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:
        raise LclError(
            f"{path}: is not a file of plain weights, and loading it could run code. "
            "Save the model's state_dict() by itself."
        ) from error
    except (SafetensorError, RuntimeError, EOFError, ValueError, LookupError, OSError) as error:
        raise LclError(f"{path}: not a readable weight file ({error!r:.100}).") from error
    return content if isinstance(content, dict) else {}


def load_strictly(module: nn.Module, weights: dict[str, Tensor], where: object) -> None:
    if problem := misfit(module, weights):
        raise LclError(f"{where}: does not fit the model; {problem}.")
    module.load_state_dict(dict(module.state_dict()) | weights)


def misfit(module: nn.Module, weights: dict[str, Tensor]) -> str | None:
    """Every weight must be there and fit. Batch counters, which old files lack, may be missing."""
    own = module.state_dict()
    for problem, names in {
        "missing": {n for n in own.keys() - weights if not n.endswith("num_batches_tracked")},
        "unexpected": weights.keys() - own.keys(),
        "of another shape": {n for n in own.keys() & weights if own[n].shape != weights[n].shape},
    }.items():
        if names:
            return f"{problem}: {examples(sorted(names))}"
    return None

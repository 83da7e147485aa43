"""A model on disk: JSON and safetensors, so loading runs no stored code."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import numpy as numpy_tensors

from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import digest, file_digest, replacing
from lcl_core.support.formats import read_stamped, write_stamped

if TYPE_CHECKING:
    from torch import Tensor

DESCRIPTION, WEIGHTS, SEEN = "model.json", "weights.safetensors", "trained_on.safetensors"
#: The description comes last, because it vouches for the others.
FILES = (WEIGHTS, SEEN, DESCRIPTION)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    description: dict[str, Any]

    @property
    def kind(self) -> str:
        return str(self.description["kind"])

    @property
    def identity(self) -> str:
        return digest(self.description)

    def __getitem__(self, key: str) -> Any:
        if key not in self.description:
            raise LclError(f"{self.path / DESCRIPTION}: '{key}' is missing.")
        return self.description[key]

    def weights(self) -> dict[str, "Tensor"]:
        from safetensors.torch import load_file

        return load_file(self._verified(WEIGHTS))

    def seen(self) -> Seen:
        return Seen(**numpy_tensors.load_file(self._verified(SEEN)))

    def _verified(self, name: str) -> Path:
        path = self.path / name
        if not path.is_file() or file_digest(path) != self["sha256"].get(name):
            raise LclError(f"{path}: is missing, damaged, or from another model. Copy it again.")
        return path


def open_model(path: Path, *kinds: str) -> ModelFolder:
    """Opens a model of one of `kinds`, or finds it in a run's folder."""
    for folder in (path, *(path / kind for kind in kinds)):
        if (folder / DESCRIPTION).is_file():
            model = ModelFolder(folder, read_stamped(folder / DESCRIPTION, "model"))
            if model["kind"] in kinds:
                return model
            advice = ""
            if model.kind == "encoder" and "grader" in kinds:
                advice = f" It has no trained head: make one with lcl run --encoder {path}."
            raise LclError(
                f"{path}: holds a model of the kind '{model.kind}', not a {kinds[0]}.{advice}"
            )
    raise LclError(f"{path}: not an LCL {kinds[0]}. It has no {DESCRIPTION}.")


def save_model(
    path: Path, kind: str, description: dict[str, Any], weights: dict[str, "Tensor"], seen: Seen
) -> ModelFolder:
    from safetensors.torch import save

    tensors = {name: each.detach().cpu().contiguous().clone() for name, each in weights.items()}
    for name, content in ((WEIGHTS, save(tensors)), (SEEN, numpy_tensors.save(vars(seen)))):
        with replacing(path / name) as scratch:
            scratch.write_bytes(content)
    digests = {name: file_digest(path / name) for name in (WEIGHTS, SEEN)}
    write_stamped(path / DESCRIPTION, "model", {"kind": kind} | description | {"sha256": digests})
    return open_model(path, kind)

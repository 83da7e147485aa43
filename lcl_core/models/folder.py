"""A model on disk: JSON and safetensors, so loading runs no stored code."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import numpy as numpy_tensors
from safetensors import safe_open

from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import digest, file_digest, replacing
from lcl_core.models.graph import Graph
from lcl_core.support.formats import read_stamped, stamp, write_stamped

if TYPE_CHECKING:
    from torch import Tensor

DESCRIPTION, WEIGHTS, SEEN = "model.json", "weights.safetensors", "trained_on.safetensors"
#: A run's folder has one of each of these names for the model of that kind.
KINDS = ("detector", "encoder", "grader")
#: Starts the names of the tensors that hold graphs' bytes. In the weights' file, a graph cannot be
#: parted from the weights that it was made from.
_GRAPH = "graph."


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
        if key == "encoder" and key not in self.description and "detector" in self.description:
            raise LclError(f"{self.path}: grades by lesions alone, and has no encoder.")
        if key not in self.description:
            raise LclError(f"{self.path / DESCRIPTION}: '{key}' is missing.")
        return self.description[key]

    def weights(self) -> dict[str, "Tensor"]:
        from safetensors.torch import load_file

        tensors = load_file(self.verified(WEIGHTS))
        return {name: each for name, each in tensors.items() if not name.startswith(_GRAPH)}

    @cached_property
    def graphs(self) -> dict[str, Graph]:
        """Of a compiled model's parts: `detector`, `encoder` and `head`."""
        if not (precisions := self.description.get("graphs")):
            return {}
        with safe_open(self.verified(WEIGHTS), "np") as file:
            if missing := [name for name in precisions if _GRAPH + name not in file.keys()]:  # noqa: SIM118
                raise LclError(f"{self.path / WEIGHTS}: has no graph of the {missing[0]}.")
            return {
                name: Graph(file.get_tensor(_GRAPH + name).tobytes(), precision, self.path)
                for name, precision in precisions.items()
            }

    def seen(self) -> Seen:
        return Seen(**numpy_tensors.load_file(self.verified(SEEN)))

    def verified(self, name: str) -> Path:
        path = self.path / name
        if not path.is_file() or file_digest(path) != self["sha256"].get(name):
            raise LclError(f"{path}: is missing, damaged, or from another model. Copy it again.")
        return path


def model_at(path: Path) -> ModelFolder | None:
    """The model of any kind in this very folder. Another program's `model.json` is none."""
    file = path / DESCRIPTION
    if not (file.is_file() and (path / SEEN).exists()):
        return None
    return ModelFolder(path, read_stamped(file, "model"))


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


def under(prefix: str, weights: dict[str, "Tensor"]) -> dict[str, "Tensor"]:
    return {n.removeprefix(prefix): each for n, each in weights.items() if n.startswith(prefix)}


def save_model(
    path: Path,
    kind: str,
    description: dict[str, Any],
    weights: dict[str, "Tensor"],
    seen: Seen,
    graphs: Mapping[str, Graph] | None = None,
) -> ModelFolder:
    import torch
    from safetensors.torch import save

    tensors = {name: each.detach().cpu().contiguous().clone() for name, each in weights.items()}
    if graphs:
        description = description | {"graphs": {n: each.precision for n, each in graphs.items()}}
        for name, each in graphs.items():
            tensors[_GRAPH + name] = torch.frombuffer(bytearray(each.data), dtype=torch.uint8)
    with replacing(path / WEIGHTS) as scratch:
        scratch.write_bytes(save(tensors))
    return describe_model(path, {"kind": kind} | description, file_digest(path / WEIGHTS), seen)


def describe_model(
    path: Path, description: dict[str, Any], weights_digest: str, seen: Seen
) -> ModelFolder:
    """Writes all but the weights. The description comes last, because it vouches for the rest."""
    with replacing(path / SEEN) as scratch:
        scratch.write_bytes(numpy_tensors.save(seen.arrays()))
    digests = {WEIGHTS: weights_digest, SEEN: file_digest(path / SEEN)}
    content = {key: value for key, value in description.items() if key not in stamp("model")}
    write_stamped(path / DESCRIPTION, "model", content | {"sha256": digests})
    return ModelFolder(path, read_stamped(path / DESCRIPTION, "model"))

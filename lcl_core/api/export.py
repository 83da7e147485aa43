"""`lcl export`: a model for use without LCL."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lcl_core.config.named_models import locate
from lcl_core.errors import LclError, suggest
from lcl_core.files import StrPath, replacing
from lcl_core.inference.portable import PortableGrader
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.models.encoder import Embedder
from lcl_core.models.exported import SAFETENSORS, export_record
from lcl_core.models.folder import ModelFolder, open_model
from lcl_core.models.foreign import write_weights
from lcl_core.models.graph_making import to_onnx
from lcl_core.training.host import own_randomness

FORMATS = ("onnx", "torchvision", "timm")

_HOW_TO_PREPARE = (
    "Crop the photograph to its field of view; pad it with black to a square, or stretch it, as "
    "`fit` says; resize to `size` with antialiasing; give RGB from 0 to 1 as (n, 3, size, size). "
    "The graph normalises by mean and std itself."
)


def export(model: StrPath, format: str, out: StrPath) -> None:
    """`model` is a grader's folder or an encoder's. `out` must not exist yet.

    A state dict is written as safetensors if `out` ends so, and otherwise by `torch.save`.
    """
    if format not in FORMATS:
        raise LclError(f"'{format}' is not an export format. {suggest(format, FORMATS)}")
    if Path(out).exists():
        raise LclError(f"{out}: exists. Choose another name, or remove it.")
    folder = open_model(locate(model), "grader", "encoder")
    as_safetensors = Path(out).suffix.lower() == SAFETENSORS
    if as_safetensors if format == "onnx" else Path(out).suffix.lower() == ".onnx":
        raise LclError(f"{out}: is not a name for --format {format}. Change one of the two.")
    with replacing(Path(out)) as scratch, own_randomness():
        if format == "onnx":
            scratch.write_bytes(_onnx(folder))
        else:
            write_weights(
                scratch, _state_dict(folder, format), export_record(folder), as_safetensors
            )


def _state_dict(folder: ModelFolder, format: str) -> dict[str, Tensor]:
    """The encoder alone."""
    encoder = Embedder.load(folder).encoder
    if changes := sorted(encoder.spec.keys() & {"without", "flatten_lighting"}):
        raise LclError(
            f"{folder.path}: its encoder has {' and '.join(changes)} set, which a state dict "
            "cannot tell another program. Use --format onnx."
        )
    weights: dict[str, Tensor] = dict(encoder.network.state_dict())
    if format == "torchvision":
        from torchvision import models

        name = encoder.spec["architecture"].partition(".")[0]
        theirs = models.get_model(name).state_dict() if name in models.list_models(models) else {}
        shapes = {key: each.shape for key, each in theirs.items() if not key.startswith("fc.")}
        if shapes != {key: each.shape for key, each in weights.items()}:
            raise LclError(f"torchvision has no model with {name}'s layout. Use --format timm.")
    return weights


def _onnx(folder: ModelFolder) -> bytes:
    metadata: dict[str, Any] = {"notice": "Research software; not a diagnosis."}
    network: nn.Module
    if folder.kind == "grader":
        grader = GraderModel.open(folder.path)
        network, outputs = PortableGrader(grader), ["score"]
        preprocessing, scale = network.preprocessing.dump(), grader.decision.scale
        # The graph applies the correction itself, and does not judge oedema.
        metadata |= grader.decision.model_dump(mode="json", exclude={"correction", "oedema"})
        metadata["scale"] = scale.model_dump(include={"names", "first"})
        if grader.detector:
            outputs.append("maps")
            metadata["lesions"] = grader.detector.state.classes
    else:
        network, outputs = Embedder.load(folder), ["features"]
        preprocessing = folder["preprocessing"]
    metadata["preprocessing"] = preprocessing | {"steps": _HOW_TO_PREPARE}
    proto = to_onnx(
        network,
        torch.zeros(2, 3, preprocessing["size"], preprocessing["size"]),
        input_names=["image"],
        output_names=outputs,
        dynamic_shapes=({0: "n"},),
    )
    for key, value in metadata.items():
        proto.metadata_props.add(key=key, value=json.dumps(value))
    return bytes(proto.SerializeToString())

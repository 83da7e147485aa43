"""Turns networks into ONNX graphs, and those into int8."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lcl_core.errors import LclError
from lcl_core.models.graph import EXTERNAL_FILE, Graph, load_onnxruntime
from lcl_core.support.logs import quiet
from lcl_core.training.host import own_randomness

_IN_INT8 = ["Conv", "MatMul", "Gemm", "Add", "Relu", "Clip", "MaxPool", "Resize"]


class FromBytes(nn.Module):
    """As `Runtime.images`."""

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.permute(0, 3, 1, 2).float() / 255


def to_onnx(network: nn.Module, example: Tensor, **options: Any) -> onnx.ModelProto:
    with _quietly(), own_randomness():
        try:
            program = torch.onnx.export(network.eval(), (example,), verbose=False, **options)
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise LclError(f"The network has no ONNX form: {cause}") from error
    assert program is not None
    proto = program.model_proto
    # The exporter notes source lines on each node, and they hold this machine's paths.
    for node in proto.graph.node:
        del node.metadata_props[:]
    return proto


def to_graph(network: nn.Module, example: NDArray[Any]) -> Graph:
    """`example` is one photograph's input, on which the graph must give the network's answer."""
    batch = torch.tensor(example[None])
    graph = _graph(to_onnx(network, batch, input_names=["input"]), "fp32")
    with torch.inference_mode():
        expected = network(batch)[0].numpy()
    if not np.allclose(graph(example), expected, 1e-3, 1e-3 * max(1, np.abs(expected).max())):
        raise LclError("The network's ONNX form gives other answers than the network does.")
    return graph


def to_int8(graph: Graph, inputs: Iterable[NDArray[np.uint8]]) -> Graph:
    """Each activation gets the range that it has on `inputs`."""
    load_onnxruntime()
    from onnxruntime.quantization import QuantType, quantize_static

    proto = onnx.load_from_string(graph.data)
    batches = ({"input": _with_black_and_white(each)[None]} for each in inputs)
    # It gives the logits or the features, for which 256 levels are too few.
    last = [node.name for node in proto.graph.node if node.op_type in _IN_INT8[:3]][-1:]
    with TemporaryDirectory() as folder, _quietly():
        quantize_static(
            proto,
            out := Path(folder, "int8.onnx"),
            SimpleNamespace(get_next=lambda: next(batches, None)),
            op_types_to_quantize=_IN_INT8,
            nodes_to_exclude=last,
            per_channel=True,
            # Processors without VNNI add two products in 16 bits. With weights of 7 bits that
            # cannot overflow, so all processors get the same sums.
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
        )
        return _graph(onnx.load_from_string(out.read_bytes()), "int8")


def _with_black_and_white(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The first layer then gets the bytes' own 256 levels. Rounding them to any others distorts
    faint contrasts, which can double the change in a score."""
    pixels = pixels.copy()
    pixels.flat[0], pixels.flat[-1] = 0, 255
    return pixels


def _graph(proto: onnx.ModelProto, precision: str) -> Graph:
    # A layer may have that word in its name. Another as long leaves the file well formed.
    return Graph(proto.SerializeToString().replace(EXTERNAL_FILE, b"position"), precision)


@contextmanager
def _quietly() -> Iterator[None]:
    # The quantiser logs to the root logger, and would give it a handler if it had none.
    root, handler = logging.getLogger(), logging.NullHandler()
    root.addHandler(handler)
    try:
        with quiet(root), quiet(logging.getLogger("torch.onnx")), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        root.removeHandler(handler)

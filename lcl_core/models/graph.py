"""A network as an ONNX graph, which onnxruntime runs on a CPU with no need of torch."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lcl_core.errors import LclError

#: The key under which a graph names another file to read. Looking for these bytes misses none,
#: and spares importing a parser that takes longer than grading a photograph does.
EXTERNAL_FILE = b"location"
_REMEDY = "Compile it again (lcl compile), or do without its graphs (--precision fp32)."


def load_onnxruntime() -> Any:
    # Otherwise it sends usage events to its makers, and a clinic's server must call nobody.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


@dataclass(frozen=True)
class Graph:
    """Takes one photograph at a time, on the caller's thread. Many threads may call at once."""

    data: bytes = field(repr=False)
    precision: str = "fp32"
    #: What an error calls it.
    origin: object = field(default="The model", compare=False)

    def __call__(self, values: NDArray[Any]) -> NDArray[np.float32]:
        return self._session.run(None, {"input": values[None]})[0][0]

    def opened(self) -> Self:
        """Ready for threads. Raises `LclError` now if it cannot run."""
        _ = self._session
        return self

    @cached_property
    def _session(self) -> Any:
        if EXTERNAL_FILE in self.data:
            raise LclError(f"{self.origin}: its graph names another file to read. {_REMEDY}")
        onnxruntime = load_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            return onnxruntime.InferenceSession(
                self.data, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # Its errors share no narrower base.
            raise LclError(
                f"{self.origin}: its graph does not load ({error}). {_REMEDY}"
            ) from error

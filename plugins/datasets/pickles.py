"""Reads a pickle of plain values and NumPy numbers. Anything else in it is refused, not run."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from lcl_core.errors import LclError
from lcl_core.files import require_file


class _NumberType:
    """Stands in for `numpy.dtype`, whose own unpickling trusts what it is told."""

    def __init__(self, code: str, *_: object) -> None:
        if np.dtype(code).kind not in "iufb":
            raise pickle.UnpicklingError(f"it holds values of type {code}")
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code


class _Array(list[Any]):
    def __init__(self, *_: object) -> None:
        super().__init__()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.extend(_from_buffer(data, kind, shape, "F" if fortran else "C"))


def _from_buffer(data: bytes, kind: _NumberType, shape: tuple[int, ...], order: Any = "C") -> Any:
    return np.frombuffer(data, kind.code).reshape(shape, order=order).tolist()


_STAND_INS = {
    ("numpy", "dtype"): _NumberType,
    ("numpy", "ndarray"): _Array,
    ("numpy.core.multiarray", "_reconstruct"): _Array,
    ("numpy.core.multiarray", "scalar"): lambda kind, data: _from_buffer(data, kind, ()),
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),
    ("collections", "OrderedDict"): dict,
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if stand_in := _STAND_INS.get((module.replace("._core", ".core"), name)):
            return stand_in
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def read_plain_pickle(path: Path) -> Any:
    require_file(path, megabytes=500)
    try:
        return _PlainUnpickler(io.BytesIO(path.read_bytes())).load()
    except Exception as error:  # A damaged pickle fails with errors of any type.
        raise LclError(f"{path}: not a pickle of plain data: {error}.") from error

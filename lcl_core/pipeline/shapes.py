"""A lesion's shape as text, so that the marks of a large set take little memory until needed."""

import base64
import math
import zlib

import numpy as np
from numpy.typing import NDArray

Shape = NDArray[np.bool_]


def encode_shape(shape: Shape) -> str:
    bits = base64.b64encode(zlib.compress(np.packbits(shape).tobytes())).decode()
    return f"{shape.shape[0]} {shape.shape[1]} {bits}"


def decode_shape(text: str) -> Shape:
    height, width, bits = text.split()
    packed = np.frombuffer(zlib.decompress(base64.b64decode(bits)), np.uint8)
    return np.unpackbits(packed, count=int(height) * int(width)).view(bool).reshape(int(height), -1)


def within(shape: Shape, box: NDArray[np.float64], clipped: NDArray[np.float64]) -> Shape:
    """The part of a box's shape that lies in `clipped`, a part of that box."""
    sides = box[2:] - box[:2]
    if (clipped == box).all() or not (clipped[2:] > clipped[:2]).all():
        return shape
    (left, top), (right, bottom) = (clipped.reshape(2, 2) - box[:2]) / sides * shape.shape[::-1]
    return shape[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]

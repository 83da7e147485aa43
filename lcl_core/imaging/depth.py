"""Brings samples of more than 8 bits down to 8, whatever part of their 16 they use."""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL.TiffImagePlugin import PLANAR_CONFIGURATION, TiffImageFile

_WHITE = 0xFFFF
_OTHER_BYTE = {";16B": ";16L", ";16L": ";16B", ";16N": ";16" + "LB"[sys.byteorder == "little"]}
#: A JPEG 2000 codestream starts so, and has its first channel's precision this far in.
_CODESTREAM, _PRECISION_AT = b"\xff\x4f\xff\x51", 42


def to_8_bits(pixels: NDArray[np.generic], bits: int | None = None) -> NDArray[np.uint8]:
    """`bits` is the depth that the file declares. 16 says nothing, since cameras put 12 in it."""
    if pixels.dtype == np.uint8:
        return pixels.astype(np.uint8, copy=False)
    if pixels.shape[2:] == (4,):
        return np.dstack([to_8_bits(pixels[..., :3], bits), to_8_bits(pixels[..., 3])])
    values = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    if not bits or bits >= 16:
        bits = _bits_used(values)
    values *= 255 / (2**bits - 1)
    return values.round(out=values).clip(0, 255, out=values).astype(np.uint8)


def _bits_used(values: NDArray[np.float32]) -> int:
    # A label or a surround may be pure white, whatever the camera's depth.
    peak = float(values.max(initial=0, where=values != _WHITE))
    bits = next((n for n in (1, 8, 10, 12, 14, 16) if peak < 2**n), 32)
    if 8 < bits < 16 and any((values[::8] % step == 0).all() for step in (256, 257)):
        return 16  # Widened from 8 bits, so it is dark and not shallow.
    return bits


def is_deep_colour(image: Image.Image) -> bool:
    """Whether loading it would drop the lower byte of each sample."""
    tiles = getattr(image, "tile", None)
    if not tiles or not image.mode.startswith("RGB"):
        return False
    return _raw_mode(tiles[0].args)[-4:] in _OTHER_BYTE or _ppm_range(image) > 255


def load_whole(open_page: Callable[[], ImageFile.ImageFile], data: bytes) -> Image.Image:
    """Loads a page of `data`. Pillow keeps the upper byte of 16-bit colour, 4 bits of 12."""
    image = open_page()
    largest = _ppm_range(image)
    if largest > 255 and image.tile[0].codec_name == "ppm":
        shape = (image.height, image.width, len(image.getbands()))
        if len(data) < image.tile[0].offset + 2 * np.prod(shape):
            raise OSError("image file is truncated")
        samples = np.frombuffer(data, ">u2", int(np.prod(shape)), image.tile[0].offset)
        return Image.fromarray(to_8_bits(samples.reshape(shape).squeeze(), largest.bit_length()))
    deep = is_deep_colour(image) or _is_16_bit_jpeg_2000(image, data)
    image.load()
    if not deep or 255 < largest < _WHITE or _fills_16_bits(image):
        return image
    lower = open_page()
    if not _choose_lower_bytes(lower):
        raise ValueError(
            "its 16-bit colour uses only the lower bits, which cannot be read from this kind of "
            "file; save it as a 16-bit PNG"
        )
    samples = np.asarray(image, np.uint16) << 8 | np.asarray(lower)
    whole = Image.fromarray(to_8_bits(samples))
    whole.info = image.info
    return whole


def _fills_16_bits(image: Image.Image) -> bool:
    counts = np.reshape(image.histogram(), (-1, 256))
    return bool(counts[:3, 65:255].any())


def _choose_lower_bytes(image: ImageFile.ImageFile) -> bool:
    """Told the other byte order, the decoder keeps the other byte."""
    if isinstance(image, TiffImageFile) and image.tile[0].codec_name == "libtiff":
        readable = image.tag_v2.get(PLANAR_CONFIGURATION, 1) == 1
    else:
        readable = _raw_mode(image.tile[0].args)[:2] != "LA"
    if not readable or _raw_mode(image.tile[0].args)[-4:] not in _OTHER_BYTE:
        return False
    for place, tile in enumerate(image.tile):
        mode = _raw_mode(tile.args)
        other = mode[:-4] + _OTHER_BYTE[mode[-4:]]
        image.tile[place] = tile._replace(
            args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other
        )
    return True


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _ppm_range(image: Image.Image) -> int:
    """The largest value that a PPM's header allows, or 0."""
    if not isinstance(image, ImageFile.ImageFile) or not image.tile:
        return 0
    codec, _, _, arguments = image.tile[0]
    return int(arguments[-1] or 0) if codec[:3] == "ppm" and isinstance(arguments, tuple) else 0


def _is_16_bit_jpeg_2000(image: Image.Image, data: bytes) -> bool:
    if image.format != "JPEG2000" or not image.mode.startswith("RGB"):
        return False
    return data[data.find(_CODESTREAM) + _PRECISION_AT] & 0x7F == 15

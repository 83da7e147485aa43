"""Turns a file's bytes into an upright 8-bit RGB image."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from lcl_core.errors import LclError

MAX_PIXELS = 100_000_000
MAX_BYTES = 1 << 30
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
    | {".ppm", ".pgm", ".jp2", ".dcm", ".dicom"}
)

# Our own limit is checked from the header, and is above the one that Pillow warns at.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class BadPhoto(LclError):
    """One photograph cannot be used. `status` is the word that outputs show for it."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    #: Of the upright original; `image` may be smaller.
    width: int
    height: int


def is_dicom(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def decode(data: bytes, at_least: int | None = None) -> Decoded:
    """A JPEG is decoded at 1/2, 1/4 or 1/8 scale where that leaves `at_least` pixels a side."""
    try:
        if is_dicom(data):
            image = _decode_dicom(data)
            return Decoded(image, *image.size)
        return _decode_with_pillow(data, at_least)
    except BadPhoto:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except UnidentifiedImageError as error:
        raise BadPhoto("unreadable", "not a picture in a known format") from error
    except Exception as error:  # Decoders fail on damaged files with errors of any type.
        status = "truncated" if "truncated" in str(error).lower() else "unreadable"
        raise BadPhoto(status, " ".join(str(error).split()) or type(error).__name__) from error


def from_memory(photograph: Image.Image | NDArray[np.generic]) -> Decoded:
    """An array is (height, width) or (height, width, 3 or 4), RGB."""
    if isinstance(photograph, np.ndarray):
        if (
            photograph.ndim < 2
            or photograph.shape[2:] not in ((), (3,), (4,))
            or not photograph.size
        ):
            raise BadPhoto(
                "unreadable", f"an array of shape {photograph.shape}, not (height, width, 3)"
            )
        require_within_limit(*photograph.shape[:2])
        photograph = Image.fromarray(_to_8_bits(photograph))
    require_within_limit(*photograph.size)
    image = to_rgb(ImageOps.exif_transpose(photograph))
    return Decoded(image, *image.size)


def _decode_with_pillow(data: bytes, at_least: int | None) -> Decoded:
    image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
    width, height = image.size
    require_within_limit(width, height)
    if at_least:
        image.draft("RGB", (at_least, at_least))
    stored_size = image.size
    ImageOps.exif_transpose(image, in_place=True)
    if image.size != stored_size:
        width, height = height, width
    return Decoded(to_rgb(image), width, height)


def require_within_limit(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large()


def _too_large() -> BadPhoto:
    return BadPhoto("too_large", f"more than the limit of {MAX_PIXELS // 10**6} megapixels")


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_8_bits(pixels: NDArray[np.generic], bits: int | None = None) -> NDArray[np.uint8]:
    """Cameras put 10, 12 or 14 bits into 16, so the range is the smallest that holds the data."""
    if pixels.dtype == np.uint8:
        return pixels.astype(np.uint8, copy=False)
    values = np.nan_to_num(pixels.astype(np.float32), copy=False)
    peak = float(values.max())
    bits = bits or next((n for n in (1, 8, 10, 12, 14, 16) if peak < 2**n), 32)
    values *= 255 / (2**bits - 1)
    return values.round().clip(0, 255).astype(np.uint8)


def _decode_dicom(data: bytes) -> Image.Image:
    """Reads pixels only. No other element leaves this function."""
    import pydicom
    from pydicom.pixels.processing import apply_color_lut

    dataset = pydicom.dcmread(io.BytesIO(data))
    require_within_limit(dataset.Columns, dataset.Rows)
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise BadPhoto("unreadable", "a DICOM file with several frames")
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return Image.fromarray(_to_8_bits(apply_color_lut(dataset.pixel_array, dataset)))
    pixels = _to_8_bits(dataset.pixel_array, dataset.BitsStored)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return to_rgb(Image.fromarray(pixels))

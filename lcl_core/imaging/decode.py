"""Turns a file's bytes into an upright 8-bit RGB image."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import SUBIFD, TiffImageFile

from lcl_core.errors import LclError
from lcl_core.imaging.depth import is_deep_colour, load_whole, to_8_bits
from lcl_core.imaging.dicom import Dicom
from lcl_core.imaging.exif import TURNS, open_despite_tags, orientation

MAX_PIXELS = 100_000_000
MAX_BYTES = 1 << 30
#: More pages than any pyramid of thumbnails has.
MAX_PAGES = 16
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".jfi", ".jif", ".mpo", ".png", ".apng", ".tif", ".tiff"}
    | {".bmp", ".webp", ".gif", ".ppm", ".pgm", ".pnm", ".dcm", ".dicom"}
    | {".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx"}
)
#: A file's lesser pages are only looked at, so they are kept about this small.
_LESSER_SIDE = 320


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
    #: The file's other pages or frames, none of them larger than this one.
    others: tuple["Decoded", ...] = ()


def is_dicom(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def decode(data: bytes, at_least: int | None = None) -> Decoded:
    """A JPEG is decoded at 1/2, 1/4 or 1/8 scale where that leaves `at_least` pixels a side."""
    with _refusing_damage():
        if is_dicom(data):
            dicom = Dicom(data)
            require_within_limit(*dicom.size)
            _require_few_pages(dicom.count)
            return _largest(
                decode(frame) if isinstance(frame, bytes) else _upright(frame)
                for frame in dicom.frames()
            )
        pages = list(islice(_pages(data, at_least), MAX_PAGES + 1))
        _require_few_pages(len(pages))
        return _largest(_upright(load_whole(page, data), size) for page, size in pages)


def from_memory(photograph: Image.Image | NDArray[np.generic]) -> Decoded:
    """An array is (height, width) or (height, width, 3 or 4), RGB."""
    with _refusing_damage():
        if isinstance(photograph, np.ndarray):
            shape = photograph.shape
            if len(shape) < 2 or shape[2:] not in ((), (3,), (4,)) or not photograph.size:
                raise ValueError(f"an array of shape {shape}, not (height, width, 3)")
            require_within_limit(*shape[:2])
            return _upright(Image.fromarray(to_8_bits(photograph)))
        require_within_limit(*photograph.size)
        # A caller who has turned to a later page means that page.
        if photograph.tell() or not isinstance(photograph, ImageFile.ImageFile):
            return _upright(photograph)
        if is_deep_colour(photograph) and photograph.fp:
            photograph.fp.seek(0)
            return decode(photograph.fp.read())
        if (count := getattr(photograph, "n_frames", 1)) == 1:
            return _upright(photograph)
        _require_few_pages(count)
        try:
            return _largest(_upright(page.copy()) for page in ImageSequence.Iterator(photograph))
        finally:
            photograph.seek(0)


def require_within_limit(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large()


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _pages(
    data: bytes, at_least: int | None
) -> Iterator[tuple[Callable[[], ImageFile.ImageFile], tuple[int, int]]]:
    """A way to open each page, and its size. No page is decoded yet."""

    def open_page(number: int, start: int | None = None) -> ImageFile.ImageFile:
        image = _open(data if start is None else _starting_at(data, start))
        image.seek(number)
        if image.format == "JPEG":
            # In one call, or the decoder waits for Python's lock after each small block.
            image.decodermaxblock = len(data)
        if at_least:
            image.draft("RGB", (at_least, at_least))
        return image

    for number, page in enumerate(ImageSequence.Iterator(_open(data))):
        require_within_limit(*page.size)
        yield partial(open_page, number), page.size
        # Cameras put a thumbnail first, and the photograph in a directory below it.
        for start in np.ravel(page.tag_v2.get(SUBIFD, ()) if type(page) is TiffImageFile else ()):
            child = partial(open_page, 0, int(start))
            require_within_limit(*(size := child().size))
            yield child, size


def _open(data: bytes) -> ImageFile.ImageFile:
    try:
        return Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        if not data.startswith(b"\xff\xd8") or b"Exif\0\0" not in data:
            raise
    return open_despite_tags(data)


def _starting_at(tiff: bytes, start: int) -> bytes:
    width = 8 if 43 in tiff[2:4] else 4  # BigTIFF has longer offsets.
    offset = start.to_bytes(width, "little" if tiff[:2] == b"II" else "big")
    return tiff[:width] + offset + tiff[2 * width :]


def _upright(image: Image.Image, size: tuple[int, int] | None = None) -> Decoded:
    image.load()
    width, height = size or image.size
    if (way := orientation(image)) in TURNS:
        image = image.transpose(TURNS[way])
        width, height = (height, width) if way >= 5 else (width, height)
    return Decoded(to_rgb(image), width, height)


def _largest(pages: Iterable[Decoded]) -> Decoded:
    pages = iter(pages)
    largest, others = next(pages), []
    for page in pages:
        if page.width * page.height > largest.width * largest.height:
            largest, page = page, largest
        factor = max(1, min(page.image.size) // _LESSER_SIDE)
        others.append(replace(page, image=page.image.reduce(factor)))
    return replace(largest, others=tuple(others))


def _require_few_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise several_retinas(f"more than {MAX_PAGES} pages or frames")


def several_retinas(evidence: str) -> BadPhoto:
    return BadPhoto("several_retinas", f"{evidence}; save each retina as a file of its own")


def _too_large() -> BadPhoto:
    return BadPhoto("too_large", f"more than the limit of {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except BadPhoto:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large() from error
    except UnidentifiedImageError as error:
        raise BadPhoto("unreadable", "not a picture in a known format") from error
    except Exception as error:  # Decoders fail on damaged files with errors of any type.
        status = "truncated" if "truncated" in str(error).lower() else "unreadable"
        raise BadPhoto(status, " ".join(str(error).split()) or type(error).__name__) from error

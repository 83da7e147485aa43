"""Which way up a photograph is. No other tag matters, so none may make it unreadable."""

import io

from PIL import ExifTags, Image, ImageFile

_MARK = b"Exif\0\0"

#: What makes an image upright, for each EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def orientation(image: Image.Image) -> int:
    """1, upright, unless a readable tag says otherwise.

    Pillow's `exif_transpose` also writes all the tags back, and fails on one of the wrong type.
    """
    try:
        value = image.getexif().get(ExifTags.Base.Orientation, 1)
        return int(value[0] if isinstance(value, bytes | tuple) else value)
    except Exception:  # Pillow's parser fails on damaged tags with errors of any type.
        return 1


def open_despite_tags(jpeg: bytes) -> ImageFile.ImageFile:
    """Pillow gives up on a JPEG whose resolution tag is mistyped, so it gets the tags later."""
    image = Image.open(io.BytesIO(jpeg.replace(_MARK, bytes(len(_MARK)), 1)), formats=["JPEG"])
    start = jpeg.index(_MARK)
    image.info["exif"] = jpeg[start : start + (1 << 16)]
    return image

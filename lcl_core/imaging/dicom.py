"""The pixels of a DICOM file. No other element leaves this module."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from PIL import Image, JpegImagePlugin

from lcl_core.imaging.depth import to_8_bits

if TYPE_CHECKING:
    from pydicom import Dataset


class Dicom:
    """Reads the header at once, so that limits can be checked before any frame is decoded."""

    def __init__(self, data: bytes) -> None:
        import pydicom

        self._dataset = pydicom.dcmread(io.BytesIO(data))
        self.size: tuple[int, int] = self._dataset.Columns, self._dataset.Rows
        self.count = int(self._dataset.get("NumberOfFrames") or 1)

    def frames(self) -> Iterator[Image.Image | bytes]:
        """A frame comes as bytes if it is a file of its own that says best how to read it."""
        from pydicom.encaps import get_frame

        dataset = self._dataset
        compressed = dataset.SamplesPerPixel == 3 and dataset["PixelData"].is_undefined_length
        for index in range(self.count):
            if compressed:
                stream = get_frame(dataset.PixelData, index, number_of_frames=self.count)
                if _describes_itself(stream, dataset):
                    yield stream
                    continue
            yield _decoded(dataset, index)


def _describes_itself(stream: bytes, dataset: "Dataset") -> bool:
    from pydicom import uid

    syntax = dataset.file_meta.TransferSyntaxUID
    if dataset.BitsStored > 8:  # pydicom cannot decode deep colour with Pillow.
        in_rgb = not dataset.PhotometricInterpretation.startswith("YBR_FULL")
        return syntax in uid.JPEG2000TransferSyntaxes and in_rgb
    if syntax not in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit):
        return False
    jpeg = JpegImagePlugin.JpegImageFile(io.BytesIO(stream))
    if "adobe_transform" in jpeg.info:
        # Pillow then converts YBR itself, and pydicom would do so again.
        return bool(jpeg.info["adobe_transform"]) or "jfif" in jpeg.info
    # Only YBR is ever subsampled, whatever the header says.
    return dataset.PhotometricInterpretation == "RGB" and JpegImagePlugin.get_sampling(jpeg) > 0


def _decoded(dataset: "Dataset", index: int) -> Image.Image:
    from pydicom.pixels.processing import apply_color_lut
    from pydicom.pixels.utils import pixel_array

    colours = dataset.PhotometricInterpretation
    bits = max(dataset.BitsStored, int(dataset.get("HighBit") or 0) + 1)
    # pydicom converts YBR of 8 bits only.
    deep_ybr = bits > 8 and colours.startswith("YBR_FULL")
    samples = pixel_array(
        dataset, index=index, raw=deep_ybr, correct_unused_bits=bits == dataset.BitsStored
    )
    if colours == "PALETTE COLOR":
        return Image.fromarray(to_8_bits(apply_color_lut(samples, dataset)))
    pixels = to_8_bits(samples, bits)
    if deep_ybr:
        return Image.frombytes("YCbCr", (dataset.Columns, dataset.Rows), pixels.tobytes())
    return Image.fromarray(255 - pixels if colours == "MONOCHROME1" else pixels)

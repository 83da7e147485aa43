"""Files as cameras and exporters save them."""

import io
import struct
import sys
import zlib

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, generate_uid
from support import finished, fundus

from lcl_core.imaging.decode import SUFFIXES, BadPhoto, decode, from_memory
from lcl_core.imaging.picture import Preprocessing, prepare_picture

EYE, OTHER_EYE = fundus(0), fundus(1)
PIXELS = np.asarray(EYE)


def error_of(decoded):
    return np.abs(np.asarray(decoded.image, int) - PIXELS)


def deep(bits):
    return (PIXELS / 255 * (2**bits - 1)).round().astype(np.uint16)


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def png(samples):
    def chunk(kind, data):
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = samples.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0)
    lines = zlib.compress(b"".join(b"\0" + row.tobytes() for row in samples.astype(">u2")), 1)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", lines) + chunk(b"IEND", b"")
    )


def tiff(*pages, order="<", deflate=False, planar=False):
    """Each page after the first is a directory below the one before it."""
    data, below = bytearray(8), {}
    for samples in reversed(pages):
        planes = samples.transpose(2, 0, 1) if planar else [samples]
        strips = [each.astype(f"{order}u2").tobytes() for each in planes]
        strips = [zlib.compress(each, 1) for each in strips] if deflate else strips
        starts = (len(data) + np.cumsum([0, *map(len, strips[:-1])])).tolist()
        data += b"".join(strips)
        height, width, _ = samples.shape
        tags = {256: [width], 257: [height], 258: [16] * 3, 259: [8 if deflate else 1], 262: [2]}
        tags |= {273: starts, 277: [3], 278: [height], 279: [*map(len, strips)], 284: [1 + planar]}
        entries = b""
        for tag, values in (tags | below).items():
            value = values[0] if len(values) == 1 else len(data)
            entries += struct.pack(f"{order}HHII", tag, 4, len(values), value)
            data += struct.pack(f"{order}{len(values)}I", *values)
        below = {330: [len(data)]}
        data += struct.pack(f"{order}H", len(entries) // 12) + entries + bytes(4)
    data[:8] = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, *below[330])
    return bytes(data)


def ppm(samples, largest=65535):
    return b"P6 %d %d %d\n" % (*EYE.size, largest) + samples.astype(">u2").tobytes()


def dicom(samples, bits=16, jpeg=None, **elements):
    dataset, buffer = Dataset(), io.BytesIO()
    dataset.SOPClassUID, dataset.SOPInstanceUID = "1.2.840.10008.5.1.4.1.1.77.1.5.1", generate_uid()
    dataset.set_pixel_data(samples, "RGB", bits)
    if jpeg:
        dataset.PixelData = encapsulate([jpeg])
        dataset["PixelData"].is_undefined_length = True
        dataset.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    dataset.update(elements)
    pydicom.dcmwrite(buffer, dataset, enforce_file_format=True)
    return buffer.getvalue()


def opaque(samples):
    return np.dstack([samples, np.full(samples.shape[:2], 65535, np.uint16)])


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_colour_keeps_its_brightness_whatever_part_of_16_bits_it_uses(bits):
    samples, declared = deep(bits), bits if bits > 8 else 16
    files = {
        "png": png(samples),
        "png with alpha": png(opaque(samples)),
        "tiff": tiff(samples),
        "big-endian tiff": tiff(samples, order=">"),
        "compressed tiff": tiff(samples, deflate=True),
        "compressed big-endian tiff": tiff(samples, order=">", deflate=True),
        "ppm": ppm(samples),
        "ppm that declares its depth": ppm(samples, 2**declared - 1),
        "dicom": dicom(samples),
        "dicom that declares its depth": dicom(samples, declared),
    }
    results = {name: decode(data) for name, data in files.items()} | {
        "array": from_memory(samples),
        "array with alpha": from_memory(opaque(samples)),
        "opened png": from_memory(Image.open(io.BytesIO(png(samples)))),
    }
    assert [name for name, decoded in results.items() if error_of(decoded).max() > 1] == []


def test_a_white_label_does_not_darken_12_bits():
    samples = deep(12)
    samples[:4, :20] = 65535
    assert error_of(decode(png(samples)))[4:].max() == 0


def test_a_dark_photograph_widened_to_16_bits_stays_dark():
    dark = PIXELS // 5
    assert np.array_equal(decode(png(dark.astype(np.uint16) * 257)).image, dark)


def test_shallow_colour_that_cannot_be_read_whole_is_refused_by_name():
    with pytest.raises(BadPhoto, match="only the lower bits"):
        decode(tiff(deep(12), deflate=True, planar=True))


def test_a_cut_16_bit_file_is_truncated():
    for data in (ppm(deep(12)), png(deep(12))):
        with pytest.raises(BadPhoto) as caught:
            decode(data[: len(data) // 2])
        assert caught.value.status == "truncated"


def test_dicom_with_deep_ybr_or_its_bits_at_the_top():
    ybr = np.asarray(EYE.convert("YCbCr"), np.uint16) * 16
    assert error_of(decode(dicom(ybr, 12, PhotometricInterpretation="YBR_FULL"))).mean() < 1.5
    assert error_of(decode(dicom(deep(12) << 4, BitsStored=12))).max() <= 1


@pytest.mark.filterwarnings("ignore:.*Photometric Interpretation")
@pytest.mark.parametrize("colours", ["YBR_FULL_422", "YBR_FULL", "RGB"])
@pytest.mark.parametrize("markers", ["", "jfif", "adobe", "jfif adobe"])
def test_a_jpeg_in_dicom_is_converted_from_ybr_once(colours, markers):
    jpeg = saved(EYE, "JPEG", quality=98, subsampling=1)
    jfif, adobe = jpeg[2:20], b"\xff\xee\x00\x0eAdobe\x00\x64\0\0\0\0\x01"
    stream = jpeg[:2] + jfif * ("jfif" in markers) + adobe * ("adobe" in markers) + jpeg[20:]
    assert error_of(decode(dicom(PIXELS, 8, stream, PhotometricInterpretation=colours))).mean() < 2


def test_an_rgb_jpeg_in_dicom_is_not_converted():
    stream = saved(EYE, "JPEG", quality=98, keep_rgb=True)
    assert error_of(decode(dicom(PIXELS, 8, stream))).mean() < 2


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_no_mistyped_tag_keeps_a_photograph_from_being_turned_upright(kind):
    lying = Image.new("RGB", (16, 8))
    for tag in (0x10F, 0x11A, 0x132, 0x8769, 0x8825):
        for type_and_count in ((2, 2), (3, 2), (5, 1), (5, 4), (7, 1), (11, 1), (4, 9999)):
            entries = [(0x112, 3, 1, 6), (0x128, 3, 1, 2), (tag, *type_and_count, 55)]
            tags = b"".join(struct.pack("<HHII", *each) for each in entries)
            exif = b"Exif\0\0II*\0\x08\0\0\0\x03\0" + tags + bytes(40)
            decoded = decode(saved(lying, kind, exif=exif))
            assert decoded.image.size == (decoded.width, decoded.height) == (8, 16)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG"])
@pytest.mark.parametrize("way", range(1, 9))
def test_every_orientation_is_undone_once(kind, way):
    exif = Image.Exif()
    exif[0x112] = way
    # What the standard says of each: rows and columns swapped, then each axis reversed.
    stored = PIXELS[:: -1 if way in (3, 4, 7, 8) else 1, :: -1 if way in (2, 3, 6, 7) else 1]
    stored = stored.swapaxes(0, 1) if way >= 5 else stored
    data = saved(
        Image.fromarray(stored), kind, exif=exif, **{"JPEG": {"quality": 98}}.get(kind, {})
    )
    for decoded in (decode(data), from_memory(Image.open(io.BytesIO(data)))):
        assert (decoded.width, decoded.height) == EYE.size
        assert error_of(decoded).mean() < 2


def test_a_bare_jpeg_2000_codestream_is_read():
    assert {".j2k", ".j2c", ".jpc", ".jpf", ".jpx"} <= SUFFIXES
    assert error_of(decode(saved(EYE, "JPEG2000", no_jp2=True))).max() == 0


def outcome(data, folder):
    (folder / "photo").write_bytes(data)
    return prepare_picture(folder / "photo", Preprocessing(size=96))


def pages(kind, first, *others):
    return saved(first.copy(), kind, save_all=True, append_images=[each.copy() for each in others])


def test_pages_that_show_different_retinas_are_refused(tmp_path):
    files = [pages(kind, EYE, OTHER_EYE) for kind in ("TIFF", "MPO", "GIF", "PNG", "WEBP")]
    files += [
        pages("TIFF", OTHER_EYE.reduce(2), EYE),
        pages("TIFF", EYE, EYE.reduce(2), OTHER_EYE.point(lambda level: level // 20)),
        pages("TIFF", EYE, fundus(0, lesions=12)),
        pages("TIFF", *[EYE.reduce(8)] * 40),
        dicom(np.stack([EYE, OTHER_EYE]), 8),
    ]
    for data in files:
        with pytest.raises(BadPhoto) as caught:
            outcome(data, tmp_path)
        assert caught.value.status == "several_retinas"
    with pytest.raises(BadPhoto, match="pages"):
        prepare_picture(Image.open(io.BytesIO(files[0])), Preprocessing(size=96))


def test_thumbnails_and_empty_pages_leave_the_largest_page_to_be_read(tmp_path):
    small, tiny, empty = EYE.reduce(2), EYE.resize((60, 48)), Image.new("RGB", (99, 99), "white")
    expected = prepare_picture(EYE, Preprocessing(size=96))
    for data in (
        pages("TIFF", small, EYE),
        pages("TIFF", EYE, small, tiny, EYE.reduce(12)),
        pages("TIFF", tiny, EYE, empty, EYE),
        tiff(np.asarray(small, np.uint16) * 257, deep(16)),
        dicom(np.stack([EYE, EYE]), 8),
    ):
        picture = outcome(data, tmp_path)
        assert np.array_equal(picture.pixels, expected.pixels)
        assert (picture.facts.width, picture.facts.height) == EYE.size
    assert outcome(pages("MPO", EYE, small), tmp_path).facts.width == EYE.width


def test_importing_leaves_pillows_warnings_on():
    script = (
        "import warnings, lcl_core.imaging.picture;"
        "print([each for each in warnings.filters if 'Bomb' in each[2].__name__])"
    )
    assert finished([sys.executable, "-c", script]).stdout.strip() == "[]"

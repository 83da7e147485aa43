import io
import struct
import zlib

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, RLELossless, generate_uid
from support import fundus

from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import Preprocessing, prepare_picture

SMALL = Preprocessing(size=96)


def prepared(source):
    return prepare_picture(source, SMALL).pixels.astype(int)


def dicom(path, pixels, colours="RGB"):
    dataset = Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = "1.2.840.10008.5.1.4.1.1.77.1.5.1", generate_uid()
    dataset.PatientName = "Hidden^Name"
    dataset.set_pixel_data(pixels, colours, 8)
    return dataset


def as_rle(image, path):
    dataset = dicom(path, np.asarray(image))
    dataset.compress(RLELossless)
    dataset.save_as(path, enforce_file_format=True)


def as_ybr(image, path):
    dicom(path, np.asarray(image.convert("YCbCr")), "YBR_FULL").save_as(
        path, enforce_file_format=True
    )


def as_dicom_jpeg(image, path):
    dataset, buffer = dicom(path, np.asarray(image)), io.BytesIO()
    image.save(buffer, "JPEG", quality=98, subsampling=1)
    dataset.PixelData, dataset.PhotometricInterpretation = (
        encapsulate([buffer.getvalue()]),
        "YBR_FULL_422",
    )
    dataset["PixelData"].is_undefined_length = True
    dataset.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    pydicom.dcmwrite(path, dataset, enforce_file_format=True)


def as_rotated(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(path, "JPEG", quality=98, exif=exif)


def as_16_bit_png(image, path):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    lines = b"".join(b"\0" + row.tobytes() for row in (np.asarray(image, "u2") * 257).astype(">u2"))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *image.size, 16, 2, 0, 0, 0))
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")
    )


def on(colour):
    def save(image, path):
        pixels = np.array(image)
        pixels[pixels.max(axis=2) == 0] = colour
        Image.fromarray(pixels).save(path, "PNG")

    return save


@pytest.mark.parametrize(
    "save",
    [
        lambda image, path: image.save(path, "TIFF"),
        lambda image, path: image.convert("RGBA").save(path, "PNG"),
        lambda image, path: image.convert("CMYK").save(path, "JPEG", quality=98),
        lambda image, path: image.crop(image.getbbox()).save(path, "PNG"),
        lambda image, path: image.resize((2400, 1920), Image.BICUBIC).save(
            path, "JPEG", quality=95
        ),
        *(as_rle, as_ybr, as_dicom_jpeg, as_rotated, as_16_bit_png, on(255), on(128)),
    ],
)
def test_one_retina_gives_one_picture_however_it_was_saved(save, tmp_path):
    image = fundus(height=384)
    save(image, tmp_path / "photo")
    assert np.abs(prepared(tmp_path / "photo") - prepared(image)).mean() < 3


@pytest.mark.parametrize("bits", [12, 16])
def test_deep_grey_keeps_its_brightness(bits, tmp_path):
    grey = fundus().getchannel("R")
    deep = (np.asarray(grey) / 255 * (2**bits - 1)).round().astype(np.uint16)
    Image.fromarray(deep).save(tmp_path / "deep.png")
    assert np.abs(prepared(tmp_path / "deep.png") - prepared(grey)).max() <= 1


def test_a_squashed_retina_is_kept_whole():
    squashed = fundus(height=400).resize((224, 224))
    assert prepare_picture(squashed, SMALL).facts.crop.source == pytest.approx(
        squashed.getbbox(), abs=3
    )


def test_a_label_beside_the_retina_is_cropped_away():
    image = fundus(height=400)
    plain = prepare_picture(image, SMALL).facts.crop.source
    ImageDraw.Draw(image).text((2, 2), "ID 12345", fill="white")
    assert prepare_picture(image, SMALL).facts.crop.source == pytest.approx(plain, abs=1)


def page():
    image = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(image).multiline_text(
        (20, 20), "a line of a letter to the clinic\n" * 18, fill="black"
    )
    return image


@pytest.mark.parametrize(
    ("picture", "status"),
    [
        (Image.new("RGB", (300, 200)), "blank"),
        (Image.new("RGB", (300, 200), "white"), "blank"),
        (Image.new("RGB", (300, 200), (200, 100, 50)), "blank"),
        (fundus().point(lambda level: level // 20), "blank"),
        (np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8), "not_fundus"),
        (np.random.default_rng(0).integers(0, 256, (2000, 2000, 3), np.uint8), "not_fundus"),
        (Image.linear_gradient("L"), "not_fundus"),
        (page(), "not_fundus"),
        (np.asarray(fundus())[..., ::-1], "not_fundus"),
        (Image.new("RGB", (1, 1)), "too_small"),
    ],
)
def test_what_is_not_a_retina_is_refused(picture, status):
    with pytest.raises(BadPhoto) as caught:
        prepare_picture(picture, SMALL)
    assert caught.value.status == status


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_damaged_and_huge_files_are_refused(tmp_path):
    fundus().save(tmp_path / "whole.jpg")
    (tmp_path / "truncated").write_bytes((tmp_path / "whole.jpg").read_bytes()[:2000])
    (tmp_path / "unreadable").write_text("not a picture")
    (tmp_path / "too_large").write_bytes(b"P6 10001 10000 255 ")
    for status in ("truncated", "unreadable", "too_large"):
        with pytest.raises(BadPhoto) as caught:
            prepare_picture(tmp_path / status, SMALL)
        assert caught.value.status == status


@given(
    seed=st.integers(0, 1000),
    size=st.integers(96, 300),
    fit=st.sampled_from(["pad", "stretch"]),
    offset=st.tuples(st.integers(0, 200), st.integers(0, 200)),
    place=st.tuples(st.integers(200, 290), st.integers(140, 250)),
)
def test_boxes_map_back_to_original_pixels(seed, size, fit, offset, place):
    image = Image.new("RGB", (700, 600))
    image.paste(fundus(seed, lesions=0, height=400), offset)
    left, top = np.add(offset, place).tolist()
    image.paste((0, 0, 255), (left, top, left + 30, top + 24))
    picture = prepare_picture(image, Preprocessing(size=size, fit=fit))

    rows, columns = np.nonzero(picture.pixels[..., 2] > 160)
    seen = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], np.float32)
    original = picture.facts.crop.to_original(seen)
    assert original[0] == pytest.approx([left, top, left + 30, top + 24], abs=400 / size)
    assert picture.facts.crop.to_prepared(original) == pytest.approx(seen, abs=1e-3)

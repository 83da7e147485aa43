"""Frames that must get no grade, and their near misses that must."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from support import fundus

from lcl_core.imaging.picture import Preprocessing, try_picture


def status(image):
    return getattr(try_picture(image, Preprocessing(size=32)), "status", "ok")


def eye(seed, scale=1.0, light=1.0):
    image = fundus(seed, height=round(240 * scale)).point(lambda level: round(level * light))
    return image.crop(image.getbbox())


def frame(eyes, columns, gap=0, paper="black", cut_out=False):
    width, height = (side + gap for side in eyes[0].size)
    margin, rows = max(gap, 0), -(-len(eyes) // columns)
    size = (columns * width - gap + 2 * margin, rows * height - gap + 2 * margin)
    sheet = Image.new("RGB", size, paper)
    for place, image in enumerate(eyes):
        corner = (margin + place % columns * width, margin + place // columns * height)
        outline = image.getchannel("R").point(lambda level: 255 * (level > 0))
        sheet.paste(image, corner, outline if cut_out else None)
    return sheet


@pytest.mark.parametrize(("count", "columns"), [(2, 2), (2, 1), (3, 3), (3, 2), (4, 2), (9, 3)])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"gap": 30},
        {"gap": 12, "paper": "white"},
        {"gap": 12, "paper": "gray"},
        {"paper": "white", "cut_out": True},
        {"gap": -50, "cut_out": True},
    ],
    ids=str,
)
def test_several_retinas_in_a_frame_are_refused(count, columns, layout):
    assert status(frame([eye(n) for n in range(count)], columns, **layout)) == "several_retinas"


def test_unlike_retinas_in_a_frame_are_refused():
    middles = [eye(seed, 1.5).crop((60, 60, 260, 260)) for seed in (0, 1)]
    frames = {
        "half the size": frame([eye(0), eye(1, 0.5)], 2),
        "a quarter of the size": frame([eye(0), eye(1, 0.25)], 1, gap=8),
        "one dark": frame([eye(0), eye(1, light=0.15)], 2),
        "squashed": frame([eye(0), eye(1)], 2).resize((224, 224)),
        "red-free": frame([eye(0), eye(1).convert("L").convert("RGB")], 2, gap=8),
        "no aperture": frame(middles, 2),
    }
    assert {name: status(f) for name, f in frames.items()} == dict.fromkeys(
        frames, "several_retinas"
    )


def test_one_retina_is_not_taken_for_several():
    labelled, shaded, glaring = ImageOps.expand(eye(0), 70), np.array(eye(0), float), eye(0)
    ImageDraw.Draw(labelled).rectangle((4, 4, 62, 40), fill="silver")
    ImageDraw.Draw(labelled).text((8, 12), "ID 12345", fill="black")
    shaded *= 1 - 0.99 * np.exp(-(np.linspace(-4, 4, shaded.shape[1])[:, None] ** 2))
    ImageDraw.Draw(glaring).circle((110, 110), 25, fill="white")
    frames = {
        "labelled": labelled,
        "split by a shadow": shaded.astype(np.uint8),
        "glaring": glaring,
        "stretched": eye(0).resize((480, 220)),
        "cut at top and bottom": eye(0).crop((0, 45, 225, 180)),
        "on white": frame([eye(0)], 1, gap=40, paper="white", cut_out=True),
        "red-free": eye(0).getchannel("G"),
    }
    assert {name: status(f) for name, f in frames.items()} == dict.fromkeys(frames, "ok")


def oct_scan(seed):
    rng = np.random.default_rng(seed)
    down, across = np.mgrid[:248, -1:1:256j]
    top = rng.uniform(40, 90) + rng.uniform(-25, 25) * across - rng.uniform(0, 30) * across**2
    depth = (down - top) / rng.uniform(50, 100)
    layers = np.interp(
        depth, [-0.03, 0, 0.2, 0.3, 0.6, 0.9, 1, 1.2, 2], [0, 190, 80, 120, 50, 240, 220, 100, 0]
    )
    speckled = (layers + rng.uniform(5, 40)) * rng.gamma(20, 1 / 20, depth.shape)
    scan = Image.fromarray(speckled.clip(0, 255).astype(np.uint8))
    return scan.rotate(rng.uniform(-10, 10), fillcolor=255 * (seed % 2))


def test_oct_scans_are_no_fundus_photographs():
    assert {status(oct_scan(seed)) for seed in range(10)} == {"not_fundus"}


def test_masks_are_no_fundus_photographs():
    outline = fundus().getchannel("R").point(lambda level: 255 * (level > 0))
    vessels = fundus(lesions=0).getchannel("G").point(lambda level: 255 * (0 < level < 72))
    masks = [outline, outline.convert("1"), ImageOps.invert(outline), vessels]
    masks += [ImageOps.colorize(outline, "black", colour) for colour in ("red", "#c86432")]
    assert {status(mask) for mask in masks} <= {"not_fundus", "blank"}
    assert status(outline) == "not_fundus"

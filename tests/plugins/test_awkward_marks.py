import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from pycocotools import mask as coco_masks
from support import fake_item, write

from lcl_core import LclError
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import read_marks
from lcl_plugins.datasets.shapes import from_runs

#: Of a photograph of 100 by 100 pixels. Readers do not decode photographs.
FACTS = fake_item(0).facts
#: The second touches the first, and is of the third's class.
BOXES = [(20, 20, 36, 36), (36, 20, 50, 36), (60, 70, 71, 81)]
RED, GREEN = (200, 0, 0), (0, 200, 0)


def save_mask(path, paints, background=0, mode="L", soft=False, field=None):
    """A soft mask is drawn larger and a little off the grid, and reduced."""
    zoom = 4 if soft else 1
    image = Image.new(mode, (100 * zoom, 100 * zoom), background)
    if mode == "P":
        image.putpalette([0, 0, 0, *RED, *GREEN])
    if field is not None:
        ImageDraw.Draw(image).ellipse([zoom * edge for edge in (2, 2, 98, 98)], fill=field)
    for box, paint in zip(BOXES, [*paints, paints[-1]], strict=False):
        if paint is not None:
            image.paste(paint, [edge * zoom + soft for edge in box])
    path.parent.mkdir(parents=True, exist_ok=True)
    (image.resize((100, 100), Image.Resampling.LANCZOS) if soft else image).save(path)


def marks_in(root, images=None):
    """By photograph and by class."""
    found = {}
    for marked in read_marks(Source(root, images=images))[1].photos:
        own = found[marked.photo.path.relative_to(images or root).as_posix()] = {}
        for mark in marked.read(FACTS):
            if mark.certain:
                own.setdefault(mark.lesion, []).append(tuple(mark.box))
    return found


def assert_boxes(found, expected):
    assert [len(boxes) for boxes in found] == [len(boxes) for boxes in expected]
    assert np.abs(np.concatenate(found) - np.concatenate(expected)).max() <= 1


KINDS = {
    "indexed": ("png", [1, 2], {"mode": "P"}, "background\nbleed\nexudate"),
    "numbered": ("png", [1, 2], {}, "Pixel Value, Class\n0, background\n1, bleed\n2, exudate"),
    "16 bits": ("png", [1, 2], {"mode": "I;16"}, "bleed\nexudate"),
    "grey": ("png", [255, 120], {}, "bleed 255\nexudate 120"),
    "soft grey": ("png", [255, 120], {"soft": True}, "bleed: 255\nexudate: 120"),
    "grey jpeg": ("jpg", [255, 120], {}, "255 bleed\n120 exudate"),
    "grey field": ("png", [255, 120], {"field": 60}, "bleed=255\nexudate=120"),
    **{
        name: (suffix, [RED, GREEN], {"mode": "RGB"} | more, "bleed:200,0,0::\nexudate:0,200,0::")
        for name, suffix, more in [
            ("colour", "png", {}),
            ("on white", "png", {"background": "white"}),
            ("transparent", "png", {"mode": "RGBA"}),
            ("soft colour", "png", {"soft": True}),
            ("soft on white", "png", {"soft": True, "background": "white"}),
            ("jpeg", "jpg", {}),
            ("jpeg on white", "jpg", {"background": "white"}),
        ]
    },
}


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_one_mask_holds_several_classes(kind, mapped, tmp_path):
    suffix, paints, options, label_map = KINDS[kind]
    if options.get("mode") == "I;16":
        save_mask(tmp_path / "t.tif", paints)
        wide = np.asarray(Image.open(tmp_path / "t.tif")).astype(np.uint16)
        (tmp_path / "t.tif").unlink()
        Image.fromarray(wide).save(write(tmp_path / "masks/a.png", ""))
        options = {}
    else:
        save_mask(tmp_path / f"masks/a.{suffix}", paints, **options)
    save_mask(tmp_path / f"masks/b.{suffix}", [None, paints[1]], **options)
    for name in "ab":
        write(tmp_path / f"images/{name}.jpg", "")
    if mapped:
        write(tmp_path / "labelmap.txt", label_map)
    both, one = marks_in(tmp_path).values()
    first, second = sorted(both, key=lambda name: both[name][0])
    assert_boxes([both[first], both[second], one.pop(second)], [BOXES[:1], BOXES[1:], BOXES[1:]])
    assert not one
    if mapped:
        assert (first, second) == ("bleed", "exudate")
        assert tmp_path / "labelmap.txt" in read_marks(Source(tmp_path))[1].photos[0].files


@pytest.mark.parametrize(
    ("suffix", "paint", "options"),
    [
        ("png", 0, {"background": 255}),
        ("png", 1, {}),
        ("png", 255, {"soft": True}),
        ("png", 255, {"soft": True, "field": 90}),
        ("jpg", 0, {"background": 255}),
        ("jpg", RED, {"mode": "RGB"}),
        ("png", (0, 0, 0, 255), {"mode": "RGBA"}),
    ],
)
@pytest.mark.parametrize(("folder", "lesion"), [("masks", "lesion"), ("masks/EX", "EX")])
def test_a_mask_of_one_class_on_any_background(suffix, paint, options, folder, lesion, tmp_path):
    write(tmp_path / "images/a.jpg", "")
    save_mask(tmp_path / f"{folder}/a.{suffix}", [None, paint], **options)
    found = marks_in(tmp_path)["images/a.jpg"]
    assert [*found] == [lesion]
    assert_boxes([found[lesion]], [BOXES[1:]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("class_dict.csv", "b;note;name;g;r\n0;seen;bleed;0.0;200\n0;;exudate;200;0"),
        ("class_dict.csv", "id,class,color\n1,bleed,#c80000\n2,exudate,#00C800"),
        ("label_colors.txt", "200 0 0\tbleed\n0 200 0\texudate"),
        ("labelmap.json", '{"bleed": [200, 0, 0], "exudate": "#00c800"}'),
        ("data.yaml", "names: {0: background, 1: bleed, 2: exudate}"),
    ],
)
def test_label_maps_in_other_forms(name, text, tmp_path):
    write(tmp_path / "images/a.jpg", "")
    write(tmp_path / name, text)
    save_mask(tmp_path / "masks/a.png", [1, 2], mode="P")
    assert marks_in(tmp_path) == {"images/a.jpg": {"bleed": BOXES[:1], "exudate": BOXES[1:]}}


def test_a_coarse_jpeg_s_ripples_are_no_lesions(tmp_path):
    image = Image.new("L", (100, 100))
    for x, y, radius in [(20.5, 21, 9), (60, 27, 3), (27, 70, 14), (75, 66, 5)]:
        ImageDraw.Draw(image).circle((x, y), radius, fill=255)
    write(tmp_path / "images/a.jpg", "")
    image.save(write(tmp_path / "masks/a.jpg", ""), quality=50)
    assert {k: len(v) for k, v in marks_in(tmp_path)["images/a.jpg"].items()} == {"lesion": 4}


def test_an_unlisted_colour_is_refused_and_void_is_no_class(tmp_path):
    write(tmp_path / "images/a.jpg", "")
    write(tmp_path / "classes.json", '{"background": 0, "bleed": 1, "exudate": 2}')
    save_mask(tmp_path / "masks/a.png", [1, 255])
    assert marks_in(tmp_path) == {"images/a.jpg": {"bleed": BOXES[:1]}}
    save_mask(tmp_path / "masks/a.png", [1, 7])
    with pytest.raises(LclError, match=r"a\.png: has the level 7, which .*classes\.json"):
        marks_in(tmp_path)


@pytest.mark.parametrize(
    ("photo", "masks", "lesion"),
    [
        ("images/{}_left.jpg", ["lesion_segs/{}_left/scar.png"], "scar"),
        ("images/{}.jpg", ["masks/{}/spot_1.png"], "spot"),
        ("{}/image.jpg", ["{}/bleed.png"], "bleed"),
        ("{0}/{0}.jpg", ["{0}/masks/bleed.png"], "bleed"),
        ("images/{}/left.jpg", ["masks/EX/{}/left.png"], "EX"),
        ("{}/images/a.jpg", ["{}/masks/a.png"], "lesion"),
        ("train/{}.jpg", ["train/{}_mask.png"], "lesion"),
        ("eyes/{}.jpg", ["masks/mask_{}.png"], "lesion"),
        ("JPEGImages/{}.jpg", ["SegmentationClass/{}.png", "SegmentationObject/{}.png"], "lesion"),
    ],
)
def test_a_mask_finds_its_photograph(photo, masks, lesion, tmp_path):
    for name, paints in (("p1", [255, None]), ("p2", [None, 255])):
        write(tmp_path / photo.format(name), "")
        for mask in masks:
            save_mask(tmp_path / mask.format(name), paints)
    assert marks_in(tmp_path) == {
        photo.format("p1"): {lesion: BOXES[:1]},
        photo.format("p2"): {lesion: BOXES[1:]},
    }


def test_masks_kept_apart_from_their_photographs(tmp_path):
    write(tmp_path / "eyes/a.jpg", "")
    save_mask(tmp_path / "drawn/a.png", [255, None])
    assert marks_in(tmp_path / "drawn", tmp_path / "eyes") == {"a.jpg": {"lesion": BOXES[:1]}}


def test_polygons_give_the_box_and_the_shape(tmp_path):
    corners = [20, 10, 60, 10, 20, 30]
    content = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 200}],
        "categories": [{"id": 1, "name": "spot"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "segmentation": [[2 * c for c in corners]]}
        ],
    }
    write(tmp_path / "coco/a.json", json.dumps(content))
    write(tmp_path / "yolo/train/labels/a.txt", " ".join(["0", *(str(c / 100) for c in corners)]))
    names = write(tmp_path / "yolo/eyes.yaml", "names: {0: spot}")
    for root in (tmp_path / "coco", tmp_path / "yolo/train"):
        write(root / "images/a.jpg", "")
        (marked,) = read_marks(Source(root))[1].photos
        (mark,) = marked.read(FACTS)
        assert (mark.lesion, mark.box) == ("spot", pytest.approx([20, 10, 60, 30]))
        y, x = np.indices(mark.shape.shape) + 0.5
        assert (mark.shape == (y / len(y) + x / x.shape[1] < 1)).mean() > 0.97
    assert names in marked.files


@settings(max_examples=40, derandomize=True)
@given(arrays(bool, (40, 9)).filter(np.any))
def test_run_lengths_undo_those_of_pycocotools(pixels):
    encoded = coco_masks.encode(np.asfortranarray(pixels, np.uint8))
    (left, top, right, bottom), shape = from_runs(encoded | {"counts": encoded["counts"].decode()})
    assert [left, top, right - left, bottom - top] == coco_masks.toBbox(encoded).tolist()
    assert np.array_equal(shape, pixels[top:bottom, left:right])


def test_heimed_where_only_exudates_are_certain(tmp_path):
    regions = np.zeros((100, 100), "<i4")
    regions[10:12, 30:35], regions[50:52, 50:52] = 2, 1
    for name in ("(1).dcm.jpg", "(1).dcm_vess.png"):
        write(tmp_path / "DMED" / name, "")
    write(tmp_path / "DMED/(1).dcm.GND", "2\nOther Bright Lesion 1\nExudate 1\n0\nNA")
    content = np.array([-43, 100, 100], "<i4").tobytes() + regions.tobytes()
    (tmp_path / "DMED/(1).dcm.map.gz").write_bytes(gzip.compress(content))
    assert marks_in(tmp_path) == {"DMED/(1).dcm.jpg": {"hard_exudate": [(30, 10, 35, 12)]}}

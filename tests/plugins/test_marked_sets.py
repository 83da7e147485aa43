import json
import pickle

import numpy as np
import pytest
from PIL import Image
from support import fundus, save_photos, write

from lcl_core import LclError
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import read_marks

#: On a photograph of 240 by 192 pixels.
BOX = (60, 48, 120, 96)


def mask(path, scale=1):
    image = Image.new("L", (240 * scale, 192 * scale))
    image.paste(255, [edge * scale for edge in BOX])
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def coco(root):
    content = {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 480, "height": 384}],
        "categories": [{"id": 3, "name": "spot"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [120, 96, 120, 96]}],
    }
    write(root / "annotations" / "instances_test.json", json.dumps(content))


def voc(root, name="labels/test/a.xml"):
    edges = "<xmin>61</xmin><ymin>49</ymin><xmax>120</xmax><ymax>96</ymax>"
    write(
        root / name,
        f"<annotation><object><name>spot</name><bndbox>{edges}</bndbox></object></annotation>",
    )


def yolo(root):
    write(root / "data.yaml", "names: [other, spot]")
    write(root / "labels" / "test" / "a.txt", "1 0.375 0.375 0.25 0.25\n")


def marks_of(path):
    reader, marks = read_marks(Source(path))
    (marked,) = marks.photos
    facts = prepare_picture(marked.photo.path, Preprocessing(size=64)).facts
    found = [
        (mark.lesion, tuple(np.round(mark.box))) for mark in marked.read(facts) if mark.certain
    ]
    return reader, marked.photo.split, found


@pytest.mark.parametrize(
    ("reader", "lay_out"),
    [
        ("coco", coco),
        ("voc", voc),
        ("yolo", yolo),
        (
            "box-csv",
            lambda root: write(
                root / "b.csv", "Image;Class;xmin;ymin;xmax;ymax\na;spot;60;48;120,0;96"
            ),
        ),
        (
            "box-csv",
            lambda root: write(root / "b.csv", "file,label,x,y,w,h\na.jpg,spot,60,48,60,48"),
        ),
        ("mask-folders", lambda root: mask(root / "masks" / "spot" / "a.png", scale=2)),
        ("mask-folders", lambda root: mask(root / "masks" / "test" / "a_spot.tif")),
    ],
)
def test_each_format_gives_the_same_box(reader, lay_out, tmp_path):
    lay_out(save_photos(tmp_path, ["images/test/a.jpg"]))
    assert marks_of(tmp_path) == (reader, "test", [("spot", BOX)])


def test_idrid_where_a_missing_mask_means_no_lesion(tmp_path):
    root = save_photos(
        tmp_path / "A. Segmentation", ["1. Original Images/a. Training Set/IDRiD_01.jpg"]
    )
    for name in ("3. Hard Exudates/IDRiD_01_EX.tif", "5. Optic Disc/IDRiD_01_OD.tif"):
        mask(root / "2. All Segmentation Groundtruths" / "a. Training Set" / name)
    assert marks_of(tmp_path) == marks_of(root) == ("idrid", "train", [("hard_exudate", BOX)])


def test_ddr_by_masks_and_by_boxes(tmp_path):
    mask(
        save_photos(tmp_path, ["lesion_segmentation/valid/image/a.jpg"])
        / "lesion_segmentation/valid/segmentation label/EX/a.tif"
    )
    assert marks_of(tmp_path) == ("ddr", "val", [("EX", BOX)])
    voc(save_photos(tmp_path, ["DR_grading/test/a.jpg"]), "lesion_detection/test/a.xml")
    assert marks_of(tmp_path / "lesion_detection") == ("ddr", "test", [("spot", BOX)])


def test_diaretdb1_keeps_what_two_experts_marked(tmp_path):
    def marking(kind, shape, inside):
        centroid = "<centroid><coords2d>100,100</coords2d></centroid>"
        region = f"<{shape}region>{centroid}{inside}</{shape}region>"
        return f"<marking>{region}<markingtype>{kind}</markingtype></marking>"

    both = marking(
        "Haemorrhages",
        "polygon",
        "".join(f"<coords2d>{p}</coords2d>" for p in ("60,48", "79,48", "79,59")),
    )
    both += marking(
        "Hard_exudates", "ellipse", "<radius>30</radius><radius>10</radius><angle>90</angle>"
    )
    both += marking("Disc", "circle", "<radius>20</radius>")
    for name, text in (
        ("1", both),
        ("2", both + marking("Soft_exudates", "circle", "<radius>5</radius>")),
    ):
        write(tmp_path / f"{name}_plain.xml", f"<!DOCTYPE imgannotool><data>{text}</data>")
    write(
        save_photos(tmp_path, ["images/a.png"]) / "ddb1_v02_01_test_plain.txt",
        "images/a.png 1_plain.xml 2_plain.xml",
    )
    reader, split, (polygon, ellipse) = marks_of(tmp_path)
    assert (reader, split, polygon) == ("diaretdb1", "test", ("haemorrhage", (60, 48, 80, 60)))
    assert ellipse[1] == pytest.approx((90, 70, 111, 131), abs=1)


def test_the_authors_index_is_in_the_stretched_field_of_view(tmp_path):
    save_photos(tmp_path, ["a.png"])
    index = {"train": {"/somewhere/a.jpeg": [tuple(np.float32([0, 0, 256, 512]))]}}
    (tmp_path / "index.pkl").write_bytes(pickle.dumps(index))
    left, top, right, bottom = fundus().getbbox()
    _, split, [(_, box)] = marks_of(tmp_path / "index.pkl")
    assert (split, box) == ("train", pytest.approx((left, top, (left + right) / 2, bottom), abs=1))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.csv", "image,x1,y1,x2,y2\na,1,2,three,4", "line 2: expected 4 numbers"),
        ("b.csv", "image,x1,y1,x2,y2\na,.1,.2,.3,.4", "look like fractions"),
        ("b.csv", "image;x1;y1;x2;y2\na;1;2;1,040;4", "is the comma in '1,040' decimal"),
        ("b.csv", "image;x1;y1;x2;y2\na;1,5;2;1.040;4", "is the point in '1.040' decimal"),
        ("a.txt", "0 .1 .2 .3 .4 .9", "scores are not marks"),
        ("a.txt", "0 10 20 30 40", "fractions from 0 to 1"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>', "not valid XML"),
        ("a.json", '{"images": [], "annotations": [{}]}', "not complete COCO"),
        ("a.md", "", "found no lesion marks"),
    ],
)
def test_bad_marks_are_refused(name, text, message, tmp_path):
    write(save_photos(tmp_path, ["a.jpg"]) / name, text)
    with pytest.raises(LclError, match=message):
        marks_of(tmp_path)

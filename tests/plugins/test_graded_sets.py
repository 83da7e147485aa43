import pytest
from support import save_photos, write

from lcl_core import LclError
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import read_dataset

GRADING = "B. Disease Grading"
TRUTHS = f"{GRADING}/2. Groundtruths"
DEEP = "regular-fundus-training"

#: The reader, its text files, and each photograph's grade, split and patient.
LAYOUTS = {
    "idrid": (
        "idrid",
        {
            f"{TRUTHS}/a. IDRiD_Disease Grading_Training Labels.csv": (
                "Image name,Retinopathy grade,Risk of macular edema ,,,\nIDRiD_001,3,2,,,"
            ),
            f"{TRUTHS}/b. IDRiD_Disease Grading_Testing Labels.csv": (
                "Image name,Retinopathy grade\nIDRiD_001,4"
            ),
        },
        {
            f"{GRADING}/1. Original Images/a. Training Set/IDRiD_001.jpg": (3, "train", None),
            f"{GRADING}/1. Original Images/b. Testing Set/IDRiD_001.jpg": (4, "test", None),
        },
    ),
    "eyepacs": (
        "eyepacs",
        {
            "trainLabels.csv": "image,level\n10_left,1\n10_right,2\n11_left,0",
            "retinopathy_solution.csv": "image,level,Usage\n1_left,3,Private\n2_left,4,Public",
            "sampleSubmission.csv": "image,level\n1_left,0\n2_left,0",
        },
        {
            "train/10_left.jpeg": (1, "train", "10"),
            "train/10_right.jpeg": (2, "train", "10"),
            "test/1_left.jpeg": (3, "test", "1"),
            "test/2_left.jpeg": (4, "val", "2"),
        },
    ),
    "aptos": (
        "aptos",
        {"train.csv": "id_code,diagnosis\n000c,2", "test.csv": "id_code\n9f"},
        {"train_images/000c.png": (2, None, None), "test_images/9f.png": (None, None, None)},
    ),
    "ddr": (
        "ddr",
        {"DR_grading/train.txt": "a b.jpg 1\nc.jpg 5\n", "DR_grading/valid.txt": "d.jpg 4"},
        {
            "DR_grading/train/a b.jpg": (1, "train", None),
            "DR_grading/train/c.jpg": (None, "train", None),
            "DR_grading/valid/d.jpg": (4, "val", None),
        },
    ),
    "messidor2": (
        "messidor2",
        {
            "messidor_data.csv": "image_id,adjudicated_dr_grade,adjudicated_dme,"
            "adjudicated_gradable\nIM1.jpg,2,0,1\nb.png,,,0",
            "messidor-2.csv": "left;right\nIM1.JPG;b.png",
        },
        {"IMAGES/IM1.JPG": (2, None, "IM1.JPG"), "IMAGES/b.png": (None, None, "IM1.JPG")},
    ),
    "deepdrid": (
        "deepdrid",
        {
            f"{DEEP}/{DEEP}.csv": "patient_id,image_id,image_path,left_eye_DR_Level,"
            "right_eye_DR_Level,patient_DR_Level\n"
            "1,1_l1,\\x\\1\\1_l1.jpg,0,,2\n1,1_r1,\\x\\1\\1_r1.jpg,,2,2"
        },
        {
            f"{DEEP}/Images/1/1_l1.jpg": (0, "train", "1"),
            f"{DEEP}/Images/1/1_r1.jpg": (2, "train", "1"),
        },
    ),
    "hrf": (
        "hrf",
        {"manual1/01_h.tif": "", "mask/01_h_mask.tif": ""},
        {"images/01_h.jpg": (None, None, None)},
    ),
    "label file": (
        "folder",
        {"grades.tsv": "File\tDiagnosis\tPatient ID\n7\tMild\t007\n8\t3\t7.0"},
        {"img/007.png": (1, None, "7"), "img/008.png": (3, None, "7")},
    ),
    "label file for each split": (
        "folder",
        {"train.csv": "image,grade\n1,0\n2,1", "test/labels.csv": "image,grade\n1,4\n2,3"},
        {
            "train/1.jpg": (0, "train", None),
            "train/2.jpg": (1, "train", None),
            "test/1.jpg": (4, "test", None),
        },
    ),
    "folder for each grade": (
        "folder",
        {},
        {
            "train/No_DR/a.jpg": (0, "train", None),
            "train/2/b_OS.jpg": (2, "train", "b"),
            "test/Severe/a.jpg": (3, "test", None),
        },
    ),
    "no labels": (
        "folder",
        {
            "notes.csv": "a,b\n1,2",
            "boxes.csv": "image,class,xmin,ymin,xmax,ymax\nb.jpg,1,0,0,5,5",
            "out.csv": "image,grade,score,status,grade_name\nb.jpg,1,1,ok,mild",
        },
        {"2024/a.jpg": (None, None, None), "b.jpg": (None, None, None)},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_recognised_and_read(layout, tmp_path):
    reader, texts, expected = LAYOUTS[layout]
    save_photos(tmp_path, expected)
    for name, text in texts.items():
        write(tmp_path / name, text)
    found, dataset = read_dataset(Source(tmp_path))
    assert found == reader
    assert {
        p.path.relative_to(tmp_path).as_posix(): (p.grade, p.split, p.patient)
        for p in dataset.photos
    } == expected


@pytest.mark.parametrize(
    ("photos", "tables", "message"),
    [
        ([], [], "found no photographs"),
        (["a.jpg"], ["first.csv", "second.csv"], "several label files"),
        (["z.jpg"], ["labels.csv"], "no row names a photograph"),
        (["0/a.jpg", "1/b.jpg", "5/c.jpg"], [], "look like grades, but 5 not"),
    ],
)
def test_an_unclear_folder_is_refused(photos, tables, message, tmp_path):
    save_photos(tmp_path, photos)
    for name in tables:
        write(tmp_path / name, "image,grade\na,1")
    with pytest.raises(LclError, match=message):
        read_dataset(Source(tmp_path))

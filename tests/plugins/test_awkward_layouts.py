import openpyxl
import pytest
from support import write

from lcl_core import LclError
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import make_source, read_dataset


def laid_out(root, photos, tables=None, **options):
    """Readers do not decode, so the photographs are empty files."""
    for name, text in (dict.fromkeys(photos, "") | (tables or {})).items():
        write(root / name, text)
    source = make_source(root, None, options.get("columns"), options.get("scale"))
    return {p.path.relative_to(root).as_posix(): p for p in read_dataset(source)[1].photos}


def grades(root, photos, tables=None, **options):
    return {name: p.grade for name, p in laid_out(root, photos, tables, **options).items()}


@pytest.mark.parametrize(
    "folders",
    [
        "anoDR bmildDR cmoderateDR dsevereDR eproDR",
        "1_No_DR 2_Mild 3_Moderate 4_Severe 5_PDR",
        "DR0 DR1 DR2 DR3 DR4",
        "0 1 2 3 4",
    ],
)
@pytest.mark.parametrize("place", ["train/{}", "export/2024/{}/P7", "siteA/{}/images"])
def test_grade_folders_at_any_depth(folders, place, tmp_path):
    expected = {f"{place.format(name)}/x{n}.jpg": n for n, name in enumerate(folders.split())}
    assert grades(tmp_path, expected) == expected


@pytest.mark.parametrize(
    "photos",
    [
        [f"{patient}/a{patient}.jpg" for patient in range(1, 13)],
        [f"{patient}/left.jpg" for patient in range(1, 4)],
        [f"P{patient}/{visit}/a.jpg" for patient in range(3) for visit in (1, 2)],
    ],
)
def test_numbered_patients_and_visits_are_not_grades(photos, tmp_path):
    assert grades(tmp_path, photos) == dict.fromkeys(photos)


def test_folders_of_yes_and_no_need_their_scale(tmp_path):
    numbered = {f"{n % 2}/{n}.jpg": n % 2 for n in range(8)}
    with pytest.raises(LclError, match="--scale no,yes"):
        grades(tmp_path / "a", numbered)
    assert grades(tmp_path / "a", numbered, scale="no,yes") == numbered
    worded = {"No_DR/a.jpg": 0, "DR/b.jpg": 1}
    assert grades(tmp_path / "b", worded, scale="no,yes") == worded
    assert "--scale no,yes" in read_dataset(Source(tmp_path / "b"))[1].problems[0].message


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        (
            {"a/meta/t.csv": "image,grade\n1,4\n2,3", "b/t.csv": "image,grade\n1,0"},
            {"a/img/1.jpg": 4, "b/1.jpg": 0, "b/2.jpg": None},
        ),
        ({"a/t.csv": "image,grade\n1,4\n2,3"}, {"a/1.jpg": 4, "b/1.jpg": None, "b/2.jpg": None}),
        ({"a/t.csv": "image,grade\n1,4\n2,3"}, {"a/1.jpg": 4, "b/2.jpg": 3}),
        (
            {"train.csv": "image,grade\n1,4\n2,3"},
            {"train/1.jpg": 4, "test/1.jpg": None, "test/2.jpg": None},
        ),
        (
            {"t.csv": "patient,image,grade\nP2,OS.jpg,4\nP1,OD.jpg,0"},
            {"P1/OD.jpg": 0, "P1/OS.jpg": None},
        ),
        ({"t.csv": "patient,image,grade\n7,a,4\n8,a,0"}, {"007/a.jpg": 4, "008/a.jpg": 0}),
        ({"t.csv": "patient,left,right\nP1,4,0"}, {"P1/OD.jpg": 0, "P1/OS.jpg": 4}),
        ({"t.csv": "image,grade\ntrain/1,4\nvalid/2,0"}, {"train/1.jpg": 4, "val/2.jpg": 0}),
        ({"x/list.txt": "img/1.jpg 2", "notes.txt": "see 1.jpg"}, {"x/img/1.jpg": 2}),
        ({"t.csv": "image,grade\n1,2", "counts.csv": "eyes,3\npeople,2"}, {"1.jpg": 2}),
    ],
)
def test_a_table_speaks_of_its_own_photographs(tables, expected, tmp_path):
    assert grades(tmp_path, expected, tables) == expected


ODIR = (
    "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords\n"
    + "0,0_left.jpg,0_right.jpg,cataract,normal fundus\n" * 2
    + "11,11_left.jpg,11_right.jpg,laser spot\uff0cmoderate non proliferative retinopathy,"
    '"severe proliferative diabetic retinopathy,drusen"\n'
    "12,12_left.jpg,12_right.jpg,suspected moderate non proliferative retinopathy,normal fundus"
)


def test_odir_in_the_folder_that_unpacking_made(tmp_path):
    names = ["0_left", "0_right", "11_left", "11_right", "12_left"]
    photos = [f"archive/preprocessed_images/{name}.jpg" for name in names]
    found = laid_out(tmp_path, photos, {"archive/full_df.csv": ODIR}).values()
    assert [p.grade for p in found] == [None, 0, 2, 4, None]
    assert [f"{p.patient}_{p.eye}" for p in found] == names


def test_deepdrid_s_test_set(tmp_path):
    folder = tmp_path / "Online-Challenge1&2-Evaluation"
    folder.mkdir()
    book = openpyxl.Workbook()
    for row in [["image_id", "DR_Levels"], ["347_l1", 2], ["347_r2", 5]]:
        book.active.append(row)
    book.save(folder / "Challenge1_labels.xlsx")
    found = laid_out(tmp_path, [f"{folder.name}/Images/347/347_{v}.jpg" for v in ("l1", "r2")])
    assert [(p.grade, p.split, p.patient, p.eye) for p in found.values()] == [
        (2, "test", "347", "left"),
        (None, "test", "347", "right"),
    ]


def test_a_named_column_takes_effect_or_is_refused(tmp_path):
    options = {"columns": {"grade": "second"}}
    aptos = {"train.csv": "id_code,diagnosis,second\na,2,3"}
    assert [*grades(tmp_path / "a", ["train_images/a.png"], aptos, **options).values()] == [3]
    for name, tables in enumerate([{"full_df.csv": ODIR}, {}, {"t.csv": "image,grade\n0_left,1"}]):
        with pytest.raises(LclError, match="--column"):
            grades(tmp_path / str(name), ["0_left.jpg"], tables, **options)

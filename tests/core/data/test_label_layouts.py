import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write

from lcl_core import LclError
from lcl_core.data.labels import Label, attach, read_labels, read_patients
from lcl_core.data.scale import load_scale


def read(path, scale=None, **columns):
    labels = read_labels(path, load_scale(scale), columns)
    return [(x.image, x.grade, x.patient, x.eye) for x in labels]


@pytest.mark.parametrize(
    "text",
    [
        "a 1.jpg 0\nb.jpg 3\n",
        "sep=,\na 1.jpg,0\nb.jpg,Severe",
        "# made in May\na 1.jpg\t0\n\nb.jpg\t3",
        "Grades of May\na 1.jpg,0.000e+00\nb.jpg,3.000e+00",
        "0;a 1.jpg\n3;b.jpg",
        "a 1.jpg   No DR\nb.jpg 3",
        "filename, Mild, No_DR, Proliferate_DR, Severe\na 1.jpg, 0, 1, 0, 0\nb.jpg, 0, 0, 0, 1",
        "image,0,1,2,3,4\na 1.jpg,1.0,0.0,0.0,0.0,0.0\nb.jpg,0,0,0,1,0",
        "image,DR,grade_0,grade_2,grade_3\na 1.jpg,0,x,,\nb.jpg,1,False,False,True",
        "image,prediction,No_DR,Mild,Severe\na 1.jpg,0,.8,.1,.1\nb.jpg,3,.2,.1,.7",
    ],
)
def test_lists_and_one_hot_columns_read_like_a_column_of_grades(text, tmp_path):
    expected = [("a 1.jpg", 0, None, None), ("b.jpg", 3, None, None)]
    assert read(write(tmp_path / "list.txt", text)) == expected


@pytest.mark.parametrize(
    ("text", "images"),
    [
        ("Patient,Left image,Right image,Left grade,Right grade\n7,a,b,1,3\n8,,c,,0", "a b c"),
        ("ID,OS,OD,DR grade (OS),DR grade (OD)\n7,a,b,1,3\n8,-,c,,0", "a b c"),
        ("pid,imageL,imageR,levelL,levelR,grade\n7,a,b,1,3,3\n8,,c,,0,0", "a b c"),
        ("ID,Left eye,Right eye\n7,1,3\n8,,0", "7_left 7_right 8_right"),
        ("image,patient,left_DR_level,right_DR_level\na,7,1,\nb,7,,3\nc,8,,0", "a b c"),
    ],
)
def test_both_eyes_in_a_row(text, images, tmp_path):
    a, b, c = images.split()
    found = [row for row in read(write(tmp_path / "t.csv", text)) if row[1] is not None]
    assert found == [(a, 1, "7", "left"), (b, 3, "7", "right"), (c, 0, "8", "right")]


def test_a_row_joins_its_two_eyes_and_a_table_of_patients_lists_an_absent_eye(tmp_path):
    path = write(tmp_path / "t.csv", "left image,right image,left grade,right grade\na,b,1,3")
    assert [patient for _, _, patient, _ in read(path)] == ["a", "a"]
    write(path, "patient,left image,right image,left grade,right grade\nn/a,a,b,1,3")
    assert [patient for _, _, patient, _ in read(path)] == ["a", "a"]
    labels = read_patients(write(path, "Patient,Left,Right\n007,a.jpg,"))
    assert [(x.image, x.patient, x.eye) for x in labels] == [
        ("a.jpg", "007", "left"),
        ("", "007", "right"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ID,Disease_Risk,DR\n1,1,1\n2,0,0", "'DR' holds only 0 and 1.*--scale no,yes"),
        ("image,label\n" + "a,0\nb,1.0\n" * 4, "'label' holds only 0 and 1"),
        ("a.jpg 0\nb.jpg 1\n" * 4, "second column holds only 0 and 1"),
        ("image,DR\na,yes", "--scale no,yes"),
        ("image,No_DR,Mild,Severe\na,0,1,1", "line 2.*See Mild and Severe"),
        ("image,No_DR,Mild,Severe\na,0,0.1,0", "one should hold 1"),
        ("image,Mild,Moderate,Severe,PDR\na,0,0,0,0", "none has no column"),
        ("nr,quality\na.jpg,2", "no header"),
        (",quality\na.jpg,2", "no header"),
        ("image\na.jpg\nb.jpg", "no header"),
        ("a.jpg,1,0\nb.jpg,2,1", "no header"),
        ("image,left grade,right grade\na,1,2", "both eyes have a grade"),
        ("id,left image,right image,grade\n1,a,b,2", "one grade for both eyes"),
        ("image,grade,patient\na,1,#REF!", "line 2: the patient is the spreadsheet error #REF!"),
        ("image,grade,patient\na,1,1.23457E+11", "has rounded the patient"),
    ],
)
def test_what_could_be_misread_is_refused(text, message, tmp_path):
    with pytest.raises(LclError, match=message):
        read(write(tmp_path / "t.csv", text))


def test_yes_and_no_are_a_referable_scale_of_two_grades(tmp_path):
    path = write(tmp_path / "t.csv", "image,DR\na,0\nb,1\nc,Yes\nd,FALSE")
    assert [grade for _, grade, _, _ in read(path, "no,yes")] == [0, 1, 1, 0]
    assert load_scale("no,yes").referable_from == 1
    assert read(write(path, "image,grade\n" + "a,0\nb,1\n" * 9))[1][1] == 1


def workbook(path, *rows, merge=(), edit=None):
    book = openpyxl.Workbook()
    hidden = book.create_sheet()
    hidden.sheet_state = "hidden"
    for row in [["image", "grade"], ["old", 4]]:
        hidden.append(row)
    for row in rows:
        book.active.append(row)
    for cells in merge:
        book.active.merge_cells(cells)
    book.save(path)
    if edit:
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in parts.items():
                archive.writestr(name, re.sub(r"<v ?/>|<v></v>", edit, text))
    return path


def test_merged_cells_hold_for_each_row_and_a_hidden_sheet_is_no_rival(tmp_path):
    rows = [["Grade"], ["patient", "image", "grade", None], [7, "a", 3], [None, "b"], [8, "c"]]
    path = workbook(tmp_path / "t.xlsx", *rows, merge=["A1:C1", "C2:D2", "A3:A4", "C3:C4"])
    assert read(path) == [("a", 3, "7", None), ("b", 3, "7", None), ("c", None, "8", None)]


@pytest.mark.parametrize(
    ("upper", "lower", "row"),
    [
        (["Left eye", None, "Right eye"], ["Image", "Grade"] * 2, ["a", 1, "b", 3]),
        (["Image", None, "Grade"], ["OS", "OD"] * 2, ["a", "b", 1, 3]),
    ],
)
def test_a_header_in_two_tiers(upper, lower, row, tmp_path):
    rows = [["Patient", *upper], [None, *lower], [7, *row]]
    path = workbook(tmp_path / "t.xlsx", *rows, merge=["A1:A2", "B1:C1", "D1:E1"])
    assert read(path) == [("a", 1, "7", "left"), ("b", 3, "7", "right")]


@pytest.mark.parametrize("stored", [None, "<v>0</v>"])
def test_a_formula_needs_its_stored_value(stored, tmp_path):
    header = ["image", "grade", "note"]
    path = tmp_path / "t.xlsx"
    with pytest.raises(LclError, match="line 2: the grade is a formula with no stored value"):
        read(workbook(path, header, ["a", "=1+1"], edit=stored))
    assert read(workbook(path, header, ["a", "=1+1"], edit="<v>2</v>"))[0][1] == 2
    assert read(workbook(path, header, ["a", 1, "=1+1"], ["b", 2, "#REF!"]))[0][1] == 1


def grades_on_disk(rows, files):
    labels = [Label(name, grade, "row") for name, grade in rows.items()]
    return [photo.grade for photo in attach(labels, [Path(name) for name in files]).photos]


@pytest.mark.parametrize(
    ("rows", "files", "grades"),
    [
        ({"a/OS.jpg": 4, "b/OD.jpg": 0}, ["b/OD.jpg", "b/OS.jpg"], [0, None]),
        ({"a/img/1.jpg": 4, "b/img/2.jpg": 0}, ["b/img/1.jpg", "b/img/2.jpg"], [None, 0]),
        ({"C:\\old\\x\\1.jpg": 4, "C:\\old\\y\\2.jpg": 0}, ["new/1.jpg", "new/2.jpg"], [4, 0]),
        ({"/old/1.jpg": 4, "/old/y/2.jpg": 0}, ["new/1.jpg", "new/y/2.jpg"], [4, 0]),
        ({"7/1.jpg": 4, "8/1.jpg": 0}, ["007/1.jpg", "008/1.jpg"], [4, 0]),
        ({"7_left": 4}, ["007_OD.jpg", "007_OS.jpg"], [None, 4]),
    ],
)
def test_a_table_s_folders_are_meant_or_stale_as_a_whole(rows, files, grades):
    assert grades_on_disk(rows, files) == grades


PLACES = st.sets(st.tuples(*[st.sampled_from(each) for each in ("abcd", "vw", "12")]), min_size=1)


@settings(max_examples=60, derandomize=True)
@given(PLACES, PLACES, st.sampled_from(["", "/mnt/old/"]))
def test_no_photograph_takes_the_row_of_a_namesake(listed, there, stale):
    listed, there = (
        {"/".join(p) + ".jpg" for p in each} | {"e/v/1.jpg"} for each in (listed, there)
    )
    rows, files = {name: grade for grade, name in enumerate(sorted(listed))}, sorted(there)
    found = grades_on_disk({stale + name: grade for name, grade in rows.items()}, files)
    assert found == [rows.get(name) for name in files]

from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from lcl_core import LclError
from lcl_core.data.labels import Label, attach, read_labels
from lcl_core.data.scale import load_scale
from lcl_core.files import write_csv
from lcl_core.support.progress import log

ROWS = [
    ["image", "grade", "patient"],
    ["a.jpg", "0", "p1"],
    ["b.jpg", "2", "p1"],
    ["c.jpg", "", "p2"],
]
CLEAN = [("a.jpg", 0, "p1"), ("b.jpg", 2, "p1"), ("c.jpg", None, "p2")]


def read(path, scale=None, **columns):
    return [(x.image, x.grade, x.patient) for x in read_labels(path, load_scale(scale), columns)]


@given(
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    title=st.sampled_from([[], [["Grades, spring; final"], []], [["image list", "", ""]]]),
    cell=st.sampled_from(["{}", " {} ", '"{}"', ' "{}"']),
    upper=st.booleans(),
    margins=st.tuples(st.integers(0, 2), st.integers(0, 2)),
    gap=st.sampled_from([[], [[]], [["", "", ""]]]),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(
    tmp_path_factory, separator, newline, mark, title, cell, upper, margins, gap
):
    rows = [[name.upper() if upper else name for name in ROWS[0]], ROWS[1], *gap, *ROWS[2:], *gap]
    padded = [[""] * margins[0] + [cell.format(c) for c in row] + [""] * margins[1] for row in rows]
    path = tmp_path_factory.mktemp("labels") / "labels.csv"
    path.write_bytes((mark + newline.join(map(separator.join, title + padded))).encode())
    assert read(path) == CLEAN


def test_a_workbook_reads_like_a_csv(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [
        ["Title"],
        [],
        ROWS[0],
        ["a.jpg", 0, "p1"],
        ["b.jpg", 2.0, "p1"],
        ["c.jpg", None, "p2"],
    ]:
        sheet.append(row)
    book.save(tmp_path / "labels.xlsx")
    assert read(tmp_path / "labels.xlsx") == CLEAN


@pytest.mark.parametrize(
    ("text", "scale", "grade"),
    [
        *[(text, None, 2) for text in ("2", "2.0", "2,0", "Moderate NPDR", "2 - Moderate")],
        *[(text, None, None) for text in ("", "Ungradable", "N/A", "-", "?")],
        ("No_DR", None, 0),
        ("Proliferate_DR", None, 4),
        ("5", "1-5", 5),
        ("yes", "no,yes", 1),
    ],
)
def test_spellings_of_grades(text, scale, grade):
    assert load_scale(scale).read(text) == grade


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,grade\na,5\n", "line 2: '5' is not a grade"),
        ("image,grade\na,2.5\n", "'2.5' is not a grade"),
        ("image,grade\na,-1\n", "'-1' is not a grade"),
        ("image,grade\na,3 - mild\n", "is not a grade"),
        ("image,grade,level\na,1,2\n", "grade or level"),
        ("picture_nr,dr_x\na,1\n", "--column image=HEADER"),
        ("image,grade\na,1,5\n", "more cells than the header"),
        ('image,grade,note\na,1,"oops\nb,2,\nc,3,\n', "not closed"),
        ('image,grade,note\na,1,"oops\nb,2,\nc,3,', "not closed"),
        ("image,grade\n,1\n", "no image"),
        ("image,grade,split\na,1,later\n", "'later'"),
        ("image,grade\n", "no rows"),
        ("", "no header"),
    ],
)
def test_an_unclear_file_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(LclError, match=rf"labels\.csv.*{message}"):
        read(write(tmp_path / "labels.csv", text))


def test_other_columns_can_be_named(tmp_path):
    path = write(tmp_path / "labels.csv", "nr,reader 1,grade\na,1,3\n")
    assert read(path, image="nr", grade="Reader 1") == [("a", 1, None)]


def test_a_row_that_is_not_gradable_has_no_grade(tmp_path):
    assert read(write(tmp_path / "l.csv", "image,grade,gradable\na,0,0\nb,0,1\n")) == [
        ("a", None, None),
        ("b", 0, None),
    ]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "labels.csv").open("wb") as file:
        file.truncate(101 << 20)
    with pytest.raises(LclError, match="limit of 100 MB"):
        read(tmp_path / "labels.csv")


@given(st.from_regex(r"[=+@'-]{0,2}[a-z][a-z,\"]{0,5}", fullmatch=True))
def test_names_stay_text_in_a_csv_and_come_back_whole(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    write_csv(path, ["image", "grade"], [[name, 1]])
    assert path.read_text().splitlines()[1].lstrip('"')[0] not in "=+-@"
    assert read(path) == [(name, 1, None)]


FILES = [
    Path(name)
    for name in ("d/007.png", "d/Eye.A.JPG", "d/x/1.jpg", "d/y/1.jpg", "d/b.jpg", "d/b.png")
]


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("7", 0),
        ("7.0", 0),
        ("0007.jpg", 0),
        ("eye.a", 1),
        ("EYE.A.jpeg", 1),
        ("y\\1", 3),
        ("b.png", 5),
    ],
)
def test_a_name_finds_its_photograph(name, index):
    photos = attach([Label(name, 3, "row")], FILES).photos
    assert [place for place, photo in enumerate(photos) if photo.grade == 3] == [index]


@pytest.mark.parametrize("name", ["1", "b"])
def test_a_name_that_fits_two_photographs_is_refused(name):
    with pytest.raises(LclError, match="could be any of"):
        attach([Label(name, 3, "row")], FILES)


def test_a_row_does_not_take_the_namesake_in_another_folder():
    dataset = attach([Label("x/1.jpg", 1, "row"), Label("z/1.jpg", 4, "row")], FILES[2:3])
    assert [photo.grade for photo in dataset.photos] == [1]
    assert [(p.kind, p.files) for p in dataset.problems] == [("missing_photograph", ["z/1.jpg"])]


def test_two_grades_for_one_photograph_are_refused():
    with pytest.raises(LclError, match=r"line 9.*another label in line 2"):
        attach([Label("7", 1, "line 2"), Label("007.png", 2, "line 9")], FILES)


def test_eyes_in_any_spelling_are_read_and_others_are_named(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    path = write(tmp_path / "l.csv", "image,grade,eye\na,0,OS\nb,0,\uff32\nc,0,both\n")
    assert [label.eye for label in read_labels(path, load_scale())] == ["left", "right", None]
    assert "unknown: both" in caplog.text

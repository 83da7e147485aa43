import shutil
from dataclasses import replace

from PIL import Image
from support import fake_item, fundus, save_photos, write

import lcl_core
from lcl_core.data.audit import find_repeats
from lcl_core.data.groups import picture_groups


def test_the_audit_names_each_kind_of_problem(tmp_path):
    data = save_photos(tmp_path / "data", [f"{name}.jpg" for name in "abcdef"])
    shutil.copy(data / "a.jpg", data / "copy.jpg")
    fundus(1).resize((200, 160), Image.BICUBIC).save(data / "smaller.png")
    Image.new("RGB", (99, 99)).save(data / "black.jpg")
    (data / "cut.jpg").write_bytes((data / "c.jpg").read_bytes()[:1500])
    for stray in ("Thumbs.db", "._a.jpg", "__MACOSX/a.jpg", ".DS_Store"):
        write(data / stray, "stray")
    rows = (
        "a,0,1,train copy,3,2,train b,1,3,train smaller,1,4,test c,2,5,train d,2,5,test e,,6,train"
    )
    rows += " black,0,7,train cut,0,8,train gone,4,9,train"
    write(data / "labels.csv", "image,grade,patient,split\n" + rows.replace(" ", "\n"))
    before = sorted(data.rglob("*"))

    audit = lcl_core.check(data, sheets=tmp_path / "sheets")

    assert {p.kind: [f.rpartition("/")[2] for f in p.files] for p in audit.problems} == {
        "missing_photograph": ["gone"],
        "unlabelled": ["f.jpg"],
        "ungradable": ["e.jpg"],
        "blank": ["black.jpg"],
        "truncated": ["cut.jpg"],
        "duplicate": ["a.jpg", "copy.jpg"],
        "conflicting_grades": ["a.jpg", "copy.jpg"],
        "near_duplicate": ["b.jpg", "smaller.png"],
        "duplicate_across_splits": ["b.jpg", "smaller.png"],
        "patient_across_splits": ["c.jpg", "d.jpg"],
    }
    assert (audit.images, audit.grades) == (8, {"0": 1, "1": 2, "2": 2, "3": 1})
    assert audit.splits["test"] == {"images": 2, "grades": {"1": 1, "2": 1}}
    assert (tmp_path / "sheets" / "crops-0001.jpg").exists()
    assert sorted(data.rglob("*")) == before


def test_two_eyes_are_one_patient_and_no_duplicate(drawn):
    audit = lcl_core.check(drawn / "graded")
    assert (audit.images, audit.patients, audit.problems) == (60, 30, [])


def test_a_smeared_lens_does_not_make_two_eyes_duplicates_but_a_copy_does():
    left = fake_item(1, patient="a").changed(eye="left")
    bits = int(left.facts.fingerprint, 16)

    def kinds(different_bits):
        facts = replace(
            left.facts, digest="other", fingerprint=f"{bits ^ (2**different_bits - 1):0256x}"
        )
        items = [left, replace(left.changed(eye="right"), facts=facts)]
        return [problem.kind for problem in find_repeats(items, picture_groups(items))]

    assert (kinds(240), kinds(20)) == ([], ["near_duplicate"])


def test_marks_on_the_graded_files_themselves_are_counted_as_a_run_counts_them(tmp_path):
    data = save_photos(tmp_path / "data", [f"{name}.jpg" for name in "abc"])
    write(data / "labels.csv", "image,grade,split\na,0,train\nb,2,train\nc,2,test")
    boxes = "".join(f"{name}.jpg,spot,90,90,99,99\n" for name in "bc")
    marks = write(tmp_path / "marks" / "boxes.csv", "image,lesion,xmin,ymin,xmax,ymax\n" + boxes)
    audit = lcl_core.check(data, lesions=marks)
    assert audit.kept_out == {"train": 0, "val": 0, "marked": 1}
    assert [problem.kind for problem in audit.problems] == [
        "marked_train_in_graded_test",
        "unmarked",
    ]

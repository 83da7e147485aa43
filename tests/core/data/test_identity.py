import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid
from support import fundus, invoke, save_photos, write

import lcl_core
from lcl_core.data.given import name_photographs
from lcl_core.data.groups import sharing_a_key
from lcl_core.data.identity import identify
from lcl_core.data.records import Photo
from lcl_core.data.roster import roster
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.prepared import open_dataset

HASH = "0123456789abcdef" * 2


def identified(names, **stated):
    photos = [Photo(Path("/photos", f"{name}.jpg"), patient=stated.get(name)) for name in names]
    return identify(photos, {})


def joined(photos):
    return sharing_a_key([photo.identity.keys for photo in photos]).tolist()


def cohort(patterns, ids=range(310, 316)):
    """The names of several people's photographs, and the first photograph of each one's person."""
    names = [pattern.format(n) for n in ids for pattern in patterns.split("|")]
    each = len(names) // len(ids)
    return names, [place - place % each for place in range(len(names))]


@pytest.mark.parametrize(
    "patterns",
    [
        "{:05}_OS_1|{}_OD_2",
        "{}_macula_left|{}_disc_right",
        "{}_left_field2|{} Right Eye",
        "{}_leftmacula|{}_RightDisc",
        "{}_l1|{}_r2",
        "{}_O.S.|{} O.D. 2",
        "P{}L|p{}R",
        "RET{}OS|RET{}OD",
        "{}_OI_f_1|{}_OD_f_2",
        "left_{}|right_{}",
        "OS/{}|OD/{}",
        "{}_2024-01-05_left|{}_20240301_101500_right",
        f"{{}}_left_jpeg.rf.{HASH}|{{}}_right_png.rf.{HASH}",
        "3f2a9c1b-{}_left|{}_right (1)",
        "Mild/{}_left|Severe/{}_right",
        "P{}/left|P{}/right",
        "P{}/macula_left|P{}/macula_right",
        "P{}/1_left|P{}/2_right",
        "train/{}/OS_1|train/{}/OD_2",
        "{}/2024-01-05/OS/1|{}/2024-03-01/OD/1",
        "Smith {}/left|Smith {}/right",
    ],
)
def test_both_views_find_each_person_and_eye(patterns):
    names, people = cohort(patterns)
    photos = identified(names)
    assert joined(photos) == people
    assert sharing_a_key([[photo.patient] for photo in photos]).tolist() == people
    assert [photo.eye for photo in photos] == ["left", "right"] * 6


@pytest.mark.parametrize(
    "patterns",
    [
        "siteA/{}_left|siteB/{}_right",
        "site1_{}_left|site2_{}_right",
        "20240105_{}_left|20240301_{}_right",
        "{}_1_left|{}_2_right",
        "P-0{}_left|p{}_right",
        "{}_left|{}_montage",
        "{}_left|blurred_{}_right",
        "P{}_1|P{}_2",
        "20240{}_OD_1|20240{}_OS_2",
        "{}/IMG_0001|{}/IMG_0002",
        f"IMG_{{}}_jpg.rf.{HASH}|IMG_{{}}_jpg.rf.{HASH[::-1]}",
    ],
)
def test_doubt_joins_for_splits_and_merges_nobody_for_grading(patterns):
    names, people = cohort(patterns)
    photos = identified(names)
    assert joined(photos) == people
    strict = [photo.patient for photo in photos if photo.patient]
    assert len(set(strict)) == len(strict)


@pytest.mark.parametrize(
    "patterns",
    [
        "IDRiD_{}",
        "{}_dr|{}_h",
        "IMG_0{}|DSC0{}",
        "26fc2358a{}d",
        "20051020_43{}_0100_PP",
        "image ({})",
        "bright_{}|cosmos{}",
        "2024-01-05/a{}|2024-01-06/b{}|2024-01-07/c{}",
        "0/a{}|1/b{}|2/c{}",
        "camera1/a{}|camera2/b{}|camera3/c{}",
    ],
)
def test_names_without_patients_join_nobody(patterns):
    photos = identified(cohort(patterns)[0])
    assert joined(photos) == list(range(len(photos)))
    assert {(photo.patient, photo.identity.source) for photo in photos} == {(None, None)}


@pytest.mark.parametrize(
    "pattern", ["clinic_OD_{}", "screening_OD_{}", "1_{}_OD", "20240105_OD_{}"]
)
def test_what_all_names_share_is_no_patient(pattern):
    names, people = cohort(f"{pattern}|{pattern.replace('OD', 'OS')}")
    assert joined(identified(names)) == people


def test_a_table_and_a_name_spell_one_id_differently():
    photos = identified(["a", "7_right", "b", "ab1_left"], a="007", b="AB1")
    assert joined(photos) == [0, 0, 2, 2]
    assert [photo.patient for photo in photos] == ["007", "007", "AB1", "AB1"]


def test_a_table_that_numbers_patients_otherwise_than_the_names_chains_nobody():
    names = ["1_left", "2_left", "3_left", "1_right"]
    assert joined(identified(names, **dict(zip(names, "231", strict=False)))) == [0, 1, 2, 0]


@given(st.lists(st.text("01aLR_- /", min_size=1).map(lambda x: f"x{x}"), min_size=1), st.randoms())
def test_any_names_give_the_same_keys_in_any_order_and_a_second_time(names, random):
    photos = identified(names)
    keys = {photo.path: photo.identity.keys for photo in photos}
    random.shuffle(photos)
    assert {photo.path: photo.identity.keys for photo in identify(photos, {})} == keys


def save_dicom(path, seed, patient, side, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = SecondaryCaptureImageStorage, generate_uid()
    dataset.set_pixel_data(np.asarray(fundus(seed)), "RGB", 8)
    dataset.update({"PatientID": patient, "ImageLaterality": side} | elements)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


@pytest.fixture
def dicoms(tmp_path):
    for n, (patient, side) in enumerate([("SECRET1", "L"), ("secret1", "R"), ("SECRET2", "L")]):
        save_dicom(tmp_path / "data" / f"IM{n}", n, patient, side)
    save_dicom(tmp_path / "data" / "IM3", 3, "Anonymous", "R")
    return tmp_path / "data"


def test_a_dicom_id_joins_and_is_shown_only_when_asked_for(dicoms):
    text = invoke("check", dicoms, "--json").output
    audit = json.loads(text)
    assert (audit["patients"], audit["patients_unknown"]) == (2, 1)
    assert audit["patients_found_by"] == {"dicom": 3}
    assert "secret" not in text.lower()
    named = name_photographs(dicoms)
    assert [(row.patient, row.eye) for row in roster(named)] == [
        ("dicom-1", "left"),
        ("dicom-1", "right"),
        ("dicom-2", "left"),
        (None, "right"),
    ]
    shown = [row.patient for row in roster(named, dicom_ids=True)]
    assert shown == ["SECRET1", "SECRET1", "SECRET2", None]


@pytest.mark.parametrize(
    ("files", "people", "strict"),
    [
        ([("IM1", "007", {}), ("7_right", "", {})], 1, 1),
        ([("IM0001_OS", "5", {}), ("IM0002_OD", "5", {})], 1, 1),
        ([("10_left", "5", {}), ("11_right", "5", {})], 1, 2),
        ([("10_left", "5", {}), ("10_right", "6", {})], 1, 2),
        ([("a", "5", {"PatientName": "A"}), ("b", "5", {"PatientName": "B"})], 1, 2),
        ([(f"{n}_left", "12345", {}) for n in range(10, 15)], 5, 5),
    ],
)
def test_headers_and_names_together(files, people, strict, tmp_path):
    for name, patient, elements in files:
        save_dicom(tmp_path / f"{name}.dcm", 0, patient, "", **elements)
    assert len(set(joined(open_dataset(Source(tmp_path), None)[1].photos))) == people
    for dicom_ids in (False, True):
        rows = roster(name_photographs(tmp_path), dicom_ids=dicom_ids)
        assert len({row.patient for row in rows}) == strict


def test_an_eye_that_the_name_and_the_header_dispute_is_unknown(tmp_path):
    save_dicom(tmp_path / "7_left.dcm", 0, "7", "R")
    assert roster(name_photographs(tmp_path))[0].eye is None
    assert [problem.kind for problem in lcl_core.check(tmp_path).problems] == ["conflicting_eyes"]


def test_a_prepared_folder_knows_the_same_people_and_holds_no_dicom_id(dicoms, tmp_path):
    def people(folder):
        photos = open_dataset(Source(folder), None)[1].photos
        return [(p.patient, p.eye, p.identity.keys, p.identity.source) for p in photos]

    save_photos(dicoms, ["12_macula_left.jpg", "12_OD_2.jpg"], first_seed=4)
    expected, out = people(dicoms), tmp_path / "prepared"
    lcl_core.prepare(dicoms, out, size=32)
    assert not any(b"secret" in file.read_bytes().lower() for file in out.iterdir())

    current = (out / "prepared.json").read_text()
    old = json.loads(current) | {"format_version": 1}
    for entry in old["photos"]:
        del entry["dicom"]
        if "macula" in entry["path"]:
            entry |= {"patient": "12_macula", "eye": "left"}
    write(out / "prepared.json", json.dumps(old))
    assert people(out) == expected

    write(out / "prepared.json", current)
    dicoms.rename(tmp_path / "gone")
    assert people(out) == expected


def test_the_audit_says_how_patients_were_found_and_what_a_run_would_do(tmp_path):
    names = ["train/No_DR/7_left", "test/No_DR/7_right", "test/Severe/8_left", "train/Severe/x"]
    save_photos(tmp_path, [f"{name}_jpeg.rf.{HASH}.jpg" for name in names])
    audit = lcl_core.check(tmp_path)
    assert [problem.kind for problem in audit.problems] == ["patient_across_splits"]
    assert audit.kept_out == {"train": 1, "val": 0, "marked": 0}
    text = invoke("check", tmp_path).stdout
    assert "2 patients, found by file names (3 photographs). Patients are unknown for 1" in text
    assert "A run would leave out 1 train photographs" in text


def test_the_audit_counts_lesions_by_class(tmp_path):
    save_photos(tmp_path / "photos", ["a.jpg", "b.jpg"])
    rows = "a,bleed,1,1,9,9 a,bleed,1,1,9,9 b,Bleed,1,1,9,9 b,spot,20,20,30,30 b,spot,5,5,5,9"
    header = "image,class,xmin,ymin,xmax,ymax\n"
    boxes = write(tmp_path / "marks" / "boxes.csv", header + rows.replace(" ", "\n"))
    assert lcl_core.check(tmp_path / "photos", lesions=boxes).lesions == {"Bleed": 2, "spot": 1}


@pytest.mark.parametrize("pattern", ["IMG_{count}_{id}_{eye}", "{count}-{id}-{eye}"])
def test_a_running_number_before_the_id_parts_nobody(pattern):
    shots = [(n, eye) for n in range(310, 316) for eye in ("OD", "OS")]
    names = [pattern.format(count=1000 + n, id=i, eye=eye) for n, (i, eye) in enumerate(shots)]
    assert joined(identified(names)) == [n - n % 2 for n in range(12)]


def test_a_shots_number_after_the_id_joins_nobody():
    names = [f"{310 + n}_{1 + n // 2 % 2:02}_{'OD' if n % 2 else 'OS'}" for n in range(12)]
    assert joined(identified(names)) == list(range(12))

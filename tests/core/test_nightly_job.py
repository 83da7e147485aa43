"""However a job is stopped, split over nights or fed, its table is that of one unbroken job."""

import errno
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pydicom
import pytest
from support import LCL, ROOT, fundus, invoke, rows_of, save_photos, write

import lcl_core
from lcl_core import LclError
from lcl_core.api import grade_job
from lcl_core.data.dicom_header import read_header
from lcl_core.data.journal import read_journal
from lcl_core.data.site_key import VARIABLE
from lcl_core.support.locks import locked

EYES = [f"{patient}_{eye}.jpg" for patient in (10, 11, 12) for eye in ("left", "right")]
OUT = Path("out/grades.csv")


@pytest.fixture(scope="module")
def grader(tiny_run):
    """It blends the two eyes, so a row depends on what comes later."""
    grader = lcl_core.load_grader(tiny_run.folder, precision="fp32", any_camera=True)
    grader.decision = grader.decision.model_copy(update={"other_eye_weight": 0.3})
    return grader


@pytest.fixture
def job(grader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grade_job, "load_grader", lambda *_: grader)

    def run(photographs="photos", out=OUT, **options):
        return lcl_core.grade("tiny", photographs, out, **options)

    return run


@pytest.fixture
def photos(tmp_path):
    return save_photos(tmp_path / "photos", EYES)


def table(path=OUT):
    """Without the time. A network's last digits depend on the other photographs of its batch."""

    def cell(text):
        return pytest.approx(float(text), abs=2e-4) if text.lstrip("-")[1:2] == "." else text

    return [{k: cell(v) for k, v in row.items() if k != "graded_at"} for row in rows_of(path)]


def assert_like_unbroken(job, photographs="photos", **options):
    job(photographs, "unbroken.csv", **options)
    found = [{k: v for k, v in row.items() if k != "graded_at"} for row in rows_of(OUT)]
    for row, expected in zip(
        *(sorted(each, key=lambda row: row["image"]) for each in (found, table("unbroken.csv"))),
        strict=True,
    ):
        assert {
            k: v if isinstance(expected[k], str) else float(v) for k, v in row.items()
        } == expected


def ids(*columns):
    return [tuple(row[name] for name in columns) for row in rows_of(OUT)]


def save_dicom(path, patient, side, seed):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, f"1.{seed}"
    data.PatientID, data.ImageLaterality = patient, side
    data.set_pixel_data(np.asarray(fundus(seed)), "RGB", 8, generate_instance_uid=False)
    path.parent.mkdir(exist_ok=True)
    data.save_as(path, enforce_file_format=True)


@pytest.mark.parametrize("append", [False, True])
def test_a_job_resumes_from_every_state_that_its_files_pass_through(
    append, job, tmp_path, monkeypatch
):
    save_photos(tmp_path / "photos", EYES[:3])
    job(by="patient")
    save_photos(tmp_path / "photos", EYES)
    states = []

    def after_a_copy(act):
        def spy(*arguments, **options):
            states.append(shutil.copytree("out", f"state-{len(states)}"))
            return act(*arguments, **options)

        return spy

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", after_a_copy(os.replace))
        patch.setattr(os, "unlink", after_a_copy(os.unlink))
        job(append=append, by="patient")
    assert_like_unbroken(job, by="patient")
    expected, new = ids("patient", "grade", "score"), []
    for state in states:
        shutil.rmtree("out")
        shutil.move(state, "out")
        new.append(job(append=append, by="patient").new)
        assert ids("patient", "grade", "score") == expected
        assert not [*Path("out").glob("*.tmp"), *Path("out").glob("*progress")]
    assert new == sorted(new, reverse=True) and {*new} == {3 if append else 6, 0}


def stop_after(count, grader, monkeypatch, job, **options):
    def scored(rows, named, real=grader.scored):
        yield from list(real(rows, named))[:count]
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(grader, "scored", scored)
        job(**options)


@pytest.mark.parametrize("seed", range(3))
def test_a_line_that_was_cut_short_is_graded_again(seed, job, photos, grader, monkeypatch):
    progress, done = Path("out/.grades.csv.lcl.progress"), 0
    for _ in range(2):
        stop_after(2, grader, monkeypatch, job)
        os.truncate(progress, progress.stat().st_size - random.Random(seed).randint(1, 300))
        done += 1
    assert job().new == 6 - done
    assert_like_unbroken(job)


def test_a_stopped_job_shows_how_far_it_came_and_clears_nobody_early(
    job, photos, grader, monkeypatch
):
    stop_after(3, grader, monkeypatch, job, by="patient")
    partial = Path("out/grades.partial.csv")
    assert [row["status"] for row in rows_of(partial)] == ["ok", "review", "review"]
    assert not OUT.exists()
    assert job(by="patient").new == 3
    assert not partial.exists()
    assert job(by="patient").new == 6


def test_append_grades_new_and_changed_files_and_blends_a_late_fellow_eye(job, photos, grader):
    late = (photos / EYES[1]).rename("late")
    first = job(append=True).grades[0]
    late.rename(photos / EYES[1])
    fundus(9, 20).save(photos / EYES[2])
    os.utime(photos / EYES[4], (1, 1))
    result = job(append=True)
    assert result.new == 2
    assert result.grades[0].score != pytest.approx(first.score)
    assert (result.grades[0].graded_at, first.model) == (first.graded_at, grader.identity)
    assert_like_unbroken(job)
    assert job(append=True, by="patient", report="page.html").new == 0
    assert_like_unbroken(job, by="patient")
    assert Path("page.html").read_text().count("data:image/jpeg") == 6


@pytest.mark.parametrize("name", [EYES[1], f"{EYES[1]}.part"])
def test_a_file_that_was_being_copied_is_graded_once_it_is_whole(name, job, photos):
    whole = (photos / EYES[1]).read_bytes()
    (photos / EYES[1]).unlink()
    (photos / name).write_bytes(whole[:2000])
    write(photos / "IM0001.dcm", "")
    assert sorted(job(by="patient").unread) == [name, "IM0001.dcm"]
    assert ids("status") == [("review",), ("ok",), ("ok",), ("unreadable",)]
    (photos / name).rename(photos / EYES[1]).write_bytes(whole)
    assert job(append=True, by="patient").unread == ["IM0001.dcm"]
    assert_like_unbroken(job, by="patient")


def test_a_deleted_file_keeps_its_row_and_a_renamed_one_takes_it_along(job, photos):
    before = job().grades
    (photos / EYES[0]).unlink()
    (photos / EYES[5]).rename(photos / "13_right.jpg")
    result = job(append=True, report="page.html")
    assert (result.new, result.grades[:4]) == (0, before[:4])
    assert ids("image", "patient")[4:] == [("12_left.jpg", "12"), ("13_right.jpg", "13")]
    assert EYES[0] in Path("page.html").read_text()
    photos.rename("elsewhere")
    assert job("elsewhere", append=True).grades == result.grades
    assert len(job("elsewhere").grades) == 5


@pytest.mark.parametrize(
    ("monday", "tuesday", "append"),
    [
        ("photos", "photos", True),
        ("photos", "photos", False),
        ("photos/mon", "photos", True),
        ("photos/mon", "photos/tue", True),
        ("photos/mon", ["photos/mon", "photos/tue"], True),
        ("photos/mon", ["photos/mon", "photos/tue"], False),
    ],
)
def test_ids_stay_as_the_folder_grows(monday, tuesday, append, job, tmp_path):
    save_photos(tmp_path / "photos/mon", EYES[:3])
    job(monday)
    before = ids("image", "patient")
    save_photos(tmp_path / "photos/tue", [EYES[0], EYES[4]], first_seed=7)
    job(tuesday, append=append)
    assert ids("image", "patient")[:3] == before
    assert [each for (each,) in ids("patient")] == ["10", "10", "11", "tue/10", "12"]
    assert len({*ids("image")}) == 5


def test_each_nights_table_of_patients_is_remembered(job, tmp_path):
    def night(folder, names, rows):
        save_photos(tmp_path / folder, names, first_seed=ord(folder[0]))
        listed = write(tmp_path / "list.csv", f"image,patient,eye\n{rows}")
        job(folder, append=True, by="patient", patients=listed)
        return ids("patient", "status")

    first = night("mon", ["a.jpg", "b.jpg"], "a,A,L\nb,B,L\nlate,B,R\nnever,C,L")
    assert first == [("A", "review"), ("B", "review"), ("C", "review")]
    second = night("tue", ["a.jpg", "late.jpg", "d.jpg"], "a,A,R\nd,D,R\nb,D,L")
    assert second == [("A", "ok"), ("B", "ok"), ("D", "review"), ("C", "review")]


def test_a_name_that_comes_round_again_takes_no_other_patients_row(job, tmp_path):
    def night(number, patient, names=("a.jpg", "b.jpg")):
        save_photos(tmp_path / "photos", names, first_seed=2 * number)
        rows = f"image,patient,eye\na.jpg,{patient},L\nb.jpg,{patient},R"
        return job(append=True, patients=write(tmp_path / "list.csv", rows)).grades

    grades = []
    for number, patient in enumerate("ABCDE"):
        before, grades = grades, night(number, patient)
        assert grades[:-2] == before and [row.patient for row in grades[-2:]] == [patient] * 2
    assert len({row.image for row in grades}) == 10
    retaken = night(6, "E")
    assert retaken[:-2] == grades[:-2] and retaken[-1].score != grades[-1].score
    (tmp_path / "photos/b.jpg").unlink()
    *_, late = night(7, "F", ["a.jpg"])
    assert (late.patient, late.eye, late.status) == ("F", "right", "missing")


def test_a_dicom_name_that_comes_round_again_takes_no_other_patients_row(
    job, tmp_path, monkeypatch
):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "site.key"))
    found = []
    for number, patient in enumerate(["P1", "P2", "P2"]):
        for place, side in enumerate("LR"):
            save_dicom(tmp_path / f"photos/IM{place}.dcm", patient, side, 2 * number + place)
        found.append(job(append=True, by="patient"))
    assert ids("patient", "status") == [("dicom-1", "ok"), ("dicom-2", "ok")]
    assert found[2].rows[0] == found[0].rows[0] and len(found[2].grades) == 4


def test_tonights_table_means_the_namesake_that_is_nobodys_yet(job, tmp_path):
    for folder, patient in (("mon", "A"), ("tue", "B"), ("tue", "B")):
        save_photos(tmp_path / "photos" / folder, ["a.jpg"], first_seed=ord(patient))
        job(append=True, patients=write(tmp_path / "list.csv", f"image,patient\na.jpg,{patient}"))
    assert ids("image", "patient") == [("mon/a.jpg", "A"), ("tue/a.jpg", "B")]


@pytest.mark.parametrize("first_night", [True, False])
def test_a_stopped_night_is_finished_by_the_next(first_night, job, grader, tmp_path, monkeypatch):
    save_photos(tmp_path / "sun", EYES[:1])
    save_photos(tmp_path / "mon", ["a.jpg", "b.jpg", "c.jpg"], first_seed=1)
    save_photos(tmp_path / "tue", EYES[2:4], first_seed=4)
    listed = write(tmp_path / "list.csv", "image,patient,eye\na,A,L\nb,A,R\nc,C,L\nd,C,R")
    if not first_night:
        job("sun", append=True)
    stop_after(1, grader, monkeypatch, job, photographs="mon", patients=listed, append=True)
    (tmp_path / "mon/a.jpg").unlink()
    stop_after(2, grader, monkeypatch, job, photographs="tue", append=True)
    assert job("tue", append=True, by="patient").new == 2
    expected = [("10", "review"), ("A", "ok"), ("C", "review"), ("11", "ok")]
    assert ids("patient", "status") == expected[first_night:]


def test_a_dicom_eye_meets_its_deleted_fellow_and_no_id_is_stored(job, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "site.key"))
    inbox = tmp_path / "photos"
    save_dicom(inbox / "m.dcm", "SECRET77", "L", 1)
    header = read_header(inbox / "m.dcm")
    job(by="patient")
    (inbox / "m.dcm").unlink()
    assert job(append=True, by="patient").new == 0
    save_dicom(inbox / "a.dcm", "OTHER", "R", 2)
    save_dicom(inbox / "b.dcm", "SECRET77", "R", 3)
    job(append=True, by="patient")
    assert ids("patient", "status") == [("dicom-1", "ok"), ("dicom-2", "review")]
    with pytest.raises(LclError, match="--dicom-ids was False and is now True"):
        job(append=True, dicom_ids=True)
    assert [row.patient for row in job(dicom_ids=True).grades] == ["OTHER", "SECRET77"]
    job()
    stored = "".join(file.read_text() for file in Path("out").iterdir())
    assert not [secret for secret in ("SECRET77", header.key, header.person) if secret in stored]


@pytest.mark.parametrize(("setting", "value"), [("identity", "other"), ("any_camera", False)])
def test_rows_of_another_model_or_setting_are_never_mixed(
    setting, value, job, photos, grader, monkeypatch
):
    job()
    before = OUT.read_bytes()
    stop_after(2, grader, monkeypatch, job)
    monkeypatch.setattr(grader, setting, value)
    with pytest.raises(LclError, match=f"and is now {value}"):
        job(append=True)
    assert OUT.read_bytes() == before
    OUT.unlink()
    assert job(append=True).new == 6


def test_a_table_saved_again_is_added_to_and_an_edited_one_is_kept(job, photos):
    job()
    header, *lines = OUT.read_text().replace(",", ";").replace("False", "FALSE").splitlines()
    lines = [";".join(c if "_" in c else c.replace(".", ",") for c in x.split(";")) for x in lines]
    again = "\ufeff" + "\n".join([header, *reversed(lines)])
    for edited in (f"Monday\n{again}", again + ";called", again.replace(";10;", ";19;")):
        write(OUT, edited)
        with pytest.raises(LclError, match="Choose another name"):
            job(append=True)
        assert OUT.read_text() == edited
    write(OUT, again)
    assert job(append=True).new == 0
    assert_like_unbroken(job)


def test_another_commands_result_is_not_replaced(job, photos, tiny_run):
    invoke("embed", tiny_run.folder, photos / EYES[0], "--out", OUT)
    with pytest.raises(LclError, match="not an earlier result"):
        job()


def test_a_table_whose_record_is_lost_or_damaged_is_not_added_to(job, photos):
    grades, record = job().grades, Path("out/.grades.csv.lcl.record")
    write(record, "\n".join(record.read_text().splitlines()[:-1]))
    with pytest.raises(LclError, match="is damaged"):
        job(append=True)
    job()
    lcl_core.write_grades(grades[:1], OUT)
    with pytest.raises(LclError, match="cannot be added to"):
        job(append=True)


def test_a_record_of_version_1_still_opens(tmp_path):
    record = read_journal(ROOT / "tests/stored/job-1.jsonl")
    assert record.settings["dicom_ids"] is False
    assert [(each.image, each.patient, each.eye) for each in record.absent] == [("x", "7", "right")]
    listed, dicom, broken = record.entries
    assert (listed.file, listed.known.listed) == ("/photos/a.jpg", ("7", "left"))
    assert (dicom.known.patient, dicom.known.header.eye) == ("dicom-1", "right")
    assert (broken.row.status, broken.row.score) == ("unreadable", None)
    lesions = listed.row.lesions
    areas = lesions.masks.unpack().mean(axis=(1, 2)) * 400 / np.pi
    assert areas.any() and areas.tolist() == pytest.approx([*lesions.areas.values()])
    record.write(tmp_path / "again")
    assert read_journal(tmp_path / "again") == record


def test_exit_statuses(job, photos, monkeypatch):
    def status(*more, fails=True):
        return invoke("grade", "tiny", "photos", "--out", OUT, *more, fails=fails).exit_code

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert status("--strict", fails=False) == 0
    write(photos / "13_left.jpg", "")
    assert (status("--append", fails=False), status("--append", "--strict")) == (0, 3)
    assert (status("--append", "--dicom-ids"), status("--pictures=1")) == (1, 2)
    with locked(Path("out/.grades.csv.lcl.lock"), OUT):
        assert status() == 75
    monkeypatch.setattr(os, "fsync", full)
    assert status() == 75


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_a_real_process_survives_a_full_disk_and_both_signals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_photos(tmp_path / "photos", [f"{n}_{eye}.jpg" for n in range(5) for eye in "LR"])
    command = [*LCL, "grade", "builtin", "photos", "--out", OUT, "--any-camera"]
    progress = Path("out/.grades.csv.lcl.progress")

    def one_core():
        """On many, the job could end before the signal comes."""
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert subprocess.run(command, preexec_fn=small_disk, capture_output=True).returncode == 75
    for stop, status in ((signal.SIGKILL, -9), (signal.SIGTERM, 130)):
        size = progress.stat().st_size
        with subprocess.Popen(command, preexec_fn=one_core) as process:
            while process.poll() is None and progress.stat().st_size <= size:
                time.sleep(0.005)
            process.send_signal(stop)
        assert process.returncode == status
    resumed = lcl_core.grade("builtin", "photos", OUT, any_camera=True)
    unbroken = lcl_core.load_grader("builtin", any_camera=True).grade("photos")
    assert resumed.new <= 9 and resumed.grades == unbroken
    assert [r.lesions.masks for r in resumed.grades] == [r.lesions.masks for r in unbroken]

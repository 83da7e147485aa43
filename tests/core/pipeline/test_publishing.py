import json
import re
import shutil

import pytest
import torch
from support import rows_of, save_photos, write

import lcl_core
from lcl_core import LclError
from lcl_core.pipeline import publishing


def published(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.name[0] != ".")
    inside = {str(p.relative_to(folder)): p for p in files}
    return {name: p.read_bytes() for name, p in inside.items() if not name.startswith("stages")}


@pytest.fixture
def only_copy(small, tmp_path):
    """A finished run without its stages, and what it holds."""
    run = shutil.copytree(small.finished, tmp_path / "run", ignore=shutil.ignore_patterns("stages"))
    return run, published(run)


@pytest.mark.parametrize("until", ["prepare", "pretrain"])
def test_stopping_early_leaves_a_finished_run_as_it_is(until, small, only_copy):
    run, before = only_copy
    result = small.run(run, until=until)
    assert before.items() <= published(run).items()
    assert json.loads((result.results / "metrics.json").read_text())["splits"]
    assert result.results == run / "partial"


def test_another_config_keeps_the_only_copy_of_what_it_replaces(small, only_copy):
    run, before = only_copy
    small.plain(run)
    after = published(run)
    assert after["grader/weights.safetensors"] != before["grader/weights.safetensors"]
    for name, content in before.items():
        assert after[name if name.startswith("detector") else f"earlier/1/{name}"] == content
    small.plain(run, {"evaluator": "knn"})
    assert not (run / "earlier" / "2").exists()


def test_a_failure_while_publishing_changes_nothing(small, only_copy, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    run, before = only_copy
    monkeypatch.setattr(publishing, "stage_model", full)
    with pytest.raises(LclError, match="No space left"):
        small.plain(run)
    assert published(run) == before


def test_shared_files_say_what_was_left_out_and_name_nothing(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, lines = tmp_path / "secret-clinic", ["image,grade,split,patient"]
    data.mkdir()
    for n, row in enumerate(rows_of(small.graded / "labels.csv")):
        shutil.copy(small.graded / row["image"], data / f"secret-{'abcdefghijklmnop'[n]}.jpg")
        split = "test" if n % 4 == 0 else "train"
        lines.append(f"secret-{'abcdefghijklmnop'[n]}.jpg,{row['grade']},{split},secret{n}")
    write(data / "secret-broken.jpg", "not a photograph")
    write(data / "labels.csv", "\n".join([*lines, "secret-broken.jpg,4,test,secret99"]))
    shutil.copytree(small.marked, "secretmarks")
    state = torch.get_rng_state()
    run = small.run(
        "run", {"lesions.healthy": True}, data=data, lesions="secretmarks", until="report"
    )
    assert torch.equal(state, torch.get_rng_state())
    lcl_core.export("run/encoder", "timm", "secret.pt")
    axis = {"sweep.grid.reuse.encoder": ["secret.pt", str(tmp_path / "run")]}
    lcl_core.sweep("demo", "sweep", data=data, settings=axis | {"preprocessing.size": 32})

    assert run.metrics["refused"] == {"n": 1, "grades": {"4": 1}, "referable": 1}
    for name in ("run/report.html", "run/grader/README.md", "sweep/table.md", "sweep/report.html"):
        assert "1 of 5 (1 of grade 4; 1 referable)" in (tmp_path / name).read_text(), name
    page = (tmp_path / "run/report.html").read_text()
    assert "16 patients, found by" in page and "finds nothing in 1 of 1 healthy" in page
    patterns = ("*/report.html", "run/metrics.json", "run/[deg]*/*", "sweep/table.*", "*.pt")
    for path in (path for pattern in patterns for path in tmp_path.glob(pattern)):
        assert not re.search(b"secret|" + re.escape(bytes(tmp_path)), path.read_bytes()), path


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"lesions.ignore": ["hard_exudat"]}, {}, "no class 'hard_exudat'. Did you mean"),
        ({"data.path": "elsewhere"}, {}, "'data' and --set data.path disagree"),
        ({"data": {"path": "elsewhere"}}, {}, "'data' and --set data.path disagree"),
        ({}, {"lesions": "nowhere"}, "nowhere: no such file or folder"),
        ({"pretrain": None}, {}, "--lesions .*no effect"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, options, message, small, tmp_path):
    with pytest.raises(LclError, match=message):
        small.run(tmp_path, settings, **options)
    assert not list(tmp_path.glob("stages/*"))


def test_a_presets_lesion_names_are_no_mistake_in_a_longer_list(small, tmp_path):
    ignore = ["microaneurysm", "microaneurysms", "MA", "hard_exudate"]
    small.run(tmp_path, {"lesions.ignore": ignore}, until="detector")
    assert "hard_exudate" not in lcl_core.load_detector(tmp_path).classes


def test_a_test_fraction_is_refused_only_where_no_run_draws_a_test_set(small, tmp_path):
    rows = rows_of(small.graded / "labels.csv")
    lines = [f"{r['image']},{r['grade']},{'test' * (r['image'] < '2')}" for r in rows]
    labels = write(tmp_path / "labels.csv", "\n".join(["image,grade,split", *lines]))
    settings = {"data.test_fraction": 0.5, "pretrain": None}
    with pytest.raises(LclError, match=r"data\.test_fraction: no effect"):
        small.plain(tmp_path / "run", settings, labels=labels)
    settings |= {"sweep.grid.data.labels": [str(labels), None]}
    plan = lcl_core.sweep(
        "demo", tmp_path / "b", data=small.graded, settings=settings, dry_run=True
    )
    assert plan.text.startswith("2 runs")


def test_tables_that_someone_has_changed_are_kept(small, tmp_path):
    run = shutil.copytree(small.finished, tmp_path / "run")
    mine = (run / "predictions.csv").read_text().replace("image,", "decision,image,", 1)
    write(run / "predictions.csv", mine)
    settings = {"pretrain": None, "preprocessing.size": 32, "sweep.grid.data.seed": [1]}
    for _ in range(2):
        small.run(run)
        lcl_core.sweep("demo", tmp_path / "sweep", data=small.graded, settings=settings)
        write(tmp_path / "sweep" / "table.tex", "mine")
    kept = {str(p.relative_to(tmp_path)): p.read_text() for p in tmp_path.glob("*/earlier/*/*")}
    assert kept == {"run/earlier/1/predictions.csv": mine, "sweep/earlier/1/table.tex": "mine"}


def test_listed_photographs_with_no_file_are_counted_by_grade(small, tmp_path):
    text = (small.graded / "labels.csv").read_text() + "gone.jpg,4\nlost.jpg,4\nabsent.jpg,1\n"
    lcl_core.prepare(small.graded, tmp_path / "data", 32, labels=write(tmp_path / "l.csv", text))
    run = small.plain(tmp_path / "run", data=tmp_path / "data")
    counts = {"n": 3, "grades": {"1": 1, "4": 2}, "referable": 2}
    assert run.metrics["listed_without_file"] == counts
    assert "3 (1 of grade 1, 2 of grade 4)" in (run.folder / "grader" / "README.md").read_text()


def test_a_lesions_name_is_checked_against_a_reused_detector_and_all_of_a_sweep(small, tmp_path):
    reused = {"detector": small.finished, "lesions": None}
    with pytest.raises(LclError, match="no class 'scar'"):
        small.run(tmp_path / "a", {"lesions.ignore": ["scar"]}, **reused)
    assert not (tmp_path / "a").exists()
    other = shutil.copytree(small.marked, tmp_path / "other")
    write(other / "boxes.json", (other / "boxes.json").read_text().replace("hard_exudate", "scar"))
    axis = {"sweep.grid.lesions.path": [str(small.marked), str(other)], "lesions.ignore": ["scar"]}
    plan = lcl_core.sweep("demo", tmp_path / "b", data=small.graded, settings=axis, dry_run=True)
    assert plan.text.startswith("2 runs")


def test_blending_eyes_is_refused_where_none_are_paired(small, tmp_path):
    data = save_photos(tmp_path / "data", ["1_left.jpg", "2_right.jpg"])
    write(data / "labels.csv", "image,grade\n1_left,0\n2_right,3")
    with pytest.raises(LclError, match="fuse_eyes: no effect"):
        small.plain(tmp_path / "run", {"grader.fuse_eyes": True}, data=data)


def test_a_run_blends_eyes_as_grading_does(small, drawn, tmp_path, monkeypatch):
    def quality(picture):
        return float(int(picture.facts.digest, 16) % 3 > 0)

    for module in ("pipeline.features", "inference.grader"):
        monkeypatch.setattr(f"lcl_core.{module}.quality", quality)
    run = small.plain(tmp_path / "run", {"grader.fuse_eyes": True}, data=drawn / "graded")
    grader, rows = (
        lcl_core.load_grader(run.folder, "cpu", "fp32"),
        rows_of(run.folder / "predictions.csv"),
    )
    grades = grader.grade([row["image"] for row in rows])
    assert grader.decision.other_eye_weight > 0 and "ungradable" in {g.status for g in grades}
    scores = [float(row["score"]) for row in rows]
    assert [each.any_score for each in grades] == pytest.approx(scores, abs=1e-3)

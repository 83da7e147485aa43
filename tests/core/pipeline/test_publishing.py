import json
import re
import shutil

import pytest
import torch
from support import rows_of, write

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
        ({"lesions.ignore": ["hard_exudat"]}, {}, "no lesion 'hard_exudat'. Did you mean"),
        ({"data.path": "elsewhere"}, {}, "'data' and --set data.path disagree"),
        ({"data": {"path": "elsewhere"}}, {}, "'data' and --set data.path disagree"),
        ({}, {"lesions": "nowhere"}, "nowhere: no such file or folder"),
        ({"pretrain": None}, {}, "--lesions .*no effect"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, options, message, small, tmp_path):
    with pytest.raises(LclError, match=message):
        small.run(tmp_path, settings, **options)
    assert not list(tmp_path.glob("stages/detector-*"))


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

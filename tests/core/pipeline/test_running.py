import json
import shutil

import pytest
from support import NO_PRETRAINING, PRETRAINING, TINY, rows_of, without

import lcl_core
from lcl_core import LclError


def test_the_demo_runs_every_stage_and_beats_chance(demo_run):
    metrics = json.loads((demo_run.folder / "metrics.json").read_text())
    assert metrics["kappa_interval"][0] > 0.5
    assert metrics["detector"]["ap50"] > 0.5
    assert metrics["gain"]["kappa"] == pytest.approx(
        metrics["kappa"] - metrics["baseline"]["kappa"]
    )
    assert "synthetic" in (demo_run.folder / "report.html").read_text()
    for kind in ("detector", "encoder", "grader"):
        assert "not a medical device" in (demo_run.folder / kind / "README.md").read_text()


@pytest.fixture
def again(tiny_run, drawn, tmp_path):
    """Runs in a copy of the tiny run, and returns the stages that ran."""
    out = shutil.copytree(tiny_run.folder, tmp_path / "run")

    def run(settings=None, **options):
        options = {
            "data": drawn / "graded",
            "lesions": drawn / "marked",
            "until": "evaluate",
        } | options
        plan = lcl_core.run("demo", out, settings=TINY | (settings or {}), **options).plan
        return {step.stage: step.reason for step in plan if step.runs}

    return run


def test_only_what_a_change_touches_runs_again(again):
    assert again() == {}
    assert again({"mining.threshold": 0.001}, dry_run=True).keys() == {
        "pretrain",
        "embed",
        "fit",
        "grader",
    }
    assert again({"pretrain.lr": 0.1}, dry_run=True)["pretrain"] == "changed: pretrain.lr"
    assert again({"data.label_fraction": 0.5}).keys() == {"fit", "grader"}
    assert again() == {}


def test_a_corrected_grade_keeps_the_splits_and_the_pretraining(again, tiny_run, drawn, tmp_path):
    before = rows_of(tiny_run.folder / "splits.csv")
    name = next(
        row["image"] for row in before if row["split"] == "train" and row["grade"] == "0"
    ).rpartition("/")[2]
    text = (drawn / "graded" / "labels.csv").read_text().replace(f"\n{name},0", f"\n{name},4")
    (tmp_path / "corrected.csv").write_text(text)
    assert again(labels=tmp_path / "corrected.csv").keys() == {"fit", "grader"}
    assert [r["split"] for r in rows_of(tmp_path / "run" / "splits.csv")] == [
        r["split"] for r in before
    ]


def test_moved_photographs_are_prepared_again_and_nothing_else(again, drawn, tmp_path):
    assert again(data=shutil.copytree(drawn / "graded", tmp_path / "moved")).keys() == {"prepare"}


def test_a_dry_run_writes_nothing(drawn, tmp_path):
    plan = lcl_core.run(
        "demo", tmp_path / "out", data=drawn / "graded", lesions=drawn / "marked", dry_run=True
    ).plan
    assert [step.stage for step in plan if step.runs] == [
        "prepare",
        "detector",
        "mine",
        "pretrain",
        "evaluate",
    ]
    assert not any(tmp_path.iterdir())


def test_too_few_lesions_say_what_to_change(again):
    with pytest.raises(LclError, match=r"(?s)Too few lesions.*mining\.threshold.*0\.3: "):
        again({"mining.threshold": 1})


def test_without_marks_the_ways_forward_are_named_before_any_work(drawn, tmp_path):
    with pytest.raises(
        LclError, match=r"(?s)--lesions.*--detector.*--encoder.*simclr-128.*supervised"
    ):
        settings = {"lesions.default_detector": None, "encoder.pretrained": False}
        lcl_core.run("quick", tmp_path / "out", data=drawn / "graded", settings=settings)
    assert not any(tmp_path.iterdir())


def test_earlier_models_stand_in_for_their_stages(tiny_run, drawn, tmp_path):
    for kind, skipped, sections in (
        ("detector", {"detector"}, ["detector"]),
        ("encoder", {"detector", "mine", "pretrain"}, PRETRAINING),
    ):
        reused = {kind: tiny_run.folder / kind}
        result = lcl_core.run(
            "demo",
            tmp_path / kind,
            data=drawn / "graded",
            settings=without(TINY, *sections),
            until="evaluate",
            **reused,
        )
        assert not skipped & {step.stage for step in result.plan}
        assert result.metrics["kappa"] == tiny_run.metrics["kappa"]
        assert result.metrics["baseline"]["kappa"] == tiny_run.metrics["baseline"]["kappa"]


@pytest.mark.parametrize(
    "preset",
    ["paper", "released", "simclr-128", "simclr-224", "supervised", "quick-simclr", "imagenet"],
)
def test_each_preset_runs_by_config_alone(preset, drawn, tmp_path):
    settings = {"preprocessing.size": 64, "encoder.pretrained": False}
    if preset != "paper":
        settings["encoder.architecture"] = "resnet10t"
    if preset == "supervised":
        settings["evaluator.steps"] = 2
    elif preset != "imagenet":
        settings |= {"pretrain.steps": 2, "pretrain.batch_size": 2}
    if preset == "paper":
        settings["detector"] = {
            "start": "random",
            "steps": 1,
            "size": 64,
            "batch_size": 2,
            "min_score": 0,
            "lr": 1e-5,
        }
        settings |= {"mining.threshold": 0, "lesions.test_fraction": 0.1, "data.test_fraction": 0.6}
    elif preset == "released":
        settings["detector"] = "annotations"
    result = lcl_core.run(
        preset,
        tmp_path,
        data=drawn / "graded",
        lesions=drawn / "marked" if "detector" in settings else None,
        settings=settings,
        until="evaluate",
    )
    assert result.metrics["n"] == result.metrics["splits"]["test"]["images"] > 0
    assert lcl_core.load_grader(tmp_path).grade(drawn / "graded" / "0_left.jpg")[0].status == "ok"


def test_another_scale_works_end_to_end(drawn, tmp_path):
    rows = rows_of(drawn / "graded" / "labels.csv")
    (tmp_path / "own.csv").write_text(
        "image;grade\n" + "".join(f"{r['image']};{int(r['grade']) // 2 + 1}\n" for r in rows)
    )
    result = lcl_core.run(
        "demo",
        tmp_path / "run",
        data=drawn / "graded",
        labels=tmp_path / "own.csv",
        scale="1-3",
        settings=NO_PRETRAINING,
    )
    assert len(result.metrics["confusion"]) == 3
    assert {
        row.grade for row in lcl_core.load_grader(tmp_path / "run").grade(drawn / "graded")
    } == {1, 2, 3}

import json

import numpy as np
import pytest
from support import NO_PRETRAINING, TINY, rows_of, without

import lcl_core
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.metrics.resampling import interval
from lcl_core.sweeps.grid import load_sweep
from lcl_core.sweeps.statistics import Answers, estimate
from lcl_core.sweeps.tables import Table


def test_a_sweep_shares_stages_averages_repeats_and_pairs_its_arms(drawn, tmp_path):
    settings = without(TINY, "detector", "mining") | {
        "pretrain.sampler": "whole-image",
        "sweep.grid.method": {"start": {"pretrain": None}, "simclr": {}},
        "sweep.grid.data.label_fraction": [0.5, 1],
        "sweep.repeat.data.label_draw": 2,
        "sweep.columns": "data.label_fraction",
        "sweep.against": ["start"],
    }
    result = lcl_core.sweep("demo", tmp_path, data=drawn / "graded", settings=settings)

    assert [len(list(tmp_path.glob(f"stages/{name}-*"))) for name in ("pretrain", "embed")] == [
        1,
        2,
    ]
    runs, table = rows_of(tmp_path / "runs.csv"), rows_of(tmp_path / "table.csv")
    means = np.reshape([float(row["kappa"]) for row in runs], (4, 2)).mean(axis=1)
    assert [float(row["kappa"]) for row in table] == pytest.approx(means)
    assert float(table[2]["minus start"]) == pytest.approx(means[2] - means[0])
    assert "| method | 0.5 (24 labels) | 1 (48 labels) |" in result.text
    assert all((tmp_path / name).exists() for name in ("table.tex", "plot.svg", "report.html"))
    assert (
        "would run"
        not in lcl_core.sweep(
            "demo", tmp_path, data=drawn / "graded", settings=settings, dry_run=True
        ).text
    )


def test_folds_test_each_photograph_once_and_are_pooled(drawn, tmp_path):
    settings = NO_PRETRAINING | {"data.folds": 3, "sweep.repeat.data.fold": 3}
    result = lcl_core.sweep("demo", tmp_path, data=drawn / "graded", settings=settings)
    rows = [row for path in tmp_path.glob("runs/*/predictions.csv") for row in rows_of(path)]
    assert len(rows) == len({row["image"] for row in rows}) == 60
    pooled = quadratic_kappa([row["true_grade"] for row in rows], [row["grade"] for row in rows])
    assert result.cells[0].figures["kappa"] == pytest.approx(pooled)
    assert "did not see the held-out folds" in result.text


def test_intervals_widen_with_the_spread_of_repeats_and_pairing_narrows_them():
    rng, people = np.random.default_rng(0), [str(n) for n in range(300)]
    truth = rng.integers(5, size=300)

    def answers(noise):
        return [Answers(people, truth, (truth + rng.normal(0, noise, 300)).round().clip(0, 4))]

    steady = {(str(n),): answers(1) for n in range(4)}
    shaky = {(str(n),): answers(noise) for n, noise in enumerate((0.2, 0.5, 1.5, 3))}
    first, second, twin = estimate([steady, shaky, steady])
    assert np.ptp(interval(second.resamples)) > 3 * np.ptp(interval(first.resamples)) > 0
    assert interval((first - twin).resamples) == [0, 0]


@pytest.mark.parametrize(("name", "runs"), [("table1", 3), ("table2", 9), ("table3", 60)])
def test_the_papers_tables_have_the_papers_cells(name, runs):
    _, arms = load_sweep(name, {})
    assert len({arm.config.model_dump_json() for arm in arms}) == runs
    assert len({arm.cell for arm in load_sweep(f"{name}-cpu", {})[1]}) == runs


def test_labels_stay_text_in_markdown_and_latex():
    table = Table("t", ["a"], [["<b>|50%_\\input{x}"]])
    assert r"\<b\>\|50%_\\input{x}" in table.markdown()
    assert r"50\%\_\textbackslash{}input\{x\}" in table.latex()


def test_table_1_mines_once_and_counts_each_threshold(drawn, tmp_path):
    settings = {"detector": "annotations", "preprocessing.size": 64}
    places = {"data": drawn / "graded", "lesions": drawn / "marked"}
    lcl_core.sweep("table1-cpu", tmp_path, settings=settings, **places)
    boxes = len(json.loads((drawn / "marked" / "boxes.json").read_text())["annotations"])
    rows = rows_of(tmp_path / "table.csv")
    assert [(float(row["images"]), float(row["lesions"])) for row in rows] == [(8, boxes)] * 3
    assert len(list(tmp_path.glob("stages/mine-*"))) == 1

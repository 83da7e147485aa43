import shutil

import numpy as np
import pytest
from support import NO_PRETRAINING, fake_item, rows_of, write

import lcl_core
from lcl_core.data.splits import TEST
from lcl_core.data.synthetic import write_synthetic
from lcl_core.errors import LclError
from lcl_core.models.folder import open_model
from lcl_core.pipeline.splitting import Splitting
from lcl_core.sweeps.grid import load_sweep


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    write_synthetic(folder, patients=10, marked=1, seed=5)
    return folder / "graded"


def test_draws_without_folders_score_as_whole_runs_do(drawn, tmp_path):
    settings = NO_PRETRAINING | {"data.label_count": 20, "sweep.repeat.data.label_draw": 3}
    kappas = []
    for folders in (False, True):
        settings["sweep.run_folders"] = folders
        lcl_core.sweep("demo", tmp_path, data=drawn / "graded", settings=settings)
        kappas.append([float(row["kappa"]) for row in rows_of(tmp_path / "runs.csv")])
        assert (tmp_path / "runs").exists() == folders
        assert len(list(tmp_path.glob("stages/fit-*"))) == (3 if folders else 1)
    assert kappas[0] == pytest.approx(kappas[1]) and len(set(kappas[0])) > 1


def test_sets_are_averaged_and_a_count_that_one_lacks_is_left_out(drawn, small, tmp_path):
    settings = NO_PRETRAINING | {
        "sweep": {"run_folders": False, "against": ["mean"], "columns": "data.label_count"},
        "sweep.sets": {"large": drawn / "graded", "small": small},
        "sweep.grid.grader.pooling": ["mean", "max"],
        "sweep.grid.data.label_count": [12, 30, None],
        "sweep.repeat.data.label_draw": 2,
    }
    result = lcl_core.sweep("demo", tmp_path, settings=settings)
    cells = {cell.key: cell for cell in result.cells}
    own = [cells["max", "12", name] for name in ("large", "small")]
    mean = cells["max", "12", "mean"]
    assert mean.figures["kappa"] == pytest.approx(np.mean([c.figures["kappa"] for c in own]))
    gains = [cell.differences["mean"]["kappa"] for cell in own]
    assert mean.differences["mean"]["kappa"] == pytest.approx(np.mean(gains))
    assert [key[2] for key in cells if key[:2] == ("max", "30")] == ["large"]
    assert "too few graded photographs: mean, 30, small; max, 30, small." in result.text
    assert "| 12 labels | 30 labels | all (48 labels) |" in result.text
    assert str(small) not in result.text + (tmp_path / "report.html").read_text()
    assert len(list(tmp_path.glob("stages/embed-*"))) == 2


def test_sets_share_an_encoder_that_saw_no_test_picture(drawn, small, tiny_run, tmp_path):
    """The pool holds every picture of one set, so that set needs an encoder of its own."""
    pool = tmp_path / "pool"
    shutil.copytree(small, pool, ignore=shutil.ignore_patterns("*.csv"))
    settings = {
        "preprocessing.size": 64,
        "reuse.detector": tiny_run.folder / "detector",
        "mining.threshold": 0,
        "encoder": {"architecture": "resnet10t", "pretrained": False, "without": ["layer4"]},
        "encoder.flatten_lighting": True,
        "pretrain": {"steps": 1, "batch_size": 4, "pool": "extra"},
        "data.pretrain": [{"path": pool, "cohort": "pool"}],
        "data.validation_fraction": 0.01,
        "sweep.sets": [drawn / "graded", small],
        "sweep.until": "pretrain",
    }
    lcl_core.sweep("swap", tmp_path / "out", settings=settings)
    made = [open_model(each, "encoder") for each in tmp_path.glob("out/stages/pretrain-*")]
    tested = sum(row["split"] == "test" for row in rows_of(tmp_path / "out/runs/0002/splits.csv"))
    assert sorted(each["made"]["photographs"] for each in made) == [20 - tested, 20]
    assert tested and made[0]["encoder"]["flatten_lighting"]
    with pytest.raises(LclError, match="Use --format onnx"):
        lcl_core.export(made[0].path, "timm", tmp_path / "weights.pt")


def test_arms_are_added_and_removed_by_name(tmp_path):
    config = write(
        tmp_path / "c.yaml", "extends: benchmark\nsweep: {grid: {method: {start: null}}}"
    )
    edits = {
        "sweep.repeat.data.label_draw": 1,
        "sweep.grid.method.dinov2-s": None,
        "sweep.grid.method.mine": {"pretrain.loss": "dcl"},
    }
    sweep, arms = load_sweep(str(config), edits)
    configs = {arm.cell[0]: arm.config for arm in arms}
    assert sweep.against == ["whole images"] and not {"start", "dinov2-s"} & configs.keys()
    assert configs["mine"].pretrain.loss.name == "dcl"
    pretrained = [config for config in configs.values() if config.pretrains]
    assert len({config.encoder.model_dump_json() for config in pretrained}) == 1
    views = [
        (c.pretrain, 3 if c.pretrain.loss.name == "background-swap" else 2) for c in pretrained
    ]
    assert len({n * p.batch_size * p.steps * p.view_size**2 for p, n in views[:-1]}) == 1
    general = configs["convnext-t"].encoder
    assert not general.without and not general.flatten_lighting
    with pytest.raises(LclError, match=r"no such group in method.*dinov2-s"):
        load_sweep("benchmark", {"sweep.grid.method.dinov2": None})


@pytest.mark.parametrize(("known", "tested"), [(20, [*range(20, 29)]), (10, None)])
def test_validation_tests_a_model_that_knows_the_whole_training_split(known, tested):
    items = [fake_item(n, n % 2, split="train" if n < 20 else "val") for n in range(30)]
    rows = np.arange(30)
    splits = Splitting(items, rows, (rows < known) | (rows == 29), 0, None, 0, 0.2, 0.15).compute()
    test = np.flatnonzero(splits == TEST).tolist()
    assert test == tested if tested else len(test) == 4 and {*test} < {*range(10, 20)}

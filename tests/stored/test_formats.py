import json
import runpy
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from support import fake_item

import lcl_core
from lcl_core.data.site_key import VARIABLE
from lcl_core.models.folder import open_model
from lcl_core.models.foreign import read_record
from lcl_core.support.formats import VERSIONS, read_stamped
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule
from lcl_core.training.state import TrainingState

HERE = Path(__file__).parent
ARCHIVES = sorted(HERE.glob("*.tar.xz"))


def unpack(archive, folder):
    with tarfile.open(archive) as file:
        file.extractall(folder, filter="data")


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_what_a_release_stored_still_opens_and_answers_alike(archive, tmp_path, monkeypatch):
    unpack(archive, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(VARIABLE, "site.key")
    shutil.copytree("run/grader", "run-as-stored")
    found = runpy.run_path(str(HERE / "make_samples.py"))["answers"]()
    for name, expected in json.loads(Path("answers.json").read_text()).items():
        assert found[name] == pytest.approx(expected, rel=1e-2, abs=1e-3), name

    assert lcl_core.check("prepared").images == 16
    assert TrainingState(
        torch.nn.Linear(2, 1), Schedule(), Job(Runtime(), Path("training"), 0)
    ).losses == [1.5]
    kappa = read_stamped(Path("run/metrics.json"), "metrics")["kappa"]
    again = lcl_core.run("run/config.yaml", "run", until="evaluate")
    assert again.metrics["kappa"] == kappa
    # Other stages are a cache, whose keys may change. Saved splits must stay.
    assert [step.runs for step in again.plan if step.stage == "split"] == [False]

    # Patient 4 trained the grader, and comes back in another spelling, with another picture.
    stranger = fake_item(1, patient="004")
    record = open_model(Path("run-as-stored"), "grader").seen()
    assert record.covers([replace(stranger, cohort="folder"), stranger]).tolist() == [True, False]

    # Published again, it holds no hash that counting reverses, and still knows that patient.
    lcl_core.run("run/config.yaml", "reuse", encoder="run-as-stored", until="pretrain")
    record = open_model(Path("reuse/encoder"), "grader").seen()
    assert not len(record.patients) and record.covers([replace(stranger, cohort="folder")]).all()


def test_every_current_version_has_a_sample(tmp_path):
    unpack(ARCHIVES[-1], tmp_path)
    stored = [json.loads(path.read_text()) for path in tmp_path.rglob("*.json")]
    stored.append(torch.load(tmp_path / "training" / "checkpoint.pt"))
    stored.append(read_record(tmp_path / "export.pt"))
    stored.append(json.loads(max(HERE.glob("job-*.jsonl")).read_text().splitlines()[0]))
    versions = {each["format"]: each["format_version"] for each in stored if "format" in each}
    assert versions == {f"lcl-{name}": version for name, version in VERSIONS.items()}

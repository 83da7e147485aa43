import json
import os
import re
import runpy
import shlex
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from support import ROOT, finished, save_photos
from torch import nn

from lcl_core.errors import LclError
from lcl_core.training.devices import Device, choose_device, fastest_precision, require_one_each
from lcl_core.training.launch import read_launch
from lcl_core.training.loop import usable_processes

HERE = Path(__file__).parent
plan = runpy.run_path(str(HERE / "srun.py"))["plan"]


@pytest.fixture(scope="module")
def jobs(once):
    """For each job of cluster_jobs.py, its processes' exit statuses and their output."""

    def run(folder):
        save_photos(folder / "data", [f"{number}.png" for number in range(5)])
        path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
        there = {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        finished([sys.executable, HERE / "cluster_jobs.py"], cwd=folder, env=os.environ | there)
        return folder

    folder = once("jobs", run)
    results = json.loads((folder / "jobs.json").read_text())
    by_name = {name: tuple(zip(*ranks, strict=True)) for name, ranks in results.items()}
    return SimpleNamespace(folder=folder, **by_name)


def test_nodes_with_other_hardware_and_a_lagging_file_system_make_one_run(jobs):
    statuses, (first, second) = jobs.two
    assert statuses == (0, 0), first + second
    assert "Pretraining on 2 x cpu, fp32" in first
    assert "No GPU is visible" in first
    assert second == ""


def test_a_stop_of_any_process_saves_the_step_and_ends_all(jobs):
    statuses, outputs = jobs.stopped
    assert statuses == (130, 130, 130), outputs
    assert "Pretraining stopped at step 2" in outputs[0]


def test_three_processes_resume_a_batch_of_four_and_end_with_the_weights_of_two(jobs):
    statuses, outputs = jobs.resumed
    assert statuses == (0, 0, 0), outputs
    assert "Resuming after step 2" in outputs[0]
    assert "2 of the 3 processes" in outputs[0]
    two, three = (jobs.folder / name / "encoder/weights.safetensors" for name in ("two", "stopped"))
    assert two.read_bytes() == three.read_bytes()


def test_an_error_in_one_process_ends_all_and_is_named_by_all(jobs):
    statuses, outputs = jobs.failed
    assert statuses == (1, 1, 1), outputs
    for output in outputs[0], outputs[2]:
        assert "Process 1 failed: ZeroDivisionError" in output
        assert "Traceback" not in output


@pytest.mark.parametrize("name", ["killed", "deaf"])
def test_a_killed_process_ends_the_others_whatever_they_are_doing(jobs, name):
    statuses, outputs = getattr(jobs, name)
    assert list(statuses) == [1, -signal.SIGKILL, 1][: len(statuses)], outputs
    assert all("ended without a word" in each and "Traceback" not in each for each in outputs[::2])


@pytest.mark.parametrize(
    ("name", "cause"), [("unshared", "that all nodes share"), ("seeds", "different settings")]
)
def test_a_job_that_cannot_work_is_refused_before_any_stage(jobs, name, cause):
    statuses, outputs = getattr(jobs, name)
    assert statuses == (1, 1)
    assert all(cause in each for each in outputs), outputs
    assert not (jobs.folder / name).exists()


@pytest.mark.parametrize(
    ("batch", "world", "plain", "normalised"),
    [(4, 8, 4, 2), (4, 16, 4, 2), (768, 16, 16, 16), (768, 7, 6, 6), (53, 8, 1, 1), (1, 2, 1, 1)],
)
def test_a_batch_runs_on_the_most_processes_that_share_it(batch, world, plain, normalised):
    assert usable_processes(nn.BatchNorm2d(1).eval(), batch, world) == plain
    assert usable_processes(nn.BatchNorm2d(1), batch, world) == normalised


def test_the_documented_srun_commands_ask_for_a_gpu_for_each_task():
    text = (ROOT / "docs" / "clusters.md").read_text().replace("\\\n", "")
    lines = re.findall(r"^\$ srun (.*)", text, re.MULTILINE)
    assert lines
    for line in lines:
        launches = [read_launch(each) for each in plan(shlex.split(line))[1]]
        assert [(each.rank, each.world) for each in launches] == [(n, 8) for n in range(8)]
        on_a_node = max(each.local_rank for each in launches) + 1
        assert f"--gpus-per-node {on_a_node} " in line or "--gpus-per-task 1 " in line


@pytest.mark.parametrize(
    ("nodes", "first"),
    [("gpu[07-09,12],fat1", "gpu07"), ("a1,b[2-3]", "a1"), ("r[1-2]n[03,05].ib", "r1n03.ib")],
)
def test_processes_meet_on_the_first_node_of_their_step(nodes, first):
    task = plan(["--nodes=2", "lcl"])[1][1] | {"SLURM_STEP_NODELIST": nodes}
    launch = read_launch(task)
    assert launch.host == first
    assert read_launch(task | {"SLURM_STEP_ID": "1"}).port != launch.port
    assert read_launch(task | {"MASTER_ADDR": "given"}).host == "given"


def test_a_batch_script_is_one_process_and_torchrun_counts_under_srun():
    assert read_launch({"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}) is None
    theirs = {"WORLD_SIZE": "16", "LOCAL_WORLD_SIZE": "8", "RANK": "11", "LOCAL_RANK": "3"}
    launch = read_launch(plan(["--nodes=2", "torchrun"])[1][1] | theirs)
    assert (launch.rank, launch.world, launch.local_rank) == (11, 16, 3)
    with pytest.raises(LclError, match="SLURM_PROCID"):
        read_launch({"SLURM_STEP_NUM_TASKS": "2"})


@pytest.fixture
def devices_of(monkeypatch):
    """What each process of a node chooses, given the ids of the GPUs that it sees."""

    def choose(local_rank, ids):
        current = []
        for name, mock in {
            "is_available": lambda: bool(ids),
            "device_count": lambda: len(ids),
            "set_device": current.append,
            "is_bf16_supported": lambda **_: ids[current[0].index] != "old",
            "get_device_properties": lambda d: SimpleNamespace(uuid=ids[d.index], total_memory=1),
        }.items():
            monkeypatch.setattr(torch.cuda, name, mock)
        return choose_device("auto", local_rank)

    return lambda *seen: [choose(*each) for each in enumerate(seen)]


@pytest.mark.parametrize(("seen", "indices"), [(["abc"] * 3, [0, 1, 2]), ("abc", [0, 0, 0])])
def test_a_process_takes_its_gpu_among_all_or_the_one_it_is_shown(devices_of, seen, indices):
    devices = devices_of(*seen)
    require_one_each(devices)
    assert [each.device for each in devices] == [torch.device("cuda", n) for n in indices]
    assert fastest_precision(devices) == "bf16"


@pytest.mark.parametrize(
    ("seen", "cause"), [(["ab"] * 3, "2 processes would share"), (["a", ""], "1 sees no GPU")]
)
def test_too_few_gpus_are_refused(devices_of, seen, cause):
    with pytest.raises(LclError, match=cause):
        require_one_each(devices_of(*seen))


def test_one_old_gpu_gives_all_fp16(devices_of):
    assert fastest_precision(devices_of(["new"], ["old"])) == "fp16"
    assert fastest_precision([Device(torch.device("cpu"))]) == "fp32"

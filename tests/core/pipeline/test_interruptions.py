import json
import signal
import subprocess
import time

import numpy as np
import pytest
from support import LCL, TINY, as_options, finished, torchrun

import lcl_core

LONGER = TINY | {"detector.steps": 8, "pretrain.steps": 10, "hardware.checkpoint_seconds": 0}
LONGER |= {"evaluator": "finetune", "evaluator.epochs": 2, "evaluator.batch_size": 8}


def arguments(drawn, out, settings):
    places = ["--data", drawn / "graded", "--lesions", drawn / "marked", "--out", out]
    return ["run", "demo", *map(str, places), "--until=evaluate", *as_options(settings)]


def test_a_run_that_is_killed_again_and_again_ends_with_the_same_weights(drawn, tmp_path):
    command, rng = [*LCL, *arguments(drawn, tmp_path / "cut", LONGER)], np.random.default_rng(0)
    moments = [
        ("detector-*.partial/checkpoint.pt", signal.SIGKILL),
        ("pretrain-*.partial/checkpoint.pt", signal.SIGKILL),
        ("fit-*.partial/checkpoint.pt", signal.SIGKILL),
    ]
    for pattern, number in moments:
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while not any((tmp_path / "cut" / "stages").glob(pattern)):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.3))
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode != 0
    assert "Resuming after step" in finished(command).stderr

    lcl_core.run(
        "demo",
        tmp_path / "whole",
        data=drawn / "graded",
        lesions=drawn / "marked",
        settings=LONGER,
        until="evaluate",
    )
    for kind in ("detector", "encoder", "grader"):
        cut, whole = (
            (tmp_path / run / kind / "weights.safetensors").read_bytes() for run in ("cut", "whole")
        )
        assert cut == whole


def test_every_stage_runs_on_two_processes(drawn, tmp_path):
    settings = TINY | {"evaluator": "finetune", "evaluator.steps": 2, "evaluator.batch_size": 8}
    result = torchrun("-m", "lcl_cli", *arguments(drawn, tmp_path, settings))

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert result.stdout.count("Quadratic kappa") == 1
    assert (metrics["n"], metrics["mining"]["images"], metrics["mining"]["lesions"]) == (
        12,
        48,
        480,
    )
    rows = [line.split(",") for line in (tmp_path / "predictions.csv").read_text().splitlines()[1:]]
    scores = [
        row.score
        for row in lcl_core.load_grader(tmp_path, precision="fp32").grade([row[0] for row in rows])
    ]
    assert scores == pytest.approx([float(row[2]) for row in rows], abs=1e-3)

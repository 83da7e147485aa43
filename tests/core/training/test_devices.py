import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from support import TINY, fundus, torchrun

import lcl_core
from lcl_core.authoring.samples import labelled
from lcl_core.config.loading import load_config
from lcl_core.interfaces.samplers import Pool
from lcl_core.models.encoder import Encoder
from lcl_core.pretraining.task import Pretraining
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.state import TrainingState

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs Apple's MPS")


@pytest.mark.parametrize(
    "hardware",
    [
        {"device": "cpu", "precision": "bf16"},
        pytest.param({"device": "cuda", "precision": "bf16"}, marks=cuda),
        pytest.param({"device": "cuda", "precision": "fp16"}, marks=cuda),
        pytest.param({"device": "cuda", "precision": "bf16", "compile": True}, marks=cuda),
        pytest.param({"device": "mps", "precision": "fp32"}, marks=mps),
    ],
    ids=str,
)
def test_a_grader_from_any_device_and_precision_works_in_fp32_on_a_cpu(hardware, drawn, tmp_path):
    settings = TINY | {
        "hardware": hardware,
        "detector.size": 64,
        "detector.steps": 1,
        "detector.batch_size": 2,
    }
    settings |= {
        "evaluator": {"name": "finetune", "steps": 2, "batch_size": 4},
        "pretrain.chunk_size": 4,
    }
    lcl_core.run(
        "demo",
        tmp_path,
        data=drawn / "graded",
        lesions=drawn / "marked",
        settings=settings,
        until="evaluate",
    )
    there = lcl_core.load_grader(tmp_path, hardware["device"], hardware["precision"])
    here = lcl_core.load_grader(tmp_path, "cpu", "fp32")
    assert there.grade(fundus())[0].score == pytest.approx(here.grade(fundus())[0].score, abs=0.02)


@cuda
def test_a_pretraining_step_never_waits_for_the_gpu(tmp_path):
    runtime, items = Runtime.on("cuda", "bf16"), labelled(tmp_path).items
    config = load_config("demo", TINY | {"pretrain.sampler": "whole-image"}).pretrain
    everything = Pool(64, np.zeros((len(items), 4), np.float32))
    task = Pretraining(Encoder("resnet10t"), items, everything, config, runtime)
    state = TrainingState(runtime.place(task.model), config, Job(runtime, tmp_path, 0))
    try:
        for mode in ("default", "error"):
            torch.cuda.set_sync_debug_mode(mode)
            loss = task.step(task.load(np.arange(8), np.random.default_rng(0)), state.backward)
            state.update(0.01)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")
def test_two_gpus_give_ones_gradients_and_do_not_wait(tmp_path):
    script = Path(__file__).with_name("two_processes.py")
    torchrun(script, tmp_path, "cuda")
    _, *alone = runpy.run_path(str(script))["one_step"](tmp_path, "cuda")
    for rank in range(2):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, atol=1e-3, rtol=1e-2)

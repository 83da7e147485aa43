import os
import signal

import pytest
import torch
from torch import nn

from lcl_core.errors import LclError, Stopped
from lcl_core.training.hardware import Hardware
from lcl_core.training.loop import Task, train
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule


class Regression(Task):
    title, size = "Fitting", 12

    def __init__(self, events=None):
        torch.manual_seed(0)
        self.model = nn.Sequential(
            nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1)
        )
        self.events, self.items = events or {}, []

    def load(self, items, rng):
        return items, torch.tensor(rng.normal(size=(len(items), 3))).float()

    def step(self, batch, backward):
        self.items.append(batch[0].tolist())
        loss = (self.model(batch[1])[:, 0] - batch[1].sum(dim=1)).square().mean()
        loss = loss * (self.events.get(len(self.items), lambda: 1)() or 1)
        backward(loss)
        return loss


def fit(task, folder, seconds=60, precision="auto"):
    folder.mkdir(exist_ok=True)
    runtime = Runtime(Hardware(device="cpu", precision=precision, checkpoint_seconds=seconds))
    return train(
        task, Schedule(batch_size=4, epochs=4, optimizer="adamw", lr=0.05), Job(runtime, folder, 0)
    )


def test_an_epoch_takes_every_item_once_and_is_logged(tmp_path):
    task = Regression()
    losses = fit(task, tmp_path)
    assert sorted(i for batch in task.items[:3] for i in batch) == list(range(12))
    assert task.items[:3] != task.items[3:6]
    assert (tmp_path / "loss.csv").read_text().splitlines()[-1] == f"12,{losses[-1]}"
    assert any((tmp_path / "tensorboard").iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_after_the_step_and_resuming_changes_nothing(number, tmp_path):
    whole, resumed = Regression(), Regression()
    losses = fit(whole, tmp_path / "whole")
    with pytest.raises(Stopped, match="step 5"):
        fit(Regression({5: lambda: os.kill(os.getpid(), number)}), tmp_path / "cut")
    assert fit(resumed, tmp_path / "cut") == losses
    assert len(resumed.items) == 7
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(LclError, match=r"not finite by step 4.*checkpoint\.pt"):
        fit(Regression({4: lambda: float("nan")}), tmp_path, seconds=0)
    checkpoint = torch.load(tmp_path / "checkpoint.pt")
    assert len(checkpoint["losses"]) == 3
    assert all(each.isfinite().all() for each in checkpoint["model"].values())


def test_the_best_epoch_is_kept(tmp_path):
    weights = []

    class Validated(Regression):
        def validate(self):
            weights.append(self.model[0].weight.clone())
            return [0.1, 0.7, 0.3, 0.2][len(weights) - 1]

    task = Validated()
    fit(task, tmp_path)
    assert task.model[0].weight.equal(weights[1])


def test_a_checkpoint_from_another_precision_resumes_in_fp16(tmp_path):
    with pytest.raises(Stopped):
        fit(Regression({5: lambda: os.kill(os.getpid(), signal.SIGTERM)}), tmp_path)
    resumed = Regression()
    assert len(fit(resumed, tmp_path, precision="fp16")) == 12
    assert len(resumed.items) == 7


def test_a_full_gpu_says_what_to_lower(tmp_path):
    def allocate():
        raise torch.OutOfMemoryError

    with pytest.raises(LclError, match="chunk_size"):
        fit(Regression({1: allocate}), tmp_path)

import copy
import os
import random
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import finished, free_port, save_photos, write
from torch import nn

from lcl_core.authoring import samples
from lcl_core.interfaces.losses import Draft, Learner, Loss, Objective, Setup
from lcl_core.interfaces.samplers import Windows
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.models.projection import Projection
from lcl_core.pretraining.task import ObjectiveTask
from lcl_core.training.loop import train
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule
from lcl_core.training.state import TrainingState
from lcl_core.training.views import ViewMaker
from lcl_plugins.losses.byol import Byol
from lcl_plugins.losses.nt_xent import NtXent
from lcl_plugins.samplers.lesion import LesionSampler

HERE, CPU = Path(__file__).parent, Runtime.on("cpu", "fp32")


def task_of(objective, chunk=3, read=samples.pool_lines):
    torch.manual_seed(0)
    encoder, maker = Encoder("test_resnet"), ViewMaker([], 48, CPU)
    setup = Setup(encoder, samples.pool(), read, Projection(out=8), chunk, maker, CPU)
    return ObjectiveTask(objective, LesionSampler(separate_shifts=True), setup)


def test_an_outside_objective_with_a_teacher_resumes_after_sigkill_on_one_process_and_two(tmp_path):
    site = tmp_path / "site"
    write(site / "lcl_moco-1.dist-info" / "entry_points.txt", "[lcl.losses]\nmoco = lcl_moco:Moco")
    write(site / "lcl_moco-1.dist-info" / "METADATA", "Name: lcl_moco\nVersion: 1")
    shutil.copy(HERE / "momentum_plugin.py", site / "lcl_moco.py")
    data = save_photos(tmp_path / "data", [f"{number}.png" for number in range(5)])
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, HERE / "killed_and_shared.py", data, *(free_port() for _ in "abc")]
    there = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    finished(command, cwd=tmp_path, env=there, timeout=300)

    for name, ranks in (("one", "0"), ("two", "01")):
        whole = torch.load(tmp_path / f"{name}-whole-0.pt")[1]
        assert not whole["teacher.1.0.weight"].equal(whole["student.1.0.weight"])
        for rank in ranks:
            steps, resumed = torch.load(tmp_path / f"{name}-cut-{rank}.pt")
            assert steps == [3, 4]
            torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_byol_has_the_papers_loss_and_its_teacher_follows_slowly():
    learner, (first, second) = task_of(Byol(momentum=0.9)).model.eval(), torch.rand(2, 3, 3, 48, 48)

    def distance(one, other):
        guess, target = learner.predictor(learner.student(one)), learner.teacher(other)
        guess, target = (each / each.norm(dim=1, keepdim=True) for each in (guess, target))
        return (guess - target).square().sum(dim=1).mean()

    expected = (distance(first, second) + distance(second, first)) / 2
    torch.testing.assert_close(learner.loss([first, second], {}), expected)

    slow, fast = (each[1][0].bias.data for each in (learner.teacher, learner.student))
    for done, share in ((1, 0.1), (6, 0.05)):
        slow.zero_(), fast.fill_(1)
        with torch.no_grad():
            learner.after_step(done, 10)
        assert slow.tolist() == pytest.approx([share] * len(slow))


def test_a_checkpoint_of_the_plain_encoder_and_head_resumes(tmp_path):
    earlier = nn.Sequential(Embedder(Encoder("test_resnet")), Projection(out=8).create(96))
    job, task = Job(CPU, tmp_path, 0), task_of(NtXent())
    state = TrainingState(earlier, Schedule(), job)
    state.losses.append(1.5)
    state.save("Earlier")
    assert TrainingState(task.model, Schedule(), job).losses == [1.5]
    torch.testing.assert_close(task.model.state_dict(), earlier.state_dict())


class Scaled(Loss):
    def __init__(self):
        super().__init__()
        self.scale, self.layers = nn.Parameter(torch.tensor(2.0)), [nn.Linear(8, 8)]

    def __call__(self, first, second):
        return (self.scale * self.layers[0](first) - second).square().mean()


class ScaledModule(Scaled, nn.Module):
    def __init__(self):
        nn.Module.__init__(self)
        super().__init__()
        self.layers = nn.ModuleList(self.layers)


class ScaledClass(Loss):
    scale, layers = nn.Parameter(torch.tensor(2.0)), [nn.Linear(8, 8)]
    __call__ = Scaled.__call__


@pytest.mark.parametrize("kind", [Scaled, ScaledModule, ScaledClass])
def test_a_losss_own_parameters_get_their_gradient_through_the_cache(kind, tmp_path):
    loss = kind()
    task = task_of(loss, chunk=2)
    plain, batch = copy.deepcopy(loss), task.load(np.arange(3), np.random.default_rng(0))
    views = task.model.setup.view_maker.render(batch.plans[0])
    plain(*(task.model.eval()(each) for each in views.unbind(1))).backward()

    state = TrainingState(task.model, Schedule(momentum=0), Job(CPU, tmp_path, 0))
    task.step(batch, state.backward)
    state.update(rate=1)

    torch.testing.assert_close(loss.scale.data, 2 - plain.scale.grad)
    torch.testing.assert_close(
        loss.layers[0].bias, plain.layers[0].bias - plain.layers[0].bias.grad
    )
    assert kind().scale == 2


def test_a_second_view_can_show_a_lesion_on_another_photograph():
    class Transplanting(Learner):
        def draft(self, windows, rng):
            pool, read, lesions = self.setup.pool, self.setup.read, [0, 1, 2]

            def pasted(row, top, bottom):
                picture = read((windows.photos[row] + 1) % 3, 0, pool.size).copy()
                left, up, right, down = pool.lesions[lesions[row]].astype(int)
                picture[up:down, left:right] = read(windows.photos[row], up, down)[:, left:right]
                return picture[top:bottom]

            rows = Windows(np.arange(3), windows.boxes)
            plans = [self.setup.plan(windows, rng), self.setup.plan(rows, rng, pasted, size=128)]
            return Draft(plans, {"classes": pool.lesion_classes})

        def step(self, views, targets, backward):
            return views, targets

    class Transplant(Objective):
        view_count = 1

        def learner(self, setup):
            learner = Transplanting(setup)
            learner.encoder = setup.encoder
            return learner

    def flat(photo, top, bottom):
        return np.full((bottom - top, 512, 3), 100 * photo, np.uint8)

    task = task_of(Transplant(), read=flat)
    (own, moved), targets = task.step(task.load(np.arange(3), np.random.default_rng(0)), None)
    assert (own.shape, moved.shape) == ((3, 3, 48, 48), (3, 3, 128, 128))
    assert (moved[0].median() * 255).round() == 100
    assert moved[0].min() == own[0].max() == 0
    assert targets["classes"].tolist() == [0, 1, 0]


def test_fp16_starts_from_no_momentum_when_its_first_step_is_skipped(tmp_path):
    model = nn.Linear(64, 1, bias=False)
    before = model.weight.detach().clone()
    state = TrainingState(model, Schedule(), Job(Runtime.on("cpu", "fp16"), tmp_path, 0))
    # This fills uninitialised memory with NaN.
    torch.use_deterministic_algorithms(True)
    try:
        for slope in (torch.inf, 1.0):
            state.backward(model.weight.sum() * slope)
            state.update(rate=0.5)
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(model.weight.data, before - 0.5)


def test_training_leaves_the_hosts_generators_alone_and_outlives_a_cut_checkpoint(tmp_path, caplog):
    task = task_of(Scaled())
    (tmp_path / "checkpoint.pt").write_bytes(b"PK\x03\x04 and no more")
    before = torch.get_rng_state(), random.getstate()
    assert len(train(task, Schedule(steps=2, batch_size=3), Job(CPU, tmp_path, 1))) == 2
    assert torch.get_rng_state().equal(before[0])
    assert random.getstate() == before[1]
    assert "is damaged" in caplog.text

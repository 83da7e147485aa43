"""The contract of objectives."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray

from lcl_core.authoring import samples
from lcl_core.authoring.rules import alike, require
from lcl_core.interfaces.losses import Loss, MapLoss
from lcl_core.interfaces.objectives import Objective, Setup
from lcl_core.interfaces.samplers import Pool, Sampler, Windows
from lcl_core.models.encoder import Encoder
from lcl_core.models.projection import Projection
from lcl_core.pretraining.task import ObjectiveTask
from lcl_core.training.runtime import Job
from lcl_core.training.schedule import Schedule
from lcl_core.training.state import TrainingState
from lcl_core.training.views import ViewMaker

_STEPS = 3


def check_objective(objective: Objective, job: Job) -> None:
    if isinstance(objective, Loss):
        _check_formula(objective)
    task, encoder = _task(objective, job)
    start = copy.deepcopy(dict(encoder.named_parameters()))
    for step in range(_STEPS - 1):
        _take_step(task, step, job)
    moved = any(not each.equal(start[name]) for name, each in encoder.named_parameters())
    require(moved, "The encoder gets no gradient.")
    if isinstance(objective, Loss):
        return
    resumed = _task(objective, job)[0]
    resumed.model.load_state_dict(task.model.state_dict())
    for each in (task, resumed):
        _take_step(each, _STEPS - 1, job)
    require(
        alike(task.model.state_dict(), resumed.model.state_dict()),
        "It does not resume to the same weights. Keep all state in the learner's parameters and "
        "buffers, and take all randomness from rng or torch's generator.",
    )


def _check_formula(loss: Loss) -> None:
    first, second = torch.randn(2, 8, Projection().out)
    matching = (first, first)
    if isinstance(loss, MapLoss):
        first, second = first.view(8, 2, 8, 8), (second.view(8, 2, 8, 8) > 0).float()
        matching = (second * 10 - 5, second)
        halves = loss(first[:4], second[:4]) + loss(first[4:], second[4:])
        require(loss(first, second).allclose(halves / 2), "It must be a mean over the views.")
    value = loss(first.requires_grad_(), second)
    require(value.shape == () and value.isfinite(), "The loss must be one finite number.")
    (gradient,) = torch.autograd.grad(value, first)
    require(gradient.isfinite().all() and gradient.any(), "The loss must have a finite gradient.")
    require(loss(*matching) < value, "Matching views must cost less than unrelated ones.")
    require(
        loss(first.flip(0), second.flip(0)).allclose(value), "The pairs' order must not matter."
    )


class _AroundLesions(Sampler):
    def windows(self, pool: Pool, items: NDArray[np.intp], rng: np.random.Generator) -> Windows:
        margins = rng.uniform(20, 40, (len(items), 2, 4)) * [-1, -1, 1, 1]
        return Windows(pool.lesion_photos[items], pool.lesions[items, None] + margins)


def _task(objective: Objective, job: Job) -> tuple[ObjectiveTask, Encoder]:
    encoder, maker = Encoder("resnet10t"), ViewMaker([], 64, job.runtime)
    setup = Setup(encoder, samples.pool(), samples.pool_lines, Projection(), 4, maker, job.runtime)
    fresh = type(objective)(**objective.options.dump())
    return ObjectiveTask(fresh, _AroundLesions(), setup), encoder


def _take_step(task: ObjectiveTask, step: int, job: Job) -> None:
    state = TrainingState(task.model.train(), Schedule(momentum=0), job)
    batch = task.load(np.array([0, 1, 2, 0]), np.random.default_rng(step))
    torch.manual_seed(step)
    value = task.step(batch, state.backward)
    require(value.shape == () and value.isfinite(), "The loss must be one finite number.")
    state.update(1e-3)
    task.after_step(step + 1, _STEPS)

"""A package of one file, as a third party would write it: MoCo, with a teacher and a queue."""

import copy

import torch
from torch import nn
from torch.nn import functional

from lcl_core.interfaces.losses import Learner, Objective
from lcl_core.models.encoder import Embedder


class Moco(Objective):
    uses_head = True

    def learner(self, setup):
        return Momentum(setup)


class Momentum(Learner):
    def __init__(self, setup):
        super().__init__(setup)
        head = setup.head.create(setup.encoder.width)
        self.student = nn.Sequential(Embedder(setup.encoder), head)
        self.teacher = copy.deepcopy(self.student).requires_grad_(False)
        self.register_buffer("queue", functional.normalize(torch.randn(16, setup.head.out)))
        self.keys = []

    def loss(self, views, targets):
        run = self.setup.runtime.run
        queries = functional.normalize(run(self.student, views[0]))
        self.keys.append(functional.normalize(run(self.teacher, views[1])))
        partner = (queries * self.keys[-1]).sum(dim=1, keepdim=True)
        return -(torch.cat([partner, queries @ self.queue.T], 1) * 5).log_softmax(1)[:, 0].mean()

    def after_step(self, done, total):
        keys, self.keys = self.setup.runtime.gather(torch.cat(self.keys)), []
        self.queue = torch.cat([keys, self.queue])[: len(self.queue)]
        for slow, fast in zip(self.teacher.parameters(), self.student.parameters(), strict=True):
            slow.lerp_(fast, 0.1)

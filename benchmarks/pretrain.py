"""Pretraining a ResNet-50 on 128 px views, data included, against lightly's SimCLR."""

import os
import time
from pathlib import Path

from benchmarks.harness import call, compare, report, timed
from benchmarks.views import pool_of, prepared_inputs
from lcl_core.support.parallel import cores

PAIRS = 32
#: A peer's loader gets as many processes as LCL takes threads.
WORKERS = min(cores(), 16)


def per_step(runtime, run):
    """`run(steps, tick)` calls `tick` before each step. The first steps only warm up."""
    import torch

    on_gpu, times = runtime.device.type == "cuda", []
    warm_up, steps = (10, 50) if on_gpu else (1, 3)

    def tick():
        times.append(None)
        if len(times) in (warm_up + 1, warm_up + steps + 1):
            if on_gpu:
                torch.cuda.synchronize()
            times[-1] = time.perf_counter()

    run(warm_up + steps, tick)
    tick()
    return {
        "seconds": (times[-1] - times[warm_up]) / steps,
        "precision": runtime.precision,
        "on_gpu": on_gpu,
    }


def with_lightly(folder, tuned, pairs=PAIRS):
    os.environ["LIGHTLY_DID_VERSION_CHECK"] = "True"
    import torch
    import torchvision
    from lightly.data import LightlyDataset
    from lightly.loss import NTXentLoss
    from lightly.models.modules import SimCLRProjectionHead
    from lightly.transforms import SimCLRTransform

    from lcl_core.training.runtime import Runtime

    # Only the choice of device and precision is borrowed.
    runtime = Runtime.on("auto", "auto" if tuned else "fp32")
    layout = torch.channels_last if tuned else torch.contiguous_format
    backbone = torch.nn.Sequential(*list(torchvision.models.resnet50().children())[:-1])
    model = torch.nn.Sequential(backbone, torch.nn.Flatten(), SimCLRProjectionHead(2048, 2048, 128))
    model.to(runtime.device, memory_format=layout)
    dataset = LightlyDataset(folder, transform=SimCLRTransform(input_size=128, gaussian_blur=0))
    # One long epoch, since the ends of short ones would leave its workers idle.
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=1000 * pairs)
    loader = torch.utils.data.DataLoader(dataset, pairs, sampler=sampler, num_workers=WORKERS)
    criterion, optimizer = NTXentLoss(), torch.optim.SGD(model.parameters(), lr=0.06)

    def run(steps, tick):
        batches = iter(loader)
        for _ in range(steps):
            tick()
            views, *_ = next(batches)
            with runtime.autocast():
                loss = criterion(
                    *(model(each.to(runtime.device, memory_format=layout)) for each in views)
                )
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    return per_step(runtime, run)


def task_for(folder, pairs):
    from lcl_core.config.loading import load_config
    from lcl_core.interfaces.samplers import Pool
    from lcl_core.models.encoder import Encoder
    from lcl_core.pretraining.task import Pretraining
    from lcl_core.training.runtime import Runtime

    items, pool = pool_of(folder)
    pool = Pool(512, pool.retinas, pool.lesions.repeat(8, axis=0), pool.lesion_photos.repeat(8))
    config, runtime = load_config("paper", {"pretrain.batch_size": pairs}).pretrain, Runtime()
    return Pretraining(Encoder("resnet50"), items, pool, config, runtime), config, runtime


def with_lcl(folder, out, pairs=PAIRS):
    from lcl_core.training.loop import train
    from lcl_core.training.runtime import Job

    task, config, runtime = task_for(folder, pairs)

    def run(steps, tick):
        step = task.step
        task.step = lambda *arguments: (tick(), step(*arguments))[1]
        train(task, config.model_copy(update={"steps": steps}), Job(runtime, Path(out).parent, 0))

    return per_step(runtime, run)


def bare_network(folder):
    import torch

    task, _, runtime = task_for(folder, PAIRS)
    model = runtime.place(task.model)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, fused=True)
    views = torch.rand(2 * PAIRS, 3, 128, 128).to(runtime.device, memory_format=runtime.layout)

    def run(steps, tick):
        for _ in range(steps):
            tick()
            with runtime.autocast():
                loss = model(views).float().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    return per_step(runtime, run)


def paper_step(folder, out):
    from lcl_core.training.loop import train
    from lcl_core.training.runtime import Job

    task, config, runtime = task_for(folder, 768)
    return timed(
        lambda: train(
            task, config.model_copy(update={"steps": 1}), Job(runtime, Path(out).parent, 0)
        )
    )


def benchmark(setting):
    store, jpegs = prepared_inputs(setting)
    ours = call(with_lcl, store, setting.new())
    precision, work = ours.result["precision"], f"ResNet-50 step, {2 * PAIRS} views"
    target = 2 if ours.result["on_gpu"] else 1.3 if precision == "fp32" else 3
    compare(
        f"{work}; lightly as documented", ours, call(with_lightly, jpegs, False), target, precision
    )
    compare(
        "the same; lightly with our precision and channels-last",
        ours,
        call(with_lightly, jpegs, True),
        1.5,
    )
    compare("the same; our bare network", ours, call(bare_network, store), 0.9)
    report("A `paper` step, 1,536 views", call(paper_step, store, setting.new()), "target: 8 GB")

"""`lcl grade builtin` against timm loops with PIL and a DataLoader, on EyePACS originals."""

import os
from pathlib import Path

from benchmarks.harness import call, call_on, compare, lcl, report, timed

COUNT, SIZE = 180, 512


def timm_loop(network, spec, folder, crops=None):
    """It finds a crop of its own, and uses LCL's `crops` if given, so that scores compare."""
    import torch
    from PIL import Image
    from torchvision.transforms.functional import normalize, to_tensor

    def load(paths):
        images = []
        for path in paths:
            image = Image.open(path).convert("RGB")
            lit = image.getchannel("R").point(lambda level: 255 * (level > 35)).getbbox()
            source, target = crops[path.name] if crops else (lit, (0, 0, SIZE, SIZE))
            left, top, right, bottom = target
            image = image.resize((right - left, bottom - top), Image.Resampling.BILINEAR, source)
            square = Image.new("RGB", (SIZE, SIZE))
            square.paste(image, (left, top))
            images.append(normalize(to_tensor(square), spec["mean"], spec["std"]))
        return torch.stack(images)

    paths = sorted(Path(folder).iterdir())
    loader = torch.utils.data.DataLoader(paths, 8, num_workers=os.cpu_count(), collate_fn=load)
    with torch.inference_mode():
        return timed(lambda: torch.cat([network(batch) for batch in loader]).tolist())


def with_timm(folder, architecture):
    """Random weights take as long as any."""
    import timm

    network = timm.create_model(architecture, num_classes=1).eval()
    return timm_loop(network, network.pretrained_cfg, folder)


def with_lcl(model, folder):
    from lcl_core import load_grader

    grader = load_grader(model, "cpu")
    return timed(lambda: [row.any_score for row in grader.grade(folder)])


def by_command(setting, count):
    folder = setting.originals("EyePACS", count)
    return lcl("grade", setting.model, folder, "--any-camera", "--out", setting.new(".csv"))


def benchmark(setting):
    folder = setting.originals("EyePACS", COUNT)
    command, python = by_command(setting, COUNT), call(with_lcl, setting.model, folder)
    for architecture, fewer, target in (("resnet18", COUNT, 2.5), ("resnet50", 48, 5)):
        peer, note = call_on(setting, COUNT, fewer, with_timm, architecture)
        work = f"`lcl grade`, {COUNT} of EyePACS; timm's {architecture}"
        compare(work, command, peer.cold, target, note)
        compare("the same from Python", python, peer, target, note)
    one = setting.originals("EyePACS", 1)
    runs = [(by_command(setting, 1), call(with_timm, one, "resnet18").cold) for _ in range(3)]
    medians = (sorted(side, key=lambda each: each.seconds)[1] for side in zip(*runs, strict=True))
    compare("`lcl grade`, one photograph; timm's resnet18", *medians, 4, "medians of three")
    report("`lcl --help`", lcl("--help"), "target: 0.3 s")

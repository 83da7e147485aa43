"""The checks of scripts/gpu-check. Each gives whether it passed, and a line on what it found."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

import lcl_core
from benchmarks import pretrain
from benchmarks.harness import Setting, call, timed
from benchmarks.views import prepared_inputs
from lcl_cli.main import tune_process
from lcl_core.data.synthetic import write_synthetic

#: Of a grade.
_TOLERANCE = 0.1
#: `paper` offline. From random weights its detector's own rate diverges, and it is sure of nothing.
_BRIEFLY = {
    "detector.start": "random",
    "detector.steps": 20,
    "detector.lr": 1e-4,
    "detector.min_score": 0,
    "mining.threshold": 0,
    "encoder.pretrained": False,
    "pretrain.steps": 20,
}
_SMALL = {
    "preprocessing.size": 32,
    "detector.model": "tiny-lesion",
    "detector.size": 64,
    "detector.tile": 32,
    "detector.steps": 1,
    "detector.max_boxes": 5,
    "encoder.architecture": "test_resnet",
    "pretrain.steps": 2,
    "pretrain.batch_size": 4,
    "pretrain.view_size": 16,
    "pretrain.sampler.patch_size": 16,
}


@dataclass(frozen=True)
class Trial:
    device: str
    scratch: Path

    def size(self, on_gpu, on_cpu):
        return on_cpu if self.device == "cpu" else on_gpu

    @property
    def setting(self):
        """Its EyePACS is the drawn photographs."""
        return Setting(self.scratch, self.scratch / "graded", self.scratch, self.scratch)


def setup(trial):
    import torch

    if missing := [name for name in ("lightly", "pytest") if not find_spec(name)]:
        return False, f"install {' and '.join(missing)} first, as docs/clusters.md shows."
    if trial.device == "cuda" and not torch.cuda.is_available():
        return False, f"torch {torch.__version__} sees no GPU. --device cpu tries this without."
    write_synthetic(trial.scratch, trial.size(20, 8), trial.size(10, 3), trial.size(1536, 192))
    if trial.device == "cpu":
        return True, f"No GPU, torch {torch.__version__}: at these sizes the ratios mean nothing."
    gpus = f"{torch.cuda.device_count()} x {torch.cuda.get_device_name()}"
    return True, f"{gpus}, {pretrain.WORKERS} cores in use, torch {torch.__version__}"


def tests(trial):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "cuda or gpu"]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        print(result.stdout, file=sys.stderr)
    return result.returncode == 0, result.stdout.splitlines()[-1]


def grades(trial):
    folder = trial.setting.originals("EyePACS", trial.size(20, 3))
    there, here = (
        lcl_core.load_grader("builtin", device, precision, any_camera=True).grade(folder)
        for device, precision in ((trial.device, "auto"), ("cpu", "fp32"))
    )
    pairs = list(zip(there, here, strict=True))
    gap = np.max([abs(a.any_score - b.any_score) for a, b in pairs])
    same = sum(a.grade == b.grade for a, b in pairs)
    return gap <= _TOLERANCE, f"{same} of {len(pairs)} grades equal; scores differ by {gap:.3f}"


def paper(trial, precision):
    """A loss that is not finite stops a run, so one that ends has passed."""
    import torch

    if trial.device == "cuda" and precision == "bf16" and torch.cuda.get_device_capability()[0] < 8:
        return True, "not run: this GPU has no bf16"
    hardware = {"hardware.device": trial.device, "hardware.precision": precision}
    out = lcl_core.run(
        "paper",
        trial.scratch / precision,
        data=trial.scratch / "graded",
        lesions=trial.scratch / "marked",
        settings=_BRIEFLY | trial.size({}, _SMALL) | hardware,
        until="evaluate",
    ).folder
    found = []
    for stage in ("detector", "pretrain"):
        (table,) = out.glob(f"stages/{stage}-*/loss.csv")
        losses = np.loadtxt(table, delimiter=",", skiprows=1, ndmin=2)[:, 1]
        found.append(f"{stage}: {len(losses)} steps, loss {losses[0]:.2f} to {losses[-1]:.2f}")
    return True, "; ".join(found)


def pretraining(trial):
    (store, jpegs), pairs = prepared_inputs(trial.setting), trial.size(128, 2)
    ours = call(pretrain.with_lcl, store, trial.setting.new(), pairs).seconds
    peer = call(pretrain.with_lightly, jpegs, False, pairs).seconds
    goal = trial.size(f" (goal 2x, {'met' if peer / ours >= 2 else 'missed'})", "")
    return True, f"{pairs} pairs: {ours:.3f} s, lightly {peer:.3f} s, {peer / ours:.2f}x{goal}"


def with_timm(folder, device):
    import timm
    import torch
    from torchvision.transforms.functional import to_tensor

    def load(paths):
        images = (Image.open(path).resize((512, 512), Image.Resampling.BILINEAR) for path in paths)
        return torch.stack([to_tensor(image) for image in images])

    paths, network = sorted(Path(folder).iterdir()), timm.create_model("resnet18").eval().to(device)
    loader = torch.utils.data.DataLoader(paths, 8, num_workers=pretrain.WORKERS, collate_fn=load)
    with torch.inference_mode():
        network(load(paths[:1]).to(device)).cpu()
        return timed(lambda: len(torch.cat([network(each.to(device)) for each in loader]).cpu()))


def with_lcl(folder, device):
    grader = lcl_core.load_grader("builtin", device)
    grader.grade(min(Path(folder).iterdir()))
    return timed(lambda: len(grader.grade(folder)))


def grading(trial):
    count = trial.size(400, 3)
    folder = trial.setting.originals("EyePACS", count)
    ours, peer = (call(each, folder, trial.device).seconds for each in (with_lcl, with_timm))
    return True, f"{count} photographs: {ours:.1f} s, timm {peer:.1f} s, {peer / ours:.2f}x"


def main():
    name, device, scratch = sys.argv[1:]
    checks = {"setup": setup, "tests": tests, "grades": grades}
    checks |= {"pretrain": pretraining, "grade": grading}
    checks |= {each: partial(paper, precision=each) for each in ("bf16", "fp16")}
    tune_process()
    passed, found = checks[name](Trial(device, Path(scratch)))
    print(found)
    sys.exit(not passed)

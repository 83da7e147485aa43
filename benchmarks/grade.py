"""`lcl grade` against a timm loop with PIL and a DataLoader, with the same weights."""

import json
import os
import sys
from pathlib import Path

from benchmarks.harness import call, compare, lcl, process, report, timed


def with_timm(model, folder, crops):
    """It finds a crop of its own, for the timing, and then uses LCL's, so that scores compare."""
    import timm
    import torch
    from PIL import Image
    from safetensors.torch import load_file
    from torchvision.transforms.functional import normalize, to_tensor

    spec = json.loads(Path(model, "model.json").read_text())["encoder"]
    weights = load_file(Path(model, "weights.safetensors"))
    network = timm.create_model(spec["architecture"], num_classes=0, global_pool="catavgmax").eval()
    network.load_state_dict(
        {n.removeprefix("encoder."): w for n, w in weights.items() if n.startswith("encoder.")}
    )

    def load(paths):
        images = []
        for path in paths:
            image = Image.open(path).convert("RGB")
            image.getchannel("R").point(lambda level: 255 * (level > 35)).getbbox()
            source, (left, top, right, bottom) = crops[path.name]
            image = image.resize((right - left, bottom - top), Image.Resampling.BILINEAR, source)
            square = Image.new("RGB", (512, 512))
            square.paste(image, (left, top))
            images.append(normalize(to_tensor(square), spec["mean"], spec["std"]))
        return torch.stack(images)

    paths = sorted(Path(folder).iterdir())
    loader = torch.utils.data.DataLoader(paths, 8, num_workers=os.cpu_count(), collate_fn=load)

    @torch.inference_mode()
    def work():
        features = torch.cat([network(batch) for batch in loader])
        return (features @ weights["head.weight"][0] + weights["head.bias"]).tolist()

    return timed(work)


def crops_of(folder):
    from lcl_core.imaging.picture import Preprocessing, prepare_picture

    crops = {p.name: prepare_picture(p, Preprocessing()).facts.crop for p in Path(folder).iterdir()}
    return {name: (crop.source, crop.target) for name, crop in crops.items()}


def with_lcl(model, folder):
    from lcl_core import load_grader

    grader = load_grader(model, "cpu")
    return timed(lambda: [row.any_score for row in grader.grade(folder)])


def benchmark(setting):
    model, folder = setting.run / "grader", setting.originals("IDRiD", 100)
    ours, peer = (
        call(with_lcl, model, folder),
        call(with_timm, model, folder, call(crops_of, folder).result),
    )
    gaps = sorted(
        abs(a - b) for a, b in zip(ours.result["value"], peer.result["value"], strict=True)
    )
    note = f"scores differ by {gaps[len(gaps) // 2]:.3f} (median), {gaps[-1]:.3f} (most)"
    compare("Grade 100 of IDRiD, from Python", ours, peer, 3, note)
    compare(
        "the same by `lcl grade`",
        lcl("grade", model, folder, "--out", setting.new(".csv")),
        peer.cold,
        3,
    )
    for count in (1, 100):
        folder = setting.originals("EyePACS", count)
        peer = call(with_timm, model, folder, call(crops_of, folder).result)
        ours = call(with_lcl, "builtin", folder)
        compare(f"`builtin` on {count} of EyePACS, from Python", ours, peer, 2.5)
        ours = lcl("grade", "builtin", folder, "--out", setting.new(".csv"))
        compare("the same by `lcl grade`", ours, peer.cold, 2.5)
    one = lcl("grade", model, setting.originals("IDRiD", 1), "--out", setting.new(".csv"))
    compare(
        "`lcl grade`, one photograph; importing torch and timm",
        one,
        process(sys.executable, "-c", "import torch, timm"),
    )
    report("`lcl --help`", lcl("--help"), "target: 0.3 s")

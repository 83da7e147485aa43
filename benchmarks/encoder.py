"""A grader with an encoder against a timm loop with the same weights."""

import json
import sys
from pathlib import Path

from benchmarks.grade import timm_loop, with_lcl
from benchmarks.harness import call, compare, lcl, process


def with_timm(model, folder, crops):
    """It finds a crop of its own, for the timing, and then uses LCL's, so that scores compare."""
    import timm
    from safetensors.torch import load_file

    spec = json.loads(Path(model, "model.json").read_text())["encoder"]
    weights = load_file(Path(model, "weights.safetensors"))
    network = timm.create_model(spec["architecture"], num_classes=0, global_pool="catavgmax").eval()
    network.load_state_dict(
        {n.removeprefix("encoder."): w for n, w in weights.items() if n.startswith("encoder.")}
    )
    weight, bias = weights["head.weight"][0], weights["head.bias"]
    return timm_loop(lambda batch: network(batch) @ weight + bias, spec, folder, crops)


def crops_of(folder):
    from lcl_core.imaging.picture import Preprocessing, prepare_picture

    crops = {p.name: prepare_picture(p, Preprocessing()).facts.crop for p in Path(folder).iterdir()}
    return {name: (crop.source, crop.target) for name, crop in crops.items()}


def benchmark(setting):
    from lcl_core.models.folder import open_model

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
    lcl("compile", model, setting.originals("IDRiD", 32), "--out", fast := setting.new())
    ours = lcl("grade", fast, folder, "--out", setting.new(".csv"))
    compare(
        "the same after `lcl compile`",
        ours,
        peer.cold,
        3,
        str(open_model(fast, "grader")["graphs"]),
    )
    one = lcl("grade", model, setting.originals("IDRiD", 1), "--out", setting.new(".csv"))
    compare(
        "`lcl grade`, one photograph; importing torch and timm",
        one,
        process(sys.executable, "-c", "import torch, timm"),
    )

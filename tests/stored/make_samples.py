"""Writes the samples of today's formats: python tests/stored/make_samples.py OUT.tar.xz

Run it once when a format's version rises, and never replace an older archive. The photographs
are drawn, and the networks' weights are a repeating pattern, which packs into a few kilobytes.
"""

import json
import os
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

import lcl_core
from lcl_core.data.seen import Seen
from lcl_core.data.site_key import VARIABLE
from lcl_core.data.synthetic import write_synthetic
from lcl_core.imaging.picture import prepare_picture
from lcl_core.inference.detector import StoredDetector
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.interfaces.detectors import DetectorState
from lcl_core.models.correction import Correction
from lcl_core.models.encoder import Encoder
from lcl_core.models.graph_making import FromBytes, to_graph, to_int8
from lcl_core.models.oedema import Oedema
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule
from lcl_core.training.state import TrainingState
from lcl_plugins.detectors.mmdetection.bridge import build_detector
from lcl_plugins.detectors.mmdetection.detector import MmdetDetector
from lcl_plugins.detectors.segmenter.detector import Segmenter
from lcl_plugins.detectors.segmenter.network import Network

PHOTO = "data/graded/4_left.jpg"
HALF = [0.5] * 3


def patterned(network):
    for weight in network.parameters():
        if weight.ndim > 1:
            wave = torch.sin((torch.arange(weight.numel()) % 101) ** 2 * 1.0).view_as(weight)
            weight.data = wave * (2 / weight[0].numel()) ** 0.5
    return network.state_dict()


def segmenter(folder):
    network = Network(2, blocks=1)
    # Half of the cells are then lesions, so that the measures vary.
    torch.nn.init.zeros_(network.head[1].bias)
    state = DetectorState(["haemorrhage", "exudate"], weights=patterned(network))
    options = Segmenter(pretrained=False, size=64).options.dump()
    StoredDetector("segmenter", options, state).save(folder, {}, Seen.of())


def compiled(grader):
    """In int8, whether or not that keeps a patterned network's result."""
    plugin = Segmenter(**grader.detector.options)
    shown = plugin.network_input(prepare_picture(Path(PHOTO), plugin.preprocessing))
    layers = FromBytes(), plugin.network(grader.detector.state), torch.nn.Sigmoid()
    graph = to_int8(to_graph(torch.nn.Sequential(*layers), shown), [shown])
    more = {
        "correction": Correction(gain=0.9, weights=[0.01] * grader.lesion_columns, bias=0.1),
        "oedema": Oedema(exudate="exudate", red=["haemorrhage"], anywhere=1, near_fovea=1),
    }
    decision = grader.decision.model_copy(update=more)
    return replace(grader, detector=replace(grader.detector, graph=graph), decision=decision)


def write_samples():
    write_synthetic(Path("data"), patients=8, marked=3, height=64)
    lcl_core.prepare("data/graded", "prepared", size=32)
    torch.save(patterned(Encoder("test_resnet").network), "start.pt")
    settings = {
        "preprocessing.size": 32,
        "encoder": {
            "architecture": "test_resnet",
            "weights": "start.pt",
            "mean": HALF,
            "std": HALF,
        },
        "pretrain": None,
        "hardware.precision": "fp32",
    }
    lcl_core.run("demo", "run", data="prepared", settings=settings, until="evaluate")
    lcl_core.export("run/grader", "timm", "export.pt")

    plugin = MmdetDetector(size=64, start="random", max_boxes=5, min_score=0)
    config = plugin._config(1)
    state = DetectorState(["spot"], {"model": config}, patterned(build_detector(config)))
    StoredDetector("mmdet", plugin.options.dump(), state).save(Path("detector"), {}, Seen.of())

    measuring = {"preprocessing.size": 32, "hardware.precision": "fp32"}
    with tempfile.TemporaryDirectory() as folder:
        segmenter(Path(folder, "detector"))
        options = {"detector": Path(folder, "detector"), "settings": measuring, "until": "evaluate"}
        run = lcl_core.run("lesions", Path(folder, "run"), data="data/graded", **options)
        grader = GraderModel.open(run.folder)
        # Every measure counts, so that a change to any of them shows.
        grader.head_weights["lesions.weight"] = grader.head_weights["lesions.weight"] + 0.02
        grader.save(Path("lesion-grader"), {})
        compiled(grader).save(Path("compiled-grader"), {})

    model = {"atoms": 2, "factors": 2, "burn_in": 3, "draws": 2}
    patches = {"size": 64, "patch_size": 5, "per_class": 6, "least_area": 0}
    lcl_core.fit_tissue("data/marked", "tissue", settings={"model": model, "patches": patches})

    training = TrainingState(torch.nn.Linear(2, 1), Schedule(), Job(Runtime(), Path("training"), 0))
    training.losses.append(1.5)
    training.save("Sample")


def answers():
    """What the samples must give in every later release."""
    tissue = lcl_core.load_tissue("tissue")
    coco = lcl_core.detect(lcl_core.load_detector("detector", "cpu", "fp32"), PHOTO)
    (grade,) = lcl_core.load_grader("run/grader", "cpu", "fp32").grade(PHOTO)
    on_lesions = {}
    for name, folder, precision in (
        ("lesions", "lesion-grader", "fp32"),
        ("compiled", "compiled-grader", "auto"),
    ):
        if Path(folder).exists():
            (row,) = lcl_core.load_grader(folder, "cpu", precision).grade(PHOTO)
            on_lesions[name] = [row.any_score, row.quality, *row.lesions.areas.values()]
    return on_lesions | {
        "grade": [grade.score, grade.grade, grade.referable_probability, grade.seen_in_training],
        "features": lcl_core.embed("run/encoder", PHOTO, "cpu", "fp32").features[0, :8].tolist(),
        "scores": [each["score"] for each in coco["annotations"]],
        "map": tissue.map(prepare_picture(Path(PHOTO), tissue.preprocessing))
        .mean(axis=(0, 1))
        .tolist(),
    }


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # A key that guards nothing, so that the archive's records can be read anywhere.
        os.environ[VARIABLE] = "site.key"
        Path("site.key").write_text("sample" * 8)
        write_samples()
        Path("answers.json").write_text(json.dumps(answers()))
        for path in Path().rglob("*"):
            if path.suffix in (".json", ".csv", ".yaml"):
                path.write_text(path.read_text().replace(f"{os.getcwd()}/", ""))
        with tarfile.open(archive, "x:xz", preset=9) as file:
            file.add(".", filter=anonymous)

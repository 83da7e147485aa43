"""One R50-FPN in LCL and in MMDetection's `inference_detector`, on IDRiD's marked photographs."""

import json
from pathlib import Path

from benchmarks.detect import stock_loop, with_lcl
from benchmarks.harness import call, compare, lcl

COUNT = 8


def with_mmdetection(folder, paths, scale):
    from safetensors.torch import load_file

    config = json.loads(Path(folder, "model.json").read_text())["settings"]["model"]
    return stock_loop(config, load_file(Path(folder, "weights.safetensors")), paths, scale)


def cropped(setting):
    """The photographs cut to their field of view, so that both sides get one input size."""
    import numpy as np
    from PIL import Image

    from lcl_core.data.records import Boxes
    from lcl_core.imaging.picture import Preprocessing, prepare_picture
    from lcl_core.interfaces.datasets import Source
    from lcl_core.sources.recognition import read_marks

    classes, paths, truth = ["haemorrhage", "hard_exudate", "soft_exudate"], [], []
    marked = [
        each for each in read_marks(Source(setting.idrid))[1].photos if each.photo.split == "test"
    ]
    for each in marked[:COUNT]:
        facts = prepare_picture(each.photo.path, Preprocessing()).facts
        box = np.round(facts.crop.source).astype(int)
        paths.append(setting.scratch / each.photo.path.name)
        Image.open(each.photo.path).crop(box.tolist()).save(paths[-1], quality=95)
        marks = [mark for mark in each.read(facts) if mark.lesion in classes]
        truth.append(
            Boxes.certain((classes.index(m.lesion), m.box - box[[0, 1, 0, 1]]) for m in marks)
        )
    return paths, truth, classes


def ap50_note(ours, peer, truth, classes):
    import numpy as np

    from lcl_core.data.records import Boxes
    from lcl_core.metrics.detection import average_precision

    def boxes(xyxy, labels, scores):
        return Boxes(np.float32(xyxy).reshape(-1, 4), np.int64(labels), np.float32(scores))

    def from_coco(rows):
        xyxy = [(x, y, x + w, y + h) for x, y, w, h in (row["bbox"] for row in rows)]
        return boxes(xyxy, [row["category_id"] - 1 for row in rows], [row["score"] for row in rows])

    mine = [from_coco([row for row in ours if row["image_id"] == n + 1]) for n in range(len(truth))]
    metrics = [
        average_precision(truth, each, classes)["ap50"]
        for each in (mine, [boxes(*p) for p in peer])
    ]
    return "AP50 {:.3f} against {:.3f}".format(*metrics)


def benchmark(setting):
    out = setting.run.with_name(f"{setting.run.name}-r50")
    detector = {"model": str(Path(__file__).with_name("r50_fpn.yaml")), "flatten_lighting": False}
    detector |= {"steps": 200, "warmup_steps": 20, "lr": 2e-4}
    places = [
        "--data",
        setting.idrid,
        "--lesions",
        setting.idrid,
        "--out",
        out,
        "--until",
        "detector",
    ]
    spare = ["--set", "lesions.score_on=validation", "--set", "lesions.test_fraction=0.02"]
    lcl("run", "quick", *places, "--set", f"detector={json.dumps(detector)}", *spare)
    stock = out / "detector"
    paths, truth, classes = cropped(setting)

    ours, peer = call(with_lcl, stock, paths), call(with_mmdetection, stock, paths, (1024, 1024))
    note = ap50_note(ours.result["value"], peer.result["value"], truth, classes)
    compare(f"Detect, R50-FPN at 1024 px, {COUNT} photographs, from Python", ours, peer, 2.5, note)

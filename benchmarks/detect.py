"""`lcl detect builtin` against stock MMDetection's R50-FPN, on EyePACS originals."""

from pathlib import Path

from benchmarks.harness import call, call_on, compare, lcl, timed

COUNT = 60


def stock_loop(config, weights, paths, scale):
    from lcl_plugins.detectors.mmdetection.bridge import build_detector, load_mmdetection

    load_mmdetection()
    from mmdet.apis import inference_detector
    from mmengine import Config

    model = build_detector(config).eval()
    if weights:
        model.load_state_dict(weights)
    resize = {"type": "Resize", "scale": tuple(scale), "keep_ratio": True, "interpolation": "area"}
    pipeline = [{"type": "LoadImageFromFile"}, resize, {"type": "PackDetInputs"}]
    model.cfg = Config({"test_dataloader": {"dataset": {"pipeline": pipeline}}})

    def find(path):
        found = inference_detector(model, path).pred_instances
        return [each.tolist() for each in (found.bboxes, found.labels, found.scores)]

    return timed(lambda: [find(path) for path in paths])


def with_mmdetection(folder):
    """At the paper's size. Its weights are random: it scores 1,000 regions whatever they are."""
    from lcl_plugins.detectors.mmdetection.models import model_config, vetted, with_classes

    config = vetted(with_classes(model_config("r50-fpn"), 4))
    return stock_loop(config, None, sorted(map(str, Path(folder).iterdir())), (1600, 1200))


def with_lcl(folder, paths):
    from lcl_core import detect, load_detector

    detector = load_detector(folder, "cpu")
    return timed(lambda: detect(detector, paths)["annotations"])


def benchmark(setting):
    folder, model = setting.originals("EyePACS", COUNT), setting.model
    peer, note = call_on(setting, COUNT, 6, with_mmdetection)
    ours = lcl("detect", model, folder, "--out", setting.new(".json"))
    work = f"`lcl detect`, {COUNT} of EyePACS; R50-FPN at 1600x1200"
    compare(work, ours, peer.cold, 30, note)
    compare("the same from Python", call(with_lcl, model, folder), peer, 30, note)

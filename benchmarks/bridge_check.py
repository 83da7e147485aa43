"""Compares the MMDetection bridge with a compiled mmcv, on the same weights and input.

    python benchmarks/bridge_check.py ours DETECTOR PHOTOGRAPHS case.pt
    COMPILED_PYTHON benchmarks/bridge_check.py compiled case.pt

The second step needs mmcv 2.1 and mmdet 3.3, and not LCL.
"""

import sys
from pathlib import Path

import torch


def ours(detector, photographs, case):
    from lcl_core.imaging.lighting import flatten
    from lcl_core.imaging.picture import Preprocessing, prepare_picture
    from lcl_core.inference.detector import StoredDetector
    from lcl_core.training.runtime import Runtime
    from lcl_plugins.detectors.mmdetection.network import Network

    stored, results = StoredDetector.open(Path(detector)), []
    network = Network(stored.state.settings["model"], Runtime.on("cpu", "fp32"))
    network.model.load_state_dict(stored.state.weights)
    network.freeze()
    for path in sorted(Path(photographs).iterdir())[:5]:
        pixels = prepare_picture(path, Preprocessing(size=stored.options["size"])).pixels
        pixels = flatten(pixels) if stored.options["flatten_lighting"] else pixels
        results.append(
            [torch.tensor(each) for each in (pixels, *vars(network.predict(pixels)).values())]
        )
    torch.save([stored.state.settings["model"], stored.state.weights, results], case)


@torch.no_grad()
def compiled(case):
    import mmcv._ext
    from mmdet.registry import MODELS
    from mmdet.structures import DetDataSample
    from mmdet.utils import register_all_modules
    from mmengine import ConfigDict

    register_all_modules()
    print("Operators from", Path(mmcv._ext.__file__).name)
    config, weights, results = torch.load(case, weights_only=True)
    model = MODELS.build(ConfigDict(config)).eval()
    model.load_state_dict(weights)
    for pixels, xyxy, labels, scores in results:
        shape = tuple(pixels.shape[:2])
        sample = DetDataSample(
            metainfo={"img_shape": shape, "ori_shape": shape, "scale_factor": (1, 1)}
        )
        batch = {"inputs": [pixels.flip(2).permute(2, 0, 1)], "data_samples": [sample]}
        theirs = model.test_step(batch)[0].pred_instances
        apart = (xyxy[:, None] - theirs.bboxes).abs().amax(2) + 1e6 * (
            labels[:, None] != theirs.labels
        )
        pixels_apart, nearest = apart.min(dim=1)
        print(
            f"{len(xyxy)} boxes against {len(theirs)}; at most {pixels_apart.max():.1e} px "
            f"and {(scores - theirs.scores[nearest]).abs().max():.1e} in score apart"
        )


if __name__ == "__main__":
    {"ours": ours, "compiled": compiled}[sys.argv[1]](*sys.argv[2:])

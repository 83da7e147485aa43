import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import fundus, write

import lcl_core
from lcl_core import LclError
from lcl_core.authoring.contracts import check_plugin
from lcl_core.authoring.samples import examples
from lcl_core.data.records import Boxes
from lcl_core.data.synthetic import LESIONS, draw_fundus
from lcl_core.imaging.picture import Preprocessing
from lcl_core.metrics.detection import average_precision
from lcl_plugins.detectors.mmdetection import bridge
from lcl_plugins.detectors.mmdetection.config_files import read_model_config
from lcl_plugins.detectors.mmdetection.models import model_config, vetted, with_classes
from lcl_plugins.detectors.mmdetection.starts import initialise
from lcl_plugins.detectors.mmdetection.tiles import Tiler


def test_detect_gives_coco_boxes_in_original_pixels(demo_run, tmp_path):
    drawing = draw_fundus(np.random.default_rng(5), lesions=10, height=700)
    (tmp_path / "in").mkdir()
    drawing.image.save(tmp_path / "in" / "a.png")
    write(tmp_path / "in" / "b.png", "broken")
    coco = lcl_core.detect(
        lcl_core.load_detector(demo_run.folder), tmp_path / "in", overlays=tmp_path / "out"
    )

    assert [(each["status"], each.get("width")) for each in coco["images"]] == [
        ("ok", 875),
        ("unreadable", None),
    ]
    xywh, labels, scores = (
        np.array([each[key] for each in coco["annotations"]])
        for key in ("bbox", "category_id", "score")
    )
    found = Boxes(np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]), labels - 1, scores)
    truth = Boxes.certain((list(LESIONS).index(mark.lesion), mark.box) for mark in drawing.marks)
    assert average_precision([truth], [found], list(LESIONS))["ap50"] > 0.6
    assert (tmp_path / "out" / "00001-a.jpg").exists()


@pytest.fixture(scope="module")
def tiler(tmp_path_factory):
    drawn, _ = examples(tmp_path_factory.mktemp("tiles"), Preprocessing(size=256))
    return Tiler(drawn, 96, 1.3, lambda pixels: pixels)


@given(st.integers(0, 9999))
def test_a_tiles_boxes_lie_on_its_lesions(tiler, seed):
    tile = tiler.at_lesion(seed % 4, np.random.default_rng(seed))
    x, y = tile.boxes.xyxy.reshape(-1, 2, 2).mean(axis=1).astype(int).T
    green = tile.pixels[y, x, 1]
    assert len(green)
    assert ((green < 50) | (green > 170)).all()


@pytest.mark.parametrize(
    "name",
    ["faster_rcnn/faster-rcnn_r101_fpn_1x_coco.py", "retinanet/retinanet_r18_fpn_1x_coco.py"],
)
def test_parsing_a_config_gives_what_running_it_gives(name):
    bridge.load_mmdetection()
    import mmdet
    from mmengine import Config

    run = Config.fromfile(Path(mmdet.__file__).parent / ".mim" / "configs" / name)

    assert read_model_config(f"mmdet::{name}") == json.loads(json.dumps(run.to_dict()["model"]))


def test_a_users_own_config_trains(tmp_path):
    text = '_base_ = "mmdet::retinanet/retinanet_r18_fpn_1x_coco.py"\nwide = 2 * 16\n'
    text += "model = dict(neck=dict(out_channels=wide), "
    text += "bbox_head=dict(in_channels=wide, feat_channels=wide))"
    check_plugin("detectors", "mmdet", model=str(write(tmp_path / "own.py", text)))


@pytest.mark.parametrize(
    "text",
    [
        "model = dict(type=open('{ran}', 'w'))",
        "model = dict(type='FasterRCNN')\nmodel['x'] = open('{ran}', 'w')",
        "model = dict(type='os.mkdir', path='{ran}')",
        'model = dict(test_cfg=dict(nms=dict(type=\'open("{ran}", "w")\')))',
    ],
)
def test_a_config_cannot_run_code(text, tmp_path):
    path = write(tmp_path / "config.py", text.format(ran=tmp_path / "ran"))
    with pytest.raises(LclError, match=r"does not run config files|not allowed"):
        vetted(read_model_config(str(path)))
    assert not (tmp_path / "ran").exists()


def test_an_operator_that_the_bridge_lacks_says_so():
    if not bridge.load_mmdetection():
        pytest.skip("a compiled mmcv is installed")
    from mmcv.ops import soft_nms

    with pytest.raises(LclError, match="compiled operator 'softnms'"):
        soft_nms(torch.ones(1, 4), torch.ones(1))


def test_a_checkpoint_with_other_classes_and_training_logs_is_a_start(tmp_path):
    configs = [vetted(with_classes(model_config("tiny-lesion"), count)) for count in (80, 3)]
    source, target = map(bridge.build_detector, configs)
    from mmengine.logging import MessageHub

    hub = MessageHub.get_instance("saved")
    hub.update_scalar("loss", 1.0)
    torch.save(
        {"state_dict": source.state_dict(), "message_hub": hub.state_dict()}, tmp_path / "coco.pth"
    )
    initialise(target, configs[1], tmp_path / "coco.pth")
    assert target.backbone.conv1.weight.equal(source.backbone.conv1.weight)
    assert target.rpn_head.rpn_cls.weight.equal(source.rpn_head.rpn_cls.weight)
    assert len(target.roi_head.bbox_head.fc_cls.weight) == 4


def test_the_authors_detector_opens(tmp_path):
    model = bridge.build_detector(vetted(with_classes(model_config("r50-fpn"), 4)))
    meta = {"CLASSES": ("EX", "HE", "MA", "SE"), "mmdet_version": "2.11.0"}
    torch.save({"meta": meta, "state_dict": model.state_dict()}, tmp_path / "model.pth")
    coco = lcl_core.detect(
        lcl_core.load_detector(tmp_path / "model.pth"), fundus().crop((0, 30, 240, 162))
    )
    assert [each["name"] for each in coco["categories"]] == ["EX", "HE", "MA", "SE"]
    assert coco["images"][0]["status"] == "ok"

import json
import logging
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import onnx
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper
from support import ROOT, fundus, invoke

import lcl_core
from lcl_core import LclError
from lcl_core.data.findings import measures
from lcl_core.data.seen import Seen
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.inference import compiling, engine, portable
from lcl_core.inference.detector import LesionDetector, StoredDetector
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.models.correction import Correction
from lcl_core.models.folder import open_model
from lcl_core.models.graph import Graph, load_onnxruntime
from lcl_core.models.graph_making import to_int8
from lcl_core.training.runtime import Runtime
from lcl_plugins.detectors.segmenter.contrast import contrast
from lcl_plugins.detectors.segmenter.portable import Contrast

SIZE = 192
SMALL = Preprocessing(size=SIZE)
#: At a quarter of its size a lesion has few cells, so rounding moves a score further.
ROUGHLY = 0.3


@pytest.fixture(scope="module")
def models(once):
    """`plain` is the built-in grader at a small size, with a site's correction and no graphs."""

    def make(folder):
        (folder / "photos").mkdir(parents=True)
        for number in range(10):
            fundus(number, 3 * number).save(folder / "photos" / f"{number}_left.png")
        model = GraderModel.open(ROOT / "plugins" / "builtin")
        own = model.detector
        detector = StoredDetector(own.plugin, own.options | {"size": SIZE}, own.state)
        correction = Correction(gain=0.9, weights=[0.02] * model.lesion_columns, bias=0.3)
        decision = model.decision.model_copy(update={"correction": correction})
        model = replace(model, detector=detector, preprocessing=SMALL, decision=decision)
        replace(model, seen=Seen.of()).save(folder / "plain", {})
        with mock.patch.multiple(compiling, MOST_CHANGE=ROUGHLY, LEAST_OVERLAP=0.7):
            result = invoke(
                "compile", folder / "plain", folder / "photos", "--out", folder / "fast"
            )
        assert "detector in int8, head in fp32" in result.output
        return folder

    folder = once("compiled", make)
    return SimpleNamespace(**{name: folder / name for name in ("photos", "plain", "fast")})


def scores(model, photographs, precision="auto"):
    grader = lcl_core.load_grader(model, "cpu", precision, any_camera=True)
    return [row.any_score for row in grader.grade(photographs)]


def test_int8_keeps_the_scores_and_fp32_stays_the_reference(models):
    others = [fundus(20 + n, 8 * n) for n in range(4)]
    reference = scores(models.plain, others, "fp32")
    assert np.ptp(reference) > 1
    assert scores(models.fast, others, "fp32") == reference
    rough = scores(models.fast, others)
    assert rough != reference and rough == pytest.approx(reference, abs=ROUGHLY)
    assert scores(models.fast, others[::-1]) == rough[::-1]
    for precision, used in (("auto", "int8"), ("fp32", "fp32")):
        assert lcl_core.load_grader(models.fast, "cpu", precision).settings["precision"] == used


def test_the_photographs_that_set_its_ranges_are_on_its_record(models):
    rows = lcl_core.load_grader(models.fast, "cpu").grade(models.photos)
    assert sum(row.seen_in_training for row in rows) == 5
    assert max(rows, key=lambda row: row.any_score).seen_in_training


def test_grading_and_detecting_import_no_heavy_library(models, tmp_path):
    program = f"""
import os, sys
from lcl_cli.main import lcl
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
for command in (["grade", "--any-camera"], ["detect"], ["grade", "--report", "grades.html"]):
    assert "scipy" not in sys.modules
    lcl([*command, {str(models.fast)!r}, {str(models.photos / "9_left.png")!r}, "--device", "cpu"],
        standalone_mode=False)
assert not {{"torch", "timm", "sklearn", "matplotlib", "onnx"}} & {{*sys.modules}}
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert len(json.loads((tmp_path / "boxes.json").read_text())["annotations"]) > 5


def test_torch_is_asked_for_a_gpu_only_where_there_is_a_driver(monkeypatch):
    monkeypatch.setattr(engine, "_has_gpu_driver", lambda: False)
    assert (chosen := engine.Engine()).runs_graphs and "runtime" not in vars(chosen)
    monkeypatch.setattr(engine, "_has_gpu_driver", lambda: True)
    for found in ("cpu", "cuda"):
        runtime = SimpleNamespace(device=torch.device(found))
        monkeypatch.setattr(engine.Engine, "runtime", runtime)
        assert engine.Engine().runs_graphs == (found == "cpu")
        assert engine.Engine("cpu").runs_graphs and not engine.Engine("cuda").runs_graphs


def test_a_run_takes_the_detector_out_with_its_graph(models, tmp_path):
    StoredDetector.open(models.fast).save(tmp_path, {}, Seen.of())
    in_a_stage = LesionDetector(StoredDetector.open(tmp_path), Runtime.on("cpu", "auto"))
    picture = prepare_picture(fundus(1, 9), SMALL)
    expected = lcl_core.load_grader(models.fast, "cpu").detector.maps(picture)
    assert np.array_equal(in_a_stage.maps(picture), expected)


def test_no_weight_can_overflow_a_sum_of_two_products(models):
    builtin = open_model(ROOT / "plugins" / "builtin", "grader").graphs
    for graph in [*open_model(models.fast, "grader").graphs.values(), *builtin.values()]:
        stored = onnx.load_from_string(graph.data).graph.initializer
        weights = [numpy_helper.to_array(t) for t in stored if t.data_type == TensorProto.INT8]
        largest = max((np.abs(each.astype(int)).max() for each in weights), default=0)
        assert (largest > 0) == (graph.precision == "int8") and 2 * 255 * largest < 2**15


def graph_of(nodes, tensors, shape):
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, dimensions)]
        for name, dimensions in (("input", shape), ("output", [None] * len(shape)))
    ]
    graph = helper.make_graph(nodes, "test", *ends, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return Graph(model.SerializeToString())


@pytest.mark.parametrize("channels", [3, 16])
def test_int8_gives_the_exact_integer_sums_where_8_bit_weights_would_saturate(channels):
    random = np.random.default_rng(channels)
    weights = random.uniform(0.7, 1, (16, channels, 3, 3)).astype(np.float32)
    pixels = random.integers(150, 256, (channels, 12, 12))
    pixels[:, :3, :3] = 255
    layers = {"first": weights, "last": np.eye(16, dtype=np.float32)[..., None, None]}
    nodes = [
        helper.make_node("Conv", ["input", "first"], ["sums"], "a"),
        helper.make_node("Conv", ["sums", "last"], ["output"], "b"),
    ]
    tensors = [numpy_helper.from_array(each, name) for name, each in layers.items()]
    image = pixels.astype(np.float32)
    graph = to_int8(graph_of(nodes, tensors, [1, *image.shape]), [image])

    proto = onnx.load_from_string(graph.data)
    stored = {each.name: numpy_helper.to_array(each) for each in proto.graph.initializer}
    assert stored["input_scale"] == 1 and stored["input_zero_point"] == 0
    windows = sliding_window_view(pixels, (3, 3), (1, 2))
    sums = np.einsum("cyxij,ocij->oyx", windows, stored["first_quantized"].astype(np.int64))
    levels = sums * (stored["first_scale"].astype(float) / stored["sums_scale"])[:, None, None]
    assert np.abs(graph(image) / stored["sums_scale"] - levels.clip(0, 255)).max() < 0.501


def test_int8_keeps_each_level_of_the_input_however_faint_the_photographs_that_set_it():
    one = numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32), "one")
    nodes = [
        helper.make_node("Conv", ["input", "one"], ["same"], "a"),
        helper.make_node("Conv", ["same", "one"], ["output"], "b"),
    ]
    levels = np.arange(256, dtype=np.float32).reshape(1, 16, 16)
    graph = to_int8(graph_of(nodes, [one], [1, 1, 16, 16]), [levels.clip(100, 180)])
    assert graph(levels) == pytest.approx(levels, abs=0.01)


def test_a_graph_cannot_read_a_file_and_a_damaged_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.ones(4, np.float32).tofile("numbers")
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[4], data_location="EXTERNAL")
    tensor.external_data.add(key="location", value="numbers")
    graph = graph_of([helper.make_node("Add", ["input", "w"], ["output"])], [tensor], [1, 4])
    with pytest.raises(LclError, match="names another file"):
        graph.opened()
    with pytest.raises(LclError, match=r"mine: its graph does not load.*--precision fp32"):
        Graph(b"nonsense", origin="mine").opened()


def test_an_encoder_stays_in_fp32_unless_int8_keeps_its_scores(
    tiny_run, drawn, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(compiling, "MOST_CHANGE", 0)
    monkeypatch.setattr(logging.getLogger("lcl"), "propagate", True)
    photos = sorted((drawn / "graded").glob("*.jpg"))[:16]
    with caplog.at_level(logging.INFO, "lcl"):
        precisions = lcl_core.compile_model(tiny_run.folder, photos, tmp_path)
    assert precisions == {"encoder": "fp32", "head": "fp32"}
    assert "The encoder stays in fp32" in caplog.text
    reference = scores(tiny_run.folder, photos[:3], "fp32")
    assert scores(tmp_path, photos[:3]) == pytest.approx(reference, abs=1e-3)
    heat = [
        lcl_core.load_grader(folder, "cpu").heat_map(photos[0])
        for folder in (tmp_path, tiny_run.folder)
    ]
    assert np.array_equal(*heat)


def test_healthy_eyes_alone_do_not_earn_int8(models, monkeypatch, tmp_path):
    graph = StoredDetector.open(models.fast).graph
    monkeypatch.setattr(compiling, "to_graph", lambda *_: replace(graph, precision="fp32"))
    StoredDetector.open(models.plain).save(tmp_path / "plain", {}, Seen.of())
    few = [fundus(n, 20) for n in range(compiling.LEAST_DISEASED - 1)]
    assert lcl_core.compile_model(tmp_path / "plain", few, tmp_path / "a") == {"detector": "fp32"}


def test_compiling_refuses_a_used_folder_and_unusable_photographs(models, tmp_path):
    with pytest.raises(LclError, match="new or empty folder"):
        lcl_core.compile_model(models.plain, models.photos, models.plain)
    with pytest.raises(LclError, match=r"No photograph is usable: #0 \(blank\)"):
        lcl_core.compile_model(models.plain, np.zeros((64, 64, 3), np.uint8), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_onnx_export_of_a_grader_on_lesions_gives_our_scores_and_maps(models, tmp_path):
    lcl_core.export(models.fast, "onnx", tmp_path / "grader.onnx")
    images = [fundus(n, 9 * n) for n in range(3)]
    pictures = [prepare_picture(image, SMALL) for image in images]
    pixels = np.stack([each.pixels for each in pictures]).transpose(0, 3, 1, 2) / np.float32(255)
    session = load_onnxruntime().InferenceSession(tmp_path / "grader.onnx")
    found, maps = session.run(["score", "maps"], {"image": pixels})
    assert found == pytest.approx(scores(models.plain, images, "fp32"), abs=0.01)
    detector = lcl_core.load_detector(models.plain, "cpu", "fp32")
    assert maps[2] == pytest.approx(detector.maps(pictures[2]), abs=0.05)
    assert json.loads(session.get_modelmeta().custom_metadata_map["lesions"]) == detector.classes


@pytest.mark.parametrize("size", [64, 208, 256])
def test_the_exported_steps_are_those_of_grading(size):
    pixels = prepare_picture(fundus(2, 9).crop((0, 20, 240, 170)), Preprocessing(size=size)).pixels
    shown = Contrast(size)(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)[0].permute(1, 2, 0)
    assert ((shown * 255).round().numpy() != contrast(pixels)).mean() < 0.005
    maps = np.random.default_rng(size).random((2, size // 2, size // 2), np.float32) ** 9
    assert portable._measures(torch.tensor(maps)[None])[0] == pytest.approx(measures(maps), 1e-4)

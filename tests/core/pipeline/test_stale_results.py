import importlib
import json
import shutil
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from PIL import Image
from support import rows_of, write

from lcl_core.config.choices import TissueModelChoice
from lcl_core.config.loading import load_config
from lcl_core.data.store import FACTS, PIXELS, Store, write_store
from lcl_core.imaging.picture import Preprocessing
from lcl_core.pipeline.cache import Stage, StageCache
from lcl_core.pipeline.keys import describe
from lcl_core.support.source_files import source_files
from lcl_core.training.runtime import Runtime


def results(run):
    """All that a run publishes, but for its timings."""
    files = {str(p.relative_to(run)): p.read_bytes() for p in run.glob("[deg]*/*.*")}
    files |= {name: (run / name).read_bytes() for name in ("splits.csv", "predictions.csv")}
    return files, json.loads((run / "metrics.json").read_text()) | {"seconds": None}


def rename_a_class(root):
    path = root / "marked" / "boxes.json"
    coco = json.loads(path.read_text())
    for category in coco["categories"]:
        category["name"] += " too"
    write(path, json.dumps(coco))


def brighten_the_photographs(root):
    for path in (root / "graded").glob("*_left.jpg"):
        Image.open(path).point(lambda level: min(255, level * 1.2)).save(path)


def name_patients(root):
    rows = rows_of(root / "graded" / "labels.csv")
    lines = [f"{row['image']},{row['grade']},x{row['image'][0]}" for row in rows]
    write(root / "graded" / "labels.csv", "\n".join(["image,grade,patient", *lines]))


CHANGES = [
    {"preprocessing.size": 48},
    {"seed": 1},
    {"data.seed": 1},
    {"mining.border": 12},
    {"pretrain.augmentations": ["flip"]},
    {"pretrain.chunk_size": 1},
    {"hardware.precision": "bf16"},
    {"grader.pooling": "max", "grader.mirror": True},
    {"evaluator": "knn"},
    rename_a_class,
    brighten_the_photographs,
    name_patients,
]


def test_after_each_change_a_run_gives_what_it_gives_in_an_empty_folder(small, tmp_path):
    root = shutil.copytree(small.graded.parent, tmp_path / "root")
    places, settings = {"data": root / "graded", "lesions": root / "marked"}, {}
    before = results(root / "run")
    for number, change in enumerate(CHANGES):
        settings |= change if isinstance(change, dict) else change(root) or {}
        again = results(small.run(root / "run", settings, **places).folder)
        assert again == results(small.run(tmp_path / str(number), settings, **places).folder)
        assert again != before, change
        before = again


def test_a_starting_encoder_says_the_size_of_its_run(small, tmp_path):
    for size in (32, 48):
        small.plain(tmp_path, {"preprocessing.size": size}, until="pretrain")
    assert json.loads((tmp_path / "encoder/model.json").read_text())["preprocessing"]["size"] == 48


def leaves(tree, path=()):
    if not isinstance(tree, dict | list):
        return {path: tree}
    pairs = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {k: v for key, each in pairs for k, v in leaves(each, (*path, key)).items()}


def test_every_setting_of_pretraining_is_in_its_key_and_no_automatic_one(small):
    (record,) = small.finished.glob("stages/pretrain-*/stage.json")
    keyed = json.loads(record.read_text())["recipe"]["pretrain"]
    assert (
        leaves(load_config("demo", small.settings).pretrain.dump()).items() <= leaves(keyed).items()
    )
    assert keyed["chunk_size"] is None


def test_a_key_follows_the_contents_of_a_plugins_file(tmp_path):
    def key(name, content):
        return describe(TissueModelChoice.of("encoder", weights=write(tmp_path / name, content)))

    assert key("a.pt", "one") == key("b.pt", "one") != key("a.pt", "two")


def test_a_plugins_source_includes_its_imported_constants(tmp_path, monkeypatch):
    source = "import json\nfrom .limits import MOST\nclass Own:\n  def f(self): import own_beside"
    files = [
        write(tmp_path / "own_beside.py", ""),
        write(tmp_path / "own_package/__init__.py", ""),
        write(tmp_path / "own_package/limits.py", "MOST = 1"),
        write(tmp_path / "own_package/plugin.py", source),
    ]
    write(tmp_path / "own_package/unused.py", "")
    monkeypatch.syspath_prepend(tmp_path)
    assert source_files(importlib.import_module("own_package.plugin").Own) == files


def test_nothing_outlives_a_result_that_was_rebuilt_differently(tmp_path):
    world = SimpleNamespace(text="first")

    @dataclass(frozen=True)
    class Copying(Stage):
        name = "copy"
        source: object

        def build(self, folder, runtime):
            text = (self.source.folder / "a.json").read_text() if self.source else world.text
            write(folder / "a.json", text)

    def run():
        cache = StageCache(tmp_path, Runtime())
        features = cache.run(Copying(None))
        return features.folder, (cache.run(Copying(features)).folder / "a.json").read_text()

    shutil.rmtree(run()[0])
    world.text = "second"
    assert run()[1] == "second"


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_a_rerun_rebuilds_whatever_is_damaged(small, tmp_path):
    run = shutil.copytree(small.finished, tmp_path / "run")
    patterns = ("[eg]*/weights*", "run.json", "stages/*/from-*", "stages/*/*.npy")
    patterns += ("stages/pretrain-*/weights*", "stages/fit-*/stage.json")
    for pattern in patterns:
        assert [cut(path) for path in run.glob(pattern)]
    plan = {step.stage: step.reason for step in small.run(run).plan}
    assert results(run) == results(small.finished)
    assert (plan["pretrain"], plan["grader"]) == ("damaged", "unchanged")


@pytest.mark.parametrize("name", [PIXELS, FACTS])
def test_preparing_again_mends_a_store_that_was_cut(name, small, tmp_path):
    paths, store = sorted(small.marked.glob("*.jpg")), Store(tmp_path, Preprocessing(size=32))
    write_store(paths, store)
    whole = (tmp_path / name).read_bytes()
    cut(tmp_path / name)
    assert store.rows() == 1
    write_store(paths, store)
    assert ((tmp_path / name).read_bytes(), store.rows()) == (whole, 3)

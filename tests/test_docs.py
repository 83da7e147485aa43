"""Runs the `sh` and `python` blocks of the docs with small networks, and loads their configs."""

import re
import shlex
import shutil

import pytest
from support import ROOT, TINY, invoke, rows_of, write

from lcl_core.config.layers import Layers
from lcl_core.config.loading import load_config
from lcl_core.config.origins import PRESET
from lcl_core.config.schema import Config
from lcl_core.data.synthetic import write_synthetic
from lcl_core.sweeps.grid import load_sweep
from lcl_core.tissue.config import TissueConfig

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def overridden(tree, changes):
    return Layers(tree).overridden(changes, PRESET).tree


def small_run(tree):
    if "grader" in tree.get("reuse", ()):
        return tree
    changes = {
        "preprocessing.size": 64,
        "encoder": {"architecture": "resnet10t", "pretrained": False},
    }
    if tree["detector"]["name"] == "mmdet":
        changes |= {k: value for k, value in TINY.items() if k.startswith(("detector", "mining"))}
        changes |= {"detector.start": "random", "detector.size": 64, "detector.steps": 1}
    if tree.get("pretrain"):
        changes |= {"pretrain.steps": 1, "pretrain.batch_size": 4, "pretrain.view_size": 32}
    return overridden(tree, changes)


def small_tissue(tree):
    patches = {"size": 192, "patch_size": 9, "per_class": 20}
    return overridden(tree, {"patches": patches, "model.burn_in": 2, "model.draws": 2})


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """The files that the docs speak of."""
    for model, shrink in ((Config, small_run), (TissueConfig, small_tissue)):
        parse = model.parse
        monkeypatch.setattr(model, "parse", lambda tree, at, p=parse, s=shrink: p(s(tree), at))
    monkeypatch.chdir(tmp_path)
    write_synthetic(tmp_path / "a", patients=15, marked=6, seed=2)
    write_synthetic(tmp_path / "b", patients=5, marked=6, seed=3)
    rows = [
        f"{r['image']},{r['grade']},{n % 2}\n" for n, r in enumerate(rows_of("b/graded/labels.csv"))
    ]
    write(tmp_path / "truth.csv", "image,grade,camera\n" + "".join(rows))
    shutil.copy("a/graded/labels.csv", "grades.csv")
    for old, new in {
        "a/graded": "photos",
        "a/marked": "marks",
        "b/graded": "new-photos",
        "b/marked": "other-marks",
    }.items():
        shutil.move(old, new)
    return tmp_path


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if {"sh", "python", "yaml"} & dict(blocks(p)).keys()],
    ids=lambda p: p.name,
)
def test_a_pages_examples_work(page, workplace, tiny_run):
    if page.name in ("python.md", "grading.md"):
        shutil.copytree(tiny_run.folder, workplace / "runs" / "first")
    for language, text in blocks(page):
        if language == "sh":
            for line in text.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "lcl"
                invoke(*arguments)
        elif language == "python":
            exec(text, {})
        elif language == "yaml":
            path = write(workplace / "example.yaml", text)
            assert load_sweep(str(path), {}) if "sweep:" in text else load_config(path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [each for each in targets if not (page.parent / each).exists()] == []

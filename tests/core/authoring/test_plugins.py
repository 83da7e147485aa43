import os
import shutil
import sys

import pytest
from support import ROOT, TINY, as_options, finished, without, write

from lcl_core import LclError, registry
from lcl_core.authoring.catalogue import catalogue
from lcl_core.authoring.contracts import check_plugin
from lcl_core.authoring.scaffold import scaffold


@pytest.mark.parametrize(
    ("kind", "name"), [(k, each.name) for k in registry.KINDS for each in registry.listings(k)]
)
def test_each_built_in_keeps_its_contract(kind, name):
    check_plugin(kind, name)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a package with one loss look installed."""

    def forget():
        registry.listings.cache_clear()
        registry._installed.cache_clear()

    def add(package, name, source):
        write(tmp_path / f"{package}.py", "from lcl_core.interfaces.losses import Loss\n" + source)
        write(
            tmp_path / f"{package}-1.0.dist-info" / "entry_points.txt",
            f"[lcl.losses]\n{name} = {package}:Mine",
        )
        write(tmp_path / f"{package}-1.0.dist-info" / "METADATA", f"Name: {package}\nVersion: 1.0")
        sys.modules.pop(package, None)
        monkeypatch.syspath_prepend(tmp_path)
        forget()

    yield add
    monkeypatch.undo()
    forget()


def test_a_broken_plugin_harms_only_its_users(install):
    install("broken", "mine", "import not_there")
    losses = catalogue()["losses"]
    assert "not_there" in losses["mine"]["error"]
    assert (losses["dcl"]["error"], losses["dcl"]["options"]) == (None, {"temperature": 0.1})


def test_two_packages_that_claim_a_name_are_both_named(install):
    install("rival", "dcl", "")
    with pytest.raises(LclError, match=r"lcl.retina and rival both claim 'dcl'"):
        registry.load("losses", "dcl")


def test_an_edited_plugin_has_another_revision_and_a_wrong_one_fails_its_check(install):
    source = "class Mine(Loss):\n    def __call__(self, a, b): return {}(a - b).square().mean()"
    install("edited", "mine", source.format(""))
    check_plugin("losses", "mine")
    before = registry.revision("losses", "mine")
    install("edited", "mine", source.format("-"))
    assert registry.revision("losses", "mine") != before
    with pytest.raises(AssertionError, match="Matching views must cost less"):
        check_plugin("losses", "mine")


def test_new_packages_and_the_example_install_pass_their_tests_and_are_chosen_by_config(
    drawn, tmp_path
):
    names = {kind: f"my-{kind.replace('_', '-')}" for kind in registry.KINDS}
    packages = [scaffold(kind, name, tmp_path / name) for kind, name in names.items()]
    packages.append(shutil.copytree(ROOT / "plugins" / "example", tmp_path / "example"))
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    finished([*pip, "--target", tmp_path / "site", *packages])
    there = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "cwd": tmp_path}

    assert (
        "10 passed"
        in finished(
            [sys.executable, "-m", "pytest", *(p / "tests" for p in packages)], **there
        ).stdout
    )

    data = shutil.copytree(drawn / "graded", tmp_path / "data")
    (data / "labels.csv").rename(data / "my-datasets.csv")
    base = without(TINY, "detector", "mining")
    chosen = {
        "data.reader": names["datasets"],
        "pretrain.sampler": names["samplers"],
        "pretrain.loss": names["losses"],
        f"pretrain.augmentations.{names['augmentations']}": True,
        "evaluator": names["evaluators"],
    }
    detector = {"detector": names["detectors"], "mining.threshold": 0}
    run = ["run", "demo", "--data=data", f"--lesions={drawn / 'marked'}", "--out=run"]
    tissue = [f"--set=model={names['tissue_models']}", "--set=patches={size: 192, patch_size: 11}"]
    commands = [
        ["plugins", "check", *names.values()],
        [*run, *as_options(base | chosen | detector), "--until=mine"],
        [*run, *as_options(base | chosen), "--until=evaluate"],
        ["tissue", "fit", str(drawn / "marked"), "--out=tissue", *tissue],
    ]
    script = f"from lcl_cli.main import lcl\nfor c in {commands}: lcl(c, standalone_mode=False)"
    output = finished([sys.executable, "-c", script], **there).stdout
    assert output.count(": ok") == 7
    assert all(word in output for word in ("Mined", "Quadratic kappa", "Fitted"))

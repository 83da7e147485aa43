from types import SimpleNamespace

import pytest
from support import PRETRAINING, without

import lcl_core
from lcl_core.data.synthetic import write_synthetic

#: Every stage, in about a second.
SMALLEST = {
    "preprocessing.size": 32,
    "detector": "annotations",
    "encoder.architecture": "test_resnet",
    "pretrain.steps": 1,
    "pretrain.batch_size": 2,
    "pretrain.view_size": 16,
    "pretrain.sampler.patch_size": 16,
    "hardware.precision": "fp32",
}


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Eight patients, three marked photographs and a finished run on them. Read only."""
    root = tmp_path_factory.mktemp("small")
    write_synthetic(root, patients=8, marked=3, height=96, seed=5)

    def run(out, settings=None, **options):
        """A keyword of None leaves that option out."""
        options = {"data": root / "graded", "lesions": root / "marked"} | options
        settings, skipped = settings or {}, []
        if "pretrain" in settings or "encoder" in options:
            skipped += PRETRAINING
        if "encoder" in options and options["encoder"].is_dir():
            skipped += ["encoder"]
        settings = without(SMALLEST, *skipped, *{"detector"} & options.keys()) | settings
        return lcl_core.run("demo", out, settings=settings, **{"until": "evaluate"} | options)

    def plain(out, settings=None, **options):
        """With no marks and no pretraining."""
        return run(out, {"pretrain": None} | (settings or {}), **{"lesions": None} | options)

    finished = run(root / "run").folder
    places = {"graded": root / "graded", "marked": root / "marked", "finished": finished}
    return SimpleNamespace(run=run, plain=plain, settings=SMALLEST, **places)

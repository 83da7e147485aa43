import os

import pytest
from hypothesis import settings
from support import TINY

import lcl_core
from lcl_cli.main import tune_process
from lcl_core.data.synthetic import write_synthetic

# Tests must not depend on a download.
os.environ["HF_HUB_OFFLINE"] = "1"
tune_process()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """30 patients in `graded/`, and 8 photographs with boxes in `marked/`. Read only."""
    folder = tmp_path_factory.mktemp("drawn")
    write_synthetic(folder, patients=30, marked=8, seed=1)
    return folder


@pytest.fixture(scope="session")
def tiny_run(drawn, tmp_path_factory):
    """Every stage, briefly. Read only."""
    out = tmp_path_factory.mktemp("tiny") / "run"
    return lcl_core.run("demo", out, data=drawn / "graded", lesions=drawn / "marked", settings=TINY)


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """`lcl demo` as users get it. Read only."""
    return lcl_core.demo(tmp_path_factory.mktemp("demo") / "run")

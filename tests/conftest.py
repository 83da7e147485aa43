import os
import pickle

import pytest
from filelock import FileLock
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


def pytest_collection_modifyitems(items):
    """The files that need the demo go first, and so to one worker: no other waits for it."""
    slow = {item.path for item in items if "demo_run" in item.fixturenames}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session")
def once(shared_folder):
    """`once(name, build)` gives `build(folder)`, which only the first worker to ask runs."""

    def built(name, build):
        folder, result = shared_folder / name, shared_folder / f"{name}.pickle"
        with FileLock(shared_folder / f"{name}.lock"):
            if not result.exists():
                folder.mkdir(exist_ok=True)
                result.write_bytes(pickle.dumps(build(folder)))
        return pickle.loads(result.read_bytes())

    return built


@pytest.fixture(scope="session")
def drawn(once):
    """30 patients in `graded/`, and 8 photographs with boxes in `marked/`. Read only."""

    def draw(folder):
        write_synthetic(folder, patients=30, marked=8, seed=1)
        return folder

    return once("drawn", draw)


@pytest.fixture(scope="session")
def tiny_run(drawn, once):
    """Every stage, briefly. Read only."""
    options = {"data": drawn / "graded", "lesions": drawn / "marked", "settings": TINY}
    return once("tiny", lambda folder: lcl_core.run("demo", folder / "run", **options))


@pytest.fixture(scope="session")
def demo_run(once):
    """`lcl demo` as users get it. Read only."""
    return once("demo", lambda folder: lcl_core.demo(folder / "run"))

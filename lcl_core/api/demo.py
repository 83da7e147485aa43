"""`lcl demo`: every stage on drawn photographs, with no download."""

from pathlib import Path

from lcl_core.api.run import RunResult, execute, workspace
from lcl_core.config.loading import load_config
from lcl_core.data.synthetic import write_synthetic
from lcl_core.files import StrPath
from lcl_core.support.defaults import default_preset
from lcl_core.training.runtime import Runtime


def demo(out: StrPath) -> RunResult:
    """Draws the photographs into `out/synthetic`, and runs a small preset on them into `out`."""
    out, drawn = Path(out), Path(out) / "synthetic"
    config = load_config(
        default_preset("demo"), {"data.path": drawn / "graded", "lesions.path": drawn / "marked"}
    )
    runtime = Runtime(config.hardware)
    with workspace(out, "run", [config], runtime, dry_run=False):
        # This file is written last.
        if not (drawn / "marked" / "boxes.json").exists():
            write_synthetic(drawn, patients=100, marked=24)
        return execute(config, out, out, runtime, "report", dry_run=False)

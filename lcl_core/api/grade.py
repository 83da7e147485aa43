"""`lcl grade`: applies a grader to photographs."""

from pathlib import Path

from lcl_core.files import StrPath
from lcl_core.inference.grader import Grader
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.training.runtime import Runtime


def load_grader(path: StrPath, device: str = "auto", precision: str = "auto") -> Grader:
    """From a grader's folder, a run's folder, or a grader file of Huang et al."""
    return Grader(GraderModel.open(Path(path)), Runtime.on(device, precision))

"""Opens a grader or a detector, ready for photographs."""

from lcl_core.config.named_models import locate
from lcl_core.files import StrPath
from lcl_core.inference.detector import LesionDetector, StoredDetector
from lcl_core.inference.engine import Engine
from lcl_core.inference.grader import Grader
from lcl_core.inference.stored_grader import GraderModel


def load_grader(
    path: StrPath, device: str = "auto", precision: str = "auto", any_camera: bool = False
) -> Grader:
    """From a model's name, a grader's or a run's folder, or a grader file that a plugin knows.

    With `any_camera` it also grades photographs unlike those of its operating point.
    """
    engine = Engine(device, precision)
    return Grader(GraderModel.open(locate(path), engine.runs_graphs), engine, any_camera)


def load_detector(path: StrPath, device: str = "auto", precision: str = "auto") -> LesionDetector:
    """From a model's name, a detector's or a run's folder, or a checkpoint that a plugin knows."""
    engine = Engine(device, precision)
    return LesionDetector(StoredDetector.open(locate(path), engine.runs_graphs), engine)

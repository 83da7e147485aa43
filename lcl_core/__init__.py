"""LCL's Python interface. Each name is imported on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lcl_core.checking import check as check
    from lcl_core.data.prepared import prepare as prepare
    from lcl_core.demonstration import demo as demo
    from lcl_core.detecting import detect as detect
    from lcl_core.detecting import load_detector as load_detector
    from lcl_core.embedding import embed as embed
    from lcl_core.errors import LclError as LclError
    from lcl_core.exporting import export as export
    from lcl_core.grades import Grade as Grade
    from lcl_core.grades import worst_of as worst_of
    from lcl_core.grades import write_grades as write_grades
    from lcl_core.grading import Grader as Grader
    from lcl_core.grading import load_grader as load_grader
    from lcl_core.pipeline.running import run as run
    from lcl_core.report.grades import write_grade_report as write_grade_report
    from lcl_core.scoring import score as score
    from lcl_core.sweeps.running import sweep as sweep
    from lcl_core.tissue.classifier import fit_tissue as fit_tissue
    from lcl_core.tissue.classifier import load_tissue as load_tissue
    from lcl_core.tissue.evaluation import evaluate_tissue as evaluate_tissue
    from lcl_core.tissue.mapping import write_tissue_maps as write_tissue_maps

_HOMES = {
    "fit_tissue": "tissue.classifier",
    "load_tissue": "tissue.classifier",
    "evaluate_tissue": "tissue.evaluation",
    "write_tissue_maps": "tissue.mapping",
    "LclError": "errors",
    "check": "checking",
    "demo": "demonstration",
    "detect": "detecting",
    "load_detector": "detecting",
    "embed": "embedding",
    "export": "exporting",
    "Grade": "grades",
    "worst_of": "grades",
    "write_grades": "grades",
    "Grader": "grading",
    "load_grader": "grading",
    "prepare": "data.prepared",
    "run": "pipeline.running",
    "score": "scoring",
    "sweep": "sweeps.running",
    "write_grade_report": "report.grades",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

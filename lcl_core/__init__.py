"""LCL's Python interface. Each name is imported on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lcl_core.api.check import check as check
    from lcl_core.api.compile import compile_model as compile_model
    from lcl_core.api.demo import demo as demo
    from lcl_core.api.detect import coco_results as coco_results
    from lcl_core.api.detect import detect as detect
    from lcl_core.api.embed import embed as embed
    from lcl_core.api.evaluate import evaluate as evaluate
    from lcl_core.api.export import export as export
    from lcl_core.api.grade import write_grade_report as write_grade_report
    from lcl_core.api.grade_job import grade as grade
    from lcl_core.api.prepare import prepare as prepare
    from lcl_core.api.run import run as run
    from lcl_core.api.score import score as score
    from lcl_core.api.select import select as select
    from lcl_core.api.sweep import sweep as sweep
    from lcl_core.api.tissue_evaluate import evaluate_tissue as evaluate_tissue
    from lcl_core.api.tissue_fit import fit_tissue as fit_tissue
    from lcl_core.api.tissue_fit import load_tissue as load_tissue
    from lcl_core.api.tissue_map import write_tissue_maps as write_tissue_maps
    from lcl_core.data.grade_table import write_grades as write_grades
    from lcl_core.data.grades import Grade as Grade
    from lcl_core.data.worst import worst_of as worst_of
    from lcl_core.errors import LclError as LclError
    from lcl_core.inference.grader import Grader as Grader
    from lcl_core.inference.loading import load_detector as load_detector
    from lcl_core.inference.loading import load_grader as load_grader

_HOMES = {
    "check": "api.check",
    "compile_model": "api.compile",
    "demo": "api.demo",
    "detect": "api.detect",
    "load_detector": "inference.loading",
    "coco_results": "api.detect",
    "embed": "api.embed",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "grade": "api.grade_job",
    "load_grader": "inference.loading",
    "prepare": "api.prepare",
    "run": "api.run",
    "score": "api.score",
    "select": "api.select",
    "sweep": "api.sweep",
    "evaluate_tissue": "api.tissue_evaluate",
    "fit_tissue": "api.tissue_fit",
    "load_tissue": "api.tissue_fit",
    "write_tissue_maps": "api.tissue_map",
    "Grade": "data.grades",
    "worst_of": "data.worst",
    "write_grades": "data.grade_table",
    "LclError": "errors",
    "Grader": "inference.grader",
    "write_grade_report": "api.grade",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

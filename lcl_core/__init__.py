"""LCL's Python interface. Each name is imported on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lcl_core.checking import check as check
    from lcl_core.data.prepared import prepare as prepare
    from lcl_core.errors import LclError as LclError
    from lcl_core.pipeline.running import run as run

_HOMES = {
    "LclError": "errors",
    "check": "checking",
    "prepare": "data.prepared",
    "run": "pipeline.running",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

"""The options of `lcl run` and `lcl sweep` that stand for config keys."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lcl_core.errors import LclError, suggest

SHORTHANDS = {
    "data": "data.path",
    "labels": "data.labels",
    "columns": "data.columns",
    "scale": "data.scale",
    "lesions": "lesions.path",
    "detector": "reuse.detector",
    "encoder": "reuse.encoder",
    "grader": "reuse.grader",
}
_UNSET = object()


def overrides(settings: Mapping[str, Any] | None, shorthands: Mapping[str, Any]) -> dict[str, Any]:
    for name in shorthands.keys() - SHORTHANDS.keys():
        raise TypeError(f"Unexpected argument '{name}'. {suggest(name, SHORTHANDS)}")
    given, settings = {name: v for name, v in shorthands.items() if v}, dict(settings or {})
    for name, value in given.items():
        if (other := _setting(settings, SHORTHANDS[name])) is not _UNSET and not _agree(
            value, other
        ):
            raise LclError(
                f"The option '{name}' and --set {SHORTHANDS[name]} disagree. Give one of them."
            )
    return {SHORTHANDS[name]: value for name, value in given.items()} | settings


def _setting(settings: Mapping[str, Any], key: str) -> Any:
    """What `settings` gives a key of two parts, by itself or through its section."""
    section, _, name = key.partition(".")
    whole = settings.get(section, {})
    if not isinstance(whole, Mapping):
        whole = {"path": whole}
    return settings.get(key, whole.get(name, _UNSET))


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return all(first[key] == second[key] for key in first.keys() & second.keys())
    return bool(first == second) or Path(str(first)) == Path(str(second))

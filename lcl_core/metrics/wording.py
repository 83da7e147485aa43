"""Metrics as text."""

from collections.abc import Mapping
from typing import Any


def number(value: float | None, signed: bool = False) -> str:
    return "undefined" if value is None else format(value, "+z.3f" if signed else "z.3f")


def with_interval(metrics: Mapping[str, Any], signed: bool = False, name: str = "kappa") -> str:
    """One of the metrics, and its 95% interval."""
    text = number(metrics[name], signed)
    if metrics[name] is None or not metrics.get(f"{name}_interval"):
        return text
    low, high = (number(end, signed) for end in metrics[f"{name}_interval"])
    return f"{text} ({low} to {high})"

"""Figures as text."""

from collections.abc import Mapping
from typing import Any


def number(value: float | None, signed: bool = False) -> str:
    return "undefined" if value is None else format(value, "+z.3f" if signed else "z.3f")


def with_interval(figures: Mapping[str, Any], signed: bool = False) -> str:
    """`kappa` and its 95% interval."""
    text = number(figures["kappa"], signed)
    if figures["kappa"] is None or not figures["kappa_interval"]:
        return text
    low, high = (number(end, signed) for end in figures["kappa_interval"])
    return f"{text} ({low} to {high})"

"""How a model was made."""

from functools import cache
from importlib.metadata import version
from typing import Any

_PACKAGES = ("lcl-retina", "torch", "torchvision", "timm", "numpy", "pillow")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}


def provenance(recipe: dict[str, Any], photographs: int) -> dict[str, Any]:
    """How a model was made. It names no photograph."""
    return {"recipe": recipe, "photographs": photographs, "versions": versions()}

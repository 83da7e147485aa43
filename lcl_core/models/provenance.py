"""How a model was made, in terms that may be shared."""

import os
from collections.abc import Collection
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

HIDDEN = "(not shared)"
_PACKAGES = ("lcl-retina", "torch", "torchvision", "timm", "numpy", "pillow")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}


def provenance(inputs: dict[str, Any], photographs: int) -> dict[str, Any]:
    """How a model was made. It names no photograph and no file."""
    return {"recipe": without_paths(inputs), "photographs": photographs, "versions": versions()}


def without_paths(value: Any, paths: Collection[Path] = ()) -> Any:
    """JSON with `paths` hidden, and any other text that is a file's name or an address."""
    if isinstance(value, dict):
        return {key: without_paths(each, paths) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(each, paths) for each in value]
    if isinstance(value, str | Path) and (Path(value) in paths or _is_place(str(value))):
        return HIDDEN
    return value


def _is_place(text: str) -> bool:
    if os.path.isabs(text) or text.startswith(("~/", "http://", "https://", "file:")):
        return True
    if text.lower().endswith((".pt", ".pth", ".ckpt", ".safetensors", ".py")):
        return True
    # A bare word is a name, such as a plugin's, even if something here is called so too.
    return bool({".", "/", os.sep} & {*text}) and os.path.exists(text)

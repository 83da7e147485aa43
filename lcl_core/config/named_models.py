"""Models that come inside a package, and are known by a name."""

from importlib.resources import files
from pathlib import Path

from lcl_core import registry
from lcl_core.files import StrPath
from lcl_core.models.folder import DESCRIPTION, KINDS, WEIGHTS, ModelFolder, model_at


def locate(model: StrPath) -> Path:
    """A name in the entry-point group `lcl.models` stands for that package's folder.

    A model of the user's own at that path comes first.
    """
    path = Path(model)
    if not any(each.name == str(path) for each in registry.listings("models")):
        return path
    if path.is_file() or any(path.glob(DESCRIPTION)) or any(path.glob(f"*/{DESCRIPTION}")):
        return path
    return Path(str(files(registry.listing("models", str(path)).module)))


def models_named(given: StrPath) -> list[ModelFolder]:
    """All that a path can stand for: by a model's name, folder or weights, or by its run."""
    path = locate(given)
    own = model_at(path.parent if path.name == WEIGHTS else path)
    return [own] if own else [*filter(None, (model_at(path / kind) for kind in KINDS))]

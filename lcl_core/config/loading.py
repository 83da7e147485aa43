"""Finds a config by name or path, and applies `extends` and overrides."""

import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from lcl_core import registry
from lcl_core.config.layers import Layers
from lcl_core.config.merging import Tree
from lcl_core.config.origins import FILE, PRESET, SAVED
from lcl_core.config.schema import Config
from lcl_core.errors import LclError, suggest
from lcl_core.support.yaml_files import BUILT_IN, parse_yaml, read_yaml

#: A run's config.yaml has every key, whether anyone chose it or not. It is known by these.
_SAVED_KEYS = {"seed", "data", "lesions", "preprocessing", "mining", "reuse", "hardware", "note"}


def presets() -> dict[str, Path]:
    """The built-in presets, and the YAML files of packages in the group `lcl.presets`."""
    folders = [BUILT_IN, *(Path(str(files(each.module))) for each in registry.listings("presets"))]
    found: dict[str, Path] = {}
    for path in (path for folder in folders for path in sorted(folder.glob("*.yaml"))):
        if found.setdefault(path.stem, path) != path:
            raise LclError(f"{found[path.stem]} and {path} are both the preset '{path.stem}'.")
    return found


def load_config(name: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Config:
    """`name` is a preset or a YAML file. `overrides` has dotted keys, as `--set` does."""
    layers = load_layers(name, presets()).commanded(overrides or {})
    if layers.tree.pop("sweep", None):
        raise LclError(f"{name}: describes a sweep. Use lcl sweep, or add --set sweep=null.")
    return Config.of(layers.tree, layers.origins, str(name))


def load_layers(
    name: str | os.PathLike[str], known: Mapping[str, Path], chain: tuple[Path, ...] = ()
) -> Layers:
    """`known` has the presets."""
    path = _locate(str(name), known, chain[-1].parent if chain else Path())
    if path.resolve() in chain:
        raise LclError(f"{path}: extends itself, directly or through other configs.")
    tree = read_yaml(path)
    if not isinstance(tree, dict):
        raise LclError(f"{path}: a config is a map of keys, such as 'extends: <a preset>'.")
    parent = tree.pop("extends", None)
    if not isinstance(parent, str | None):
        raise LclError(f"{path}: extends takes one preset or file.")
    base = Layers() if parent is None else load_layers(parent, known, (*chain, path.resolve()))
    if path.resolve() in {each.resolve() for each in known.values()}:
        return base.then(tree, PRESET)
    return base.then(tree, SAVED if parent is None and tree.keys() >= _SAVED_KEYS else FILE)


def _locate(name: str, known: Mapping[str, Path], beside: Path) -> Path:
    if name.lower().endswith((".yaml", ".yml")):
        return beside / name
    if name not in known:
        raise LclError(f"'{name}' is neither a preset nor a YAML file. {suggest(name, known)}")
    return known[name]


def parse_settings(settings: Iterable[str]) -> Tree:
    """From `KEY=VALUE` strings, whose values are YAML."""
    overrides: Tree = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise LclError(f"--set {setting}: expected KEY=VALUE, such as pretrain.lr=0.01.")
        overrides.pop(key.strip(), None)
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides

"""Finds a config by name or path, and applies `extends` and overrides."""

import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from lcl_core import registry
from lcl_core.config.schema import Config
from lcl_core.errors import LclError, suggest
from lcl_core.support.yaml_files import BUILT_IN, parse_yaml, read_yaml

Tree = dict[str, Any]

#: Where a string is short for a map.
_PLUGIN_KEYS = ("detector", "sampler", "loss", "evaluator", "model")
_PATH_KEYS = ("data", "test")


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
    tree = overridden(load_tree(name, presets()), overrides or {})
    if tree.pop("sweep", None):
        raise LclError(f"{name}: describes a sweep. Use lcl sweep, or add --set sweep=null.")
    return Config.parse(tree, str(name))


def load_tree(
    name: str | os.PathLike[str], known: Mapping[str, Path], chain: tuple[Path, ...] = ()
) -> Tree:
    """`known` has the presets."""
    path = _locate(str(name), known, chain[-1].parent if chain else Path())
    if path.resolve() in chain:
        raise LclError(f"{path}: extends itself, directly or through other configs.")
    tree = read_yaml(path)
    if not isinstance(tree, dict):
        raise LclError(f"{path}: a config is a map of keys, such as 'extends: quick'.")
    parent = tree.pop("extends", None)
    if parent is None:
        return tree
    if not isinstance(parent, str):
        raise LclError(f"{path}: extends takes one preset or file.")
    result: Tree = merged(load_tree(parent, known, (*chain, path.resolve())), tree)
    return result


def _locate(name: str, known: Mapping[str, Path], beside: Path) -> Path:
    if name.lower().endswith((".yaml", ".yml")):
        return beside / name
    if name not in known:
        raise LclError(f"'{name}' is neither a preset nor a YAML file. {suggest(name, known)}")
    return known[name]


def merged(base: Any, changes: Any, key: str = "") -> Any:
    """Maps merge, and all else is replaced. Choosing another plugin drops the old one's options."""
    if isinstance(base, dict) and isinstance(changes, str) and base.get("name") == changes:
        return base
    if not isinstance(changes, dict):
        return changes
    if isinstance(base, str) and key in _PLUGIN_KEYS:
        base = {"name": base}
    elif isinstance(base, str) and key in _PATH_KEYS:
        base = {"path": base}
    if isinstance(base, list):
        base = _by_name(base)
    if not isinstance(base, dict) or changes.get("name", base.get("name")) != base.get("name"):
        return changes
    return base | {each: merged(base.get(each), value, each) for each, value in changes.items()}


def _by_name(choices: list[Any]) -> Tree:
    maps = [each if isinstance(each, dict) else {"name": each} for each in choices]
    return {str(m.get("name")): {k: v for k, v in m.items() if k != "name"} for m in maps}


def overridden(tree: Tree, overrides: Mapping[str, Any]) -> Tree:
    for key, value in overrides.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        tree = merged(tree, value)
    return tree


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

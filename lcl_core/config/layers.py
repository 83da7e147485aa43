"""Stacks presets, files and overrides, and keeps track of who set what."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from lcl_core import registry
from lcl_core.config.merging import PLUGIN_KEYS, Tree, merged, nested
from lcl_core.config.origins import COMMAND, PRESET, SAVED, Given, Origins
from lcl_core.errors import LclError
from lcl_core.training.schedule import LENGTHS

_ABSENT = object()


@dataclass(frozen=True)
class Layers:
    tree: Tree = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)

    def then(self, changes: Tree, origin: str) -> "Layers":
        if isinstance(changes.get("data"), str | os.PathLike):
            changes = changes | {"data": {"path": changes["data"]}}
        tree = merged(self.tree, changes)
        given = {k: each for k, each in self.origins.given.items() if _at(tree, k) is not _ABSENT}
        for key, value in _leaves({k: v for k, v in changes.items() if k != "sweep"}):
            for replaced in _rivals(key) if value and origin != SAVED else [key]:
                given.pop(replaced, None)
            if origin != PRESET:
                given[key] = Given(origin, value)
        return Layers(tree, replace(self.origins, given=given))

    def overridden(self, settings: Mapping[str, Any], origin: str) -> "Layers":
        for key, value in settings.items():
            self = self.then(nested(key, value), origin)
        return self

    def commanded(self, settings: Mapping[str, Any]) -> "Layers":
        """With the command line, where a plugin's options may stand before its name."""
        result, dropped = self.overridden(settings, COMMAND), []
        for key, value in (leaf for each in settings.items() for leaf in _leaves(nested(*each))):
            if key.startswith("sweep") or result.origins.given.keys() & _rivals(key):
                continue
            if _is_option(result.tree, key):
                result = result.then(nested(key, value), COMMAND)
            elif _at(result.tree, key) is _ABSENT:
                dropped.append(key)
        return Layers(result.tree, replace(result.origins, dropped=tuple(dropped)))


def _leaves(tree: Tree, section: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values. A plugin's name goes by the key that chooses it."""
    for name, value in tree.items():
        key = f"{section}.{name}" if section else str(name)
        if isinstance(value, dict) and value:
            yield from _leaves(value, key)
        else:
            yield (section if name == "name" and section else key), value


def _at(tree: Any, key: str) -> Any:
    for name in key.split("."):
        tree = tree.get(name, _ABSENT) if isinstance(tree, dict) else _ABSENT
    return tree


def _rivals(key: str) -> list[str]:
    """The keys that say the same thing as this one, itself included."""
    section, _, name = key.rpartition(".")
    return [f"{section}.{each}" for each in LENGTHS] if name in LENGTHS else [key]


def _is_option(tree: Tree, key: str) -> bool:
    """Whether the plugin that `tree` chooses for this key's section has such an option."""
    section, _, option = key.rpartition(".")
    kind, choice = PLUGIN_KEYS.get(section.rpartition(".")[2]), _at(tree, section)
    name = choice.get("name") if isinstance(choice, dict) else choice
    # Validation reports a plugin that does not load.
    with suppress(LclError):
        if kind and isinstance(name, str):
            return option in registry.load(kind, name).Options.model_fields
    return False

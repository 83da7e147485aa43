"""How one config's keys go on top of another's."""

from typing import Any

from lcl_core.training.schedule import LENGTHS

Tree = dict[str, Any]

#: The keys that choose a plugin, with its kind. There a string is short for a map with `name`.
PLUGIN_KEYS = {
    "detector": "detectors",
    "sampler": "samplers",
    "loss": "losses",
    "evaluator": "evaluators",
    "model": "tissue_models",
}
#: There it is short for a map with `path`.
_PATH_KEYS = ("data", "test")
#: Keys of `encoder` that were chosen for its architecture, and go with it.
_FOR_ONE_NETWORK = ("without", "flatten_lighting")


class Listed(Tree):
    """A list of plugins, turned into a map to be edited. It is still the whole list."""


def merged(base: Any, changes: Any, key: str = "") -> Any:
    """Maps merge, and all else is replaced. Choosing another plugin drops the old one's options."""
    if isinstance(base, dict) and isinstance(changes, str) and base.get("name") == changes:
        return base
    if not isinstance(changes, dict):
        return changes
    if isinstance(base, str) and key in PLUGIN_KEYS:
        base = {"name": base}
    elif isinstance(base, str) and key in _PATH_KEYS:
        base = {"path": base}
    if key == "encoder" and isinstance(base, dict) and _other_network(base, changes):
        base = {each: value for each, value in base.items() if each not in _FOR_ONE_NETWORK}
    if isinstance(base, list):
        base = _by_name(base)
    if not isinstance(base, dict) or changes.get("name", base.get("name")) != base.get("name"):
        return changes
    # A length moves to the end, where a schedule sees that it came later.
    kept = {
        each: value for each, value in base.items() if not (each in LENGTHS and each in changes)
    }
    return type(base)(kept | {k: merged(base.get(k), value, k) for k, value in changes.items()})


def _other_network(base: Tree, changes: Tree) -> bool:
    """Whether `changes` names another architecture than the one that `base` names."""
    named = base.get("architecture")
    return named is not None and changes.get("architecture", named) != named


def _by_name(choices: list[Any]) -> Listed:
    maps = [each if isinstance(each, dict) else {"name": each} for each in choices]
    return Listed({str(m.get("name")): {k: v for k, v in m.items() if k != "name"} for m in maps})


def nested(key: str, value: Any) -> Tree:
    """The tree that sets one dotted key."""
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}

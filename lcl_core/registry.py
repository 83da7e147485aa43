"""Finds plugins by their entry points, and imports one only when it is chosen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any, TypeVar

import entrypoints

from lcl_core.errors import LclError, suggest
from lcl_core.files import digest, file_digest
from lcl_core.interfaces.plugin import Plugin
from lcl_core.support.progress import log
from lcl_core.support.source_files import source_files

#: Each kind's interface, in `lcl_core.interfaces.<kind>`. Its entry-point group is `lcl.<kind>`.
KINDS = {
    "detectors": "Detector",
    "samplers": "Sampler",
    "augmentations": "Augmentation",
    "losses": "Objective",
    "evaluators": "Evaluator",
    "datasets": "DatasetReader",
    "tissue_models": "TissueModel",
}

Kind = TypeVar("Kind", bound=Plugin)


@dataclass(frozen=True)
class Listing:
    name: str
    package: str
    version: str
    module: str
    attribute: str


@cache
def listings(kind: str) -> list[Listing]:
    found = {
        Listing(
            point.name, package.name, version(package.name), point.module_name, point.object_name
        )
        for config, package in _installed()
        if f"lcl.{kind}" in config
        for name, target in config[f"lcl.{kind}"].items()
        for point in [entrypoints.EntryPoint.from_string(target, name, package)]
    }
    return sorted(found, key=lambda listing: (listing.name, listing.package))


@cache
def _installed() -> list[Any]:
    return list(entrypoints.iter_files_distros())


def listing(kind: str, name: str) -> Listing:
    claims = [each for each in listings(kind) if each.name == name]
    if not claims:
        advice = suggest(name, {each.name for each in listings(kind)})
        raise LclError(f"There is no plugin '{name}' among the {kind}. {advice}")
    if len(claims) > 1:
        packages = " and ".join(each.package for each in claims)
        raise LclError(f"{packages} both claim '{name}' among the {kind}. Uninstall one.")
    return claims[0]


def load(kind: str, name: str) -> type[Any]:
    found = listing(kind, name)
    where = f"The plugin '{name}' of {found.package}"
    try:
        plugin = getattr(import_module(found.module), found.attribute)
    except Exception as error:  # Third-party code may fail to import in any way.
        raise LclError(f"{where} failed to load: {type(error).__name__}: {error}") from error
    interface = getattr(import_module(f"lcl_core.interfaces.{kind}"), KINDS[kind])
    if not (isinstance(plugin, type) and issubclass(plugin, interface)):
        raise LclError(f"{where} is not a subclass of {interface.__module__}.{KINDS[kind]}.")
    if missing := sorted(getattr(plugin, "__abstractmethods__", ())):
        raise LclError(f"{where} does not implement {', '.join(missing)}.")
    return plugin


def create(interface: type[Kind], name: str, options: dict[str, Any] | None = None) -> Kind:
    plugin: Kind = load(interface.kind, name)(**(options or {}))
    return plugin


def working(kind: str) -> Iterator[tuple[str, type[Any]]]:
    """Every plugin of a kind that loads, for asking which of them knows a file."""
    for name in dict.fromkeys(each.name for each in listings(kind)):
        try:
            yield name, load(kind, name)
        except LclError as error:
            log.warning("%s", error)


def revision(kind: str, name: str) -> str:
    """Changes with the plugin's version, or with any source file that it draws on."""
    files = source_files(load(kind, name))
    return f"{listing(kind, name).version}+{digest([file_digest(file) for file in files])[:8]}"

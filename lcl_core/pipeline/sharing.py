"""Keeps this machine's paths and its files' names out of what is made for sharing."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lcl_core.data.records import Problem
from lcl_core.interfaces.plugin import Plugin
from lcl_core.models.provenance import without_paths
from lcl_core.options import Options
from lcl_core.pipeline.keys import paths_in
from lcl_core.support.progress import log

Kind = TypeVar("Kind", bound=Plugin)


def shareable(settings: Options) -> dict[str, Any]:
    hidden: dict[str, Any] = without_paths(settings.dump(), paths_in(settings))
    return hidden


def shareable_options(plugin: Kind, load: Callable[[Kind], object]) -> dict[str, Any]:
    """Its options without paths, unless it cannot then `load` the model that it made."""
    given, hidden = plugin.options.dump(), shareable(plugin.options)
    if hidden != given:
        try:
            load(type(plugin)(**hidden))
        except Exception:  # Third-party code may miss its file in any way.
            log.warning(
                "%s needs the files that its options name, so model.json holds their paths.",
                type(plugin).__name__,
            )
            return given
    return hidden


def tally(problems: Iterable[Problem]) -> list[str]:
    """How many files have each kind of problem. Messages may hold names, and so stay out."""
    counts: Counter[str] = Counter()
    for problem in problems:
        counts[problem.kind] += len(problem.files) or 1
    return [f"{kind.replace('_', ' ').capitalize()}: {n:,}" for kind, n in counts.items()]

"""What every plugin must do. In pytest: `check_plugin("losses", "my-loss")`."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from lcl_core import registry
from lcl_core.authoring.detector_rules import check_detector
from lcl_core.authoring.evaluator_rules import check_evaluator
from lcl_core.authoring.objective_rules import check_objective
from lcl_core.authoring.reader_rules import check_reader
from lcl_core.authoring.rules import require
from lcl_core.authoring.tissue_rules import check_tissue_model
from lcl_core.authoring.view_rules import check_augmentation, check_sampler
from lcl_core.errors import LclError, suggest
from lcl_core.training.host import own_randomness
from lcl_core.training.runtime import Job, Runtime
from lcl_core.training.schedule import Schedule

_CONTRACTS: dict[str, Callable[[Any, Job], None]] = {
    "detectors": check_detector,
    "samplers": check_sampler,
    "augmentations": check_augmentation,
    "losses": check_objective,
    "evaluators": check_evaluator,
    "datasets": check_reader,
    "tissue_models": check_tissue_model,
}


def check_plugin(kind: str, name: str, **options: Any) -> None:
    """Raises `AssertionError` with the broken rule. `options` add to its `trial_options`."""
    plugin = registry.load(kind, name)
    brief = {"steps": 2, "batch_size": 2} if issubclass(plugin.Options, Schedule) else {}
    instance = plugin(**brief | dict(plugin.trial_options) | options)
    stored = json.loads(json.dumps(instance.options.dump()))
    require(plugin(**stored).options == instance.options, "Its options must survive JSON.")
    with tempfile.TemporaryDirectory() as folder, own_randomness():
        torch.manual_seed(0)
        _CONTRACTS[kind](instance, Job(Runtime.on("cpu", "fp32"), Path(folder), seed=0))


def check_installed(names: Sequence[str]) -> Iterator[tuple[str, str, str | None]]:
    """The kind, name and failure of each of the named plugins, or of all."""
    known = dict.fromkeys((k, each.name) for k in registry.KINDS for each in registry.listings(k))
    for name in set(names) - {name for _, name in known}:
        raise LclError(f"There is no plugin '{name}'. {suggest(name, {n for _, n in known})}")
    for kind, name in known:
        if name in names or not names:
            try:
                check_plugin(kind, name)
            except Exception as error:  # A plugin may fail in any way, and the others still run.
                yield kind, name, f"{type(error).__name__}: {error}"
            else:
                yield kind, name, None

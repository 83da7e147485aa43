"""What a user sets takes effect, or is refused before any work."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lcl_core.config.choices import Choice
from lcl_core.config.origins import SAVED, Traced, within
from lcl_core.config.schema import Config
from lcl_core.errors import LclError
from lcl_core.options import Options
from lcl_core.support.progress import log

_OPTIONS = {
    "lesions.path": "--lesions (lesions.path)",
    "reuse.detector": "--detector (reuse.detector)",
    "reuse.encoder": "--encoder (reuse.encoder)",
}
_ABOUT_MARKS = [
    f"lesions.{key}" for key in ("images", "reader", "cohort", "score_on", "test_fraction")
]
_NOT_ADAPTED = [
    *("evaluator", "encoder", "pretrain", "detector", "lesions", "mining", "data.pretrain"),
    *("reuse.detector", "reuse.encoder", "grader.pooling", "grader.mirror"),
]


@dataclass(frozen=True)
class _Idle:
    """A key or a section that has no effect."""

    key: str
    reason: str
    #: Whether it is one key, and has left its default.
    changed: bool = False
    #: Whether it is named, and not refused.
    allowed: bool = False


def refuse_ignored(configs: Sequence[Config], until: str = "report") -> None:
    """`configs` is one run, or a sweep's runs: a key that any of them uses is no mistake."""
    _refuse([(config, [*_idle_stages(config, until)]) for config in configs])


def refuse_keys(config: Traced, idle: Mapping[str, str]) -> None:
    """For any config. `idle` has the keys that its data leaves without effect, each with why."""
    _refuse([(config, [_Idle(*each) for each in idle.items()])])


def _refuse(runs: Sequence[tuple[Traced, list[_Idle]]]) -> None:
    used: set[str] = set()
    refused = dict.fromkeys(runs[0][0].origins.dropped, "a later setting replaces that section")
    warned: dict[str, str] = {}
    for config, own in runs:
        rules = [*own, *_idle_keys(config)]
        for key, given in config.origins.given.items():
            rule = next((each for each in rules if within(key, each.key)), None)
            if rule is None:
                used.add(key)
            elif given.origin == SAVED:
                # It must run again, though it cannot say which of its keys anyone chose.
                warned |= {key: rule.reason} if rule.changed else {}
            elif not _switches_off(given.value):
                (warned if rule.allowed else refused).setdefault(key, rule.reason)
    if lines := _lines(refused, used):
        raise LclError("\n".join([*lines, "Leave out what has no effect."]))
    for line in _lines(warned, used):
        log.warning("%s", line)


def _switches_off(value: object) -> bool:
    return value is None or value is False or value in ([], {})


def _lines(reasons: dict[str, str], used: set[str]) -> list[str]:
    keys = defaultdict(list)
    for key, reason in reasons.items():
        if key not in used:
            keys[reason].append(_OPTIONS.get(key, key))
    return [f"{', '.join(names)}: no effect, because {why}." for why, names in keys.items()]


def _all(keys: Iterable[str], reason: str) -> Iterator[_Idle]:
    return (_Idle(key, reason) for key in keys)


def _idle_stages(config: Config, until: str) -> Iterator[_Idle]:
    if config.adapts:
        yield from _all(_NOT_ADAPTED, "a given grader is adapted (--grader), and keeps its parts")
        reason = "adapting cross-validates, and sets the cuts in its own way"
        yield from _all(("data.validation_fraction", "grader.cuts"), reason)
    if not config.embeds:
        reason = "this config's evaluator uses no encoder"
        yield from _all(("encoder", "reuse.encoder", "grader.pooling", "grader.mirror"), reason)
    elif config.reuse.encoder:
        reason = "--encoder takes the place of pretraining"
    elif config.pretrain is None:
        reason = "this config does not pretrain"
    else:
        reason = "this config's sampler and loss use no lesions"
    if not config.pretrains:
        yield from _all(("pretrain", "data.pretrain"), reason)
    if config.reuse.encoder and config.reuse.encoder.is_dir():
        yield _Idle("encoder", "the folder of --encoder says what its encoder is")
    if config.data.scale.referable_from is None:
        yield _Idle("grader.target_sensitivity", "the scale has no referable grades")
    if config.finds_lesions or until in ("detector", "mine"):
        yield from _idle_in_detection(config, until)
        return
    marks = config.lesions.path
    if config.pretrains and config.was_set("pretrain.sampler") and marks and marks.exists():
        # A new plugin's README says to add its sampler to a command that has marks.
        yield _Idle("lesions.path", reason, allowed=True)
    yield from _all(("detector", "lesions", "mining", "reuse.detector"), reason)


def _idle_in_detection(config: Config, until: str) -> Iterator[_Idle]:
    training = ("detector", "lesions.healthy", "lesions.self_training")
    if config.reuse.detector:
        keys = (*training, "lesions.default_detector")
        yield from _all(keys, "--detector takes the place of training one")
    if config.lesions.path:
        yield _Idle("lesions.default_detector", "a detector is trained on the marks (--lesions)")
        options = config.detector.create().options_for if config.detector else {}
        for known, switch in (("healthy", "healthy"), ("diseased", "self_training")):
            if not getattr(config.lesions, switch):
                own = (f"detector.{name}" for name in options.get(known, ()))
                yield from _all(own, f"lesions.{switch} is false")
    else:
        yield from _all((*training, *_ABOUT_MARKS), "no lesion marks are given (--lesions)")
    if config.measures_lesions and not (config.mines or until == "mine"):
        unmarked = () if config.lesions.path else ("lesions.ignore",)
        mining = ("mining.max_side", "mining.border", *unmarked)
        yield from _all(mining, "nothing is mined, and the grader measures all that is found")


def _idle_keys(options: Options, section: str = "") -> Iterator[_Idle]:
    if isinstance(options, Choice):
        options = options.create().options
    fields = type(options).model_fields
    for name, reason in options.without_effect().items():
        changed = getattr(options, name) != fields[name].get_default(call_default_factory=True)
        yield _Idle(section + name, reason, changed=changed)
    for name, value in options:
        if isinstance(value, Options):
            yield from _idle_keys(value, f"{section}{name}.")
        for each in value if isinstance(value, list) else ():
            if isinstance(each, Choice):
                yield from _idle_keys(each, f"{section}{name}.{each.name}.")

"""What a user sets takes effect, or is refused before any work."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lcl_core.config.choices import Choice
from lcl_core.config.origins import AXIS, COMMAND, SAVED, Given, within
from lcl_core.config.schema import Config
from lcl_core.errors import LclError
from lcl_core.options import Options
from lcl_core.support.progress import log

#: Whoever names one of these on the command line expects it to be read.
_INPUTS = ("lesions.path", "reuse.detector", "reuse.encoder", "data.pretrain")
_OPTIONS = {
    "lesions.path": "--lesions (lesions.path)",
    "reuse.detector": "--detector (reuse.detector)",
}
_ABOUT_MARKS = [
    f"lesions.{key}" for key in ("images", "reader", "cohort", "score_on", "test_fraction")
]
_WITHOUT_MARKS = "no lesion marks are given (--lesions)"


@dataclass(frozen=True)
class _Idle:
    """A key or a section that has no effect."""

    key: str
    reason: str
    #: The key that switches a whole stage off.
    switch: str | None = None
    #: Whether it is one key, and has left its default.
    changed: bool = False


def refuse_ignored(configs: Sequence[Config], until: str = "report") -> None:
    """`configs` is one run, or a sweep's runs: a key that any of them uses is no mistake."""
    used: set[str] = set()
    refused: dict[str, str] = {}
    warned = dict.fromkeys(configs[0].origins.dropped, "a later setting replaces that section")
    for config in configs:
        rules = [*_idle_stages(config, until), *_idle_keys(config)]
        for key, given in config.origins.given.items():
            rule = next((each for each in rules if within(key, each.key)), None)
            if rule is None:
                used.add(key)
            elif given.origin == SAVED:
                # It must run again, though it cannot say which of its keys anyone chose.
                warned |= {key: rule.reason} if rule.changed else {}
            elif given.value:
                verdicts = warned if _on_purpose(config, rule, key, given) else refused
                verdicts.setdefault(key, rule.reason)
    if lines := _lines(refused, used):
        raise LclError("\n".join(lines))
    for line in _lines(warned, used):
        log.warning("%s", line)


def _on_purpose(config: Config, rule: _Idle, key: str, given: Given) -> bool:
    """One set of settings may serve several runs, in some of which its user skips a stage."""
    if given.origin.startswith(AXIS) or not (rule.switch and config.was_set(rule.switch)):
        return False
    if given.origin == COMMAND and key in _INPUTS:
        # Trying another sampler must not take another command.
        return rule.switch == "pretrain.sampler" and Path(given.value).exists()
    return True


def _lines(reasons: dict[str, str], used: set[str]) -> list[str]:
    keys = defaultdict(list)
    for key, reason in reasons.items():
        if key not in used:
            keys[reason].append(_OPTIONS.get(key, key))
    return [f"{', '.join(names)}: no effect, because {why}." for why, names in keys.items()]


def _idle_stages(config: Config, until: str) -> Iterator[_Idle]:
    if not config.embeds:
        switch, reason = "evaluator", "this config's evaluator uses no encoder"
        keys = ("encoder", "reuse.encoder", "grader.pooling", "grader.mirror")
        yield from (_Idle(key, reason, switch) for key in keys)
    elif config.reuse.encoder:
        switch, reason = "reuse.encoder", "--encoder takes the place of pretraining"
    elif config.pretrain is None:
        switch, reason = "pretrain", "this config does not pretrain"
    else:
        switch, reason = "pretrain.sampler", "this config's sampler and loss use no lesions"
    if not config.pretrains:
        yield from (_Idle(key, reason, switch) for key in ("pretrain", "data.pretrain"))
    if config.reuse.encoder and config.reuse.encoder.is_dir():
        yield _Idle("encoder", "the folder of --encoder says what its encoder is", switch)
    training = ("detector", "lesions.healthy", "lesions.self_training")
    if not (config.finds_lesions or until in ("detector", "mine")):
        sections = ("detector", "lesions", "mining", "reuse.detector")
        yield from (_Idle(key, reason, switch) for key in sections)
    elif config.reuse.detector:
        reason, switch = "--detector takes the place of training one", "reuse.detector"
        yield from (_Idle(key, reason, switch) for key in training)
        if not config.lesions.path:
            yield from (_Idle(key, _WITHOUT_MARKS, switch) for key in _ABOUT_MARKS)
    elif not config.lesions.path:
        yield from (_Idle(key, _WITHOUT_MARKS) for key in (*training, *_ABOUT_MARKS))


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

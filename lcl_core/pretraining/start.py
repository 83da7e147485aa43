"""The encoders that a config starts from."""

from lcl_core.config.origins import SAVED
from lcl_core.config.schema import Config
from lcl_core.models.start import EncoderStart
from lcl_core.models.weight_files import completed


def starts(config: Config) -> tuple[EncoderStart, EncoderStart | None]:
    """The config's own start, and that of `--encoder` if it names weights and not a folder."""
    own, reused = _completed(config, config.encoder, "encoder.weights"), config.reuse.encoder
    if reused is None or reused.is_dir():
        return own, None
    # A file's weights are used as they are, whatever the config does to its own start.
    whole = {"weights": reused, "without": [], "flatten_lighting": False}
    weights = config.encoder.model_copy(update=whole)
    return own, _completed(config, weights, "reuse.encoder")


def _completed(config: Config, start: EncoderStart, named_by: str) -> EncoderStart:
    chosen = [key for key in ("mean", "std") if f"encoder.{key}" in config.origins.given]
    chosen += ["architecture"] if config.was_set("encoder.architecture") else []
    given = config.origins.given.get(named_by)
    return completed(start, chosen, saved=bool(given and given.value and given.origin == SAVED))

"""Fetches the weights that an `hf-hub:` name stands for."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from lcl_core.errors import LclError
from lcl_core.models.start import HUB

#: What timm and Transformers keep beside their weights.
TIMM_CONFIG, PROCESSOR_CONFIG = "config.json", "preprocessor_config.json"


@cache
def fetch(name: str) -> Path:
    """The weight file of `hf-hub:OWNER/NAME[@REVISION][/FILE]`, with its configs beside it."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    owner, _, rest = name.removeprefix(HUB).partition("/")
    repository, _, file = rest.partition("/")
    repository, _, revision = repository.partition("@")

    def download(filename: str) -> Path | None:
        with suppress(EntryNotFoundError):
            place = hf_hub_download(f"{owner}/{repository}", filename, revision=revision or None)
            return Path(place)
        return None

    files = [file] if file else ["model.safetensors", "pytorch_model.bin", f"{repository}.pth"]
    try:
        weights = next(filter(None, map(download, files)), None)
        for each in (TIMM_CONFIG, PROCESSOR_CONFIG) if weights else ():
            download(each)
    except Exception as error:  # The hub's client fails with errors of many types.
        raise LclError(
            f"{name} could not be fetched from huggingface.co ({type(error).__name__}). Check the "
            "name (hf-hub:OWNER/NAME), log in if it is gated, or give a downloaded file."
        ) from error
    if weights is None:
        raise LclError(
            f"{name}: found none of {', '.join(files)} on huggingface.co or in its cache. "
            "Connect once, or name the weight file: hf-hub:OWNER/NAME/FILE."
        )
    return weights

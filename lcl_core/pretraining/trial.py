"""Tries a run's encoders on blank pictures, so that one that cannot work costs no work."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch

from lcl_core.config.schema import Config
from lcl_core.errors import LclError
from lcl_core.interfaces.samplers import Pool
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.models.folder import open_model
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.pretraining.start import starts
from lcl_core.pretraining.task import Pretraining
from lcl_core.training.host import own_randomness
from lcl_core.training.runtime import Runtime

#: What has passed in this process, since a sweep's runs are mostly alike.
_passed: set[object] = set()


def try_encoders(config: Config) -> None:
    """Raises `LclError` unless each takes the run's pictures, and its views if it is pretrained."""
    if not config.embeds:
        return
    own, reused = starts(config)
    networks = [_network(each.dump()) for each in (own, reused) if each]
    if config.reuse.encoder and not reused:
        networks = [_network(open_model(config.reuse.encoder, "encoder", "grader")["encoder"])]
    with own_randomness():
        for network in networks:
            _try_embedding(network, config.preprocessing.size)
        if config.pretrains:
            _try_pretraining(networks[0], config)


class _Network(NamedTuple):
    architecture: str
    without: tuple[str, ...]

    def encoder(self) -> Encoder:
        return Encoder(self.architecture, without=self.without)


def _network(spec: Mapping[str, Any]) -> _Network:
    return _Network(spec["architecture"], tuple(spec.get("without", ())))


@lru_cache
def _try_embedding(network: _Network, size: int) -> None:
    encoder, runtime = network.encoder(), Runtime.on("cpu", "fp32")
    with _explained(encoder, "preprocessing.size", size), torch.inference_mode():
        frozen = FrozenEmbedder(Embedder(encoder), runtime, in_place=True)
        maps = frozen.network.encoder(runtime.images(np.zeros((1, size, size, 3), np.uint8)))
    if maps.ndim != 4 or maps.shape[1] != encoder.width:
        raise LclError(
            f"encoder.architecture: {network.architecture} gives no map of features "
            f"(its output is {list(maps.shape[1:])}). Choose another."
        )


def _try_pretraining(network: _Network, config: Config) -> None:
    settings, size = config.pretrain, config.preprocessing.size
    assert settings is not None
    key = network, settings.model_dump_json(include={"view_size", "frozen", "loss", "head"})
    if key in _passed:
        return
    encoder, runtime = network.encoder(), Runtime.on("cpu", "fp32")
    with _explained(encoder, "pretrain.view_size", settings.view_size):
        views = torch.zeros(2, 3, settings.view_size, settings.view_size)
        runtime.run(runtime.place(encoder), views).sum().backward()
    box, first = np.array([[0.4, 0.4, 0.6, 0.6]], np.float32) * size, np.zeros(1, np.int64)
    retina = np.array([[0, 0, size, size]], np.float32)
    pool = Pool(size, retina, box, first, first, np.ones(1, np.float32))
    Pretraining(encoder, [], pool, settings, runtime)
    _passed.add(key)


@contextmanager
def _explained(encoder: Encoder, key: str, size: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Networks refuse an input with errors of many types.
        usual = encoder.network.pretrained_cfg["input_size"][-1]
        fix = "Choose another architecture"
        if usual != size:
            fix = f"It was made for {usual} px: --set {key}={usual}, or choose another"
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise LclError(
            f"encoder.architecture: {encoder.spec['architecture']} fails on pictures of {size} px "
            f"({cause:.150}). {fix}."
        ) from error

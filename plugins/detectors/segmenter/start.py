"""Gives a new segmenter the weights of a trained one."""

from pathlib import Path

from lcl_core.errors import LclError
from lcl_core.toolkit.basics import plain
from lcl_core.toolkit.networks import load_strictly, read_detector

from .network import Network

_LAST_LAYER = ("head.1.weight", "head.1.bias")


def go_on_from(start: Path, network: Network, classes: list[str]) -> None:
    """Classes are matched by name. One that the old segmenter lacks starts afresh."""
    earlier = read_detector(start)
    if earlier.plugin != "segmenter":
        raise LclError(f"detector.start: {start} holds no segmenter.")
    old, new = earlier.state.weights, network.state_dict()
    weights = dict(old)
    for name in _LAST_LAYER:
        rows = dict(zip(map(plain, earlier.state.classes), old[name], strict=True))
        weights[name] = new[name].clone()
        for label, lesion in enumerate(classes):
            weights[name][label] = rows.get(plain(lesion), new[name][label])
    load_strictly(network, weights, str(start))

"""Work on many photographs, shared out between processes and resumable."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from lcl_core.data.items import PreparedPhoto
from lcl_core.files import replacing
from lcl_core.support.progress import progress
from lcl_core.training.runtime import Runtime

Arrays = dict[str, NDArray[Any]]

_SHARD_SIZE = 64


def write_shards(
    folder: Path,
    items: Sequence[PreparedPhoto],
    work: Callable[[Sequence[PreparedPhoto]], Arrays],
    runtime: Runtime,
    title: str,
) -> None:
    """Each photograph is in exactly one shard, and each shard belongs to exactly one process."""
    starts = range(0, len(items), _SHARD_SIZE)[runtime.rank :: runtime.world]
    waiting = [start for start in starts if not _is_whole(_path(folder, start))]
    with progress(title, len(items), waiting[0] if waiting else 0) as report:
        for start in waiting:
            arrays = work(items[start : start + _SHARD_SIZE])
            with replacing(_path(folder, start)) as scratch:
                scratch.write_bytes(save(arrays))
            report(min(start + _SHARD_SIZE, len(items)), "")


def read_shards(folder: Path, count: int) -> Iterator[Arrays]:
    return (load_file(_path(folder, start)) for start in range(0, count, _SHARD_SIZE))


def read_rows(
    folder: Path,
    items: Sequence[PreparedPhoto],
    wanted: Sequence[PreparedPhoto],
    names: Sequence[str],
) -> NDArray[np.float32]:
    """The named arrays side by side. Only the wanted rows are ever in memory together."""
    rows = {item.facts.digest: row for row, item in enumerate(items)}
    shards, places = np.divmod([rows[item.facts.digest] for item in wanted], _SHARD_SIZE)
    result = np.zeros((len(wanted), 0), np.float32)
    for number in np.unique(shards).tolist():
        shard = load_file(_path(folder, number * _SHARD_SIZE))
        block, own = np.hstack([shard[name] for name in names]), shards == number
        if not result.size:
            result = np.empty((len(wanted), block.shape[1]), np.float32)
        result[own] = block[places[own]]
    return result


def _is_whole(path: Path) -> bool:
    try:
        with safe_open(path, "numpy"):
            return True
    except (OSError, SafetensorError):
        return False


def _path(folder: Path, start: int) -> Path:
    return folder / f"from-{start:08}.safetensors"

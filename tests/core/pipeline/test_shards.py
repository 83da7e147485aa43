from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lcl_core.pipeline.shards import read_shards, write_shards


@given(st.integers(1, 400), st.integers(1, 5))
def test_processes_and_restarts_do_each_photograph_once(tmp_path_factory, count, world):
    folder, done = tmp_path_factory.mktemp("shards"), []

    def work(shard):
        done.extend(shard)
        return {"values": np.array(shard)}

    for rank in [*range(world), 0]:
        write_shards(folder, range(count), work, SimpleNamespace(rank=rank, world=world), "")
    assert sorted(done) == list(range(count))
    assert np.concatenate([s["values"] for s in read_shards(folder, count)]).tolist() == sorted(
        done
    )

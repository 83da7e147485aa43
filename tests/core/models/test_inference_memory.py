import gc
import weakref

from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.training.runtime import Runtime


def test_frozen_copies_do_not_pile_up_between_collections():
    embedder, runtime = Embedder(Encoder("resnet10t")), Runtime.on("cpu", "fp32")
    gc.disable()
    try:
        weights = [
            weakref.ref(next(FrozenEmbedder(embedder, runtime).network.parameters()))
            for _ in range(3)
        ]
        assert [each() for each in weights[:-1]] == [None, None]
    finally:
        gc.enable()

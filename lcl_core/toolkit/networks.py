"""Helpers that build, load and run networks."""

from lcl_core.data.seen import Seen
from lcl_core.inference.detector import read_detector
from lcl_core.models.encoder import Embedder, Encoder
from lcl_core.models.folder import open_model, under
from lcl_core.models.foreign import load_strictly, read_checkpoint
from lcl_core.models.frozen import FrozenEmbedder, fold_batch_norm
from lcl_core.models.heads import apply_head
from lcl_core.models.networks import create_network

__all__ = [
    "Embedder",
    "Encoder",
    "FrozenEmbedder",
    "Seen",
    "apply_head",
    "create_network",
    "fold_batch_norm",
    "load_strictly",
    "open_model",
    "read_checkpoint",
    "read_detector",
    "under",
]

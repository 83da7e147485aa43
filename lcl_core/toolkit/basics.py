"""Helpers for plugins of every kind. None imports torch."""

from lcl_core.data.scale import plain
from lcl_core.data.splits import deal_folds
from lcl_core.imaging.fingerprint import MOST_DIFFERENT, distances, pack
from lcl_core.metrics.grading import quadratic_kappa
from lcl_core.support.parallel import ahead, batched
from lcl_core.support.progress import log
from lcl_core.support.seeds import derive, generator
from lcl_core.support.yaml_files import read_yaml

__all__ = [
    "MOST_DIFFERENT",
    "ahead",
    "batched",
    "deal_folds",
    "derive",
    "distances",
    "generator",
    "log",
    "pack",
    "plain",
    "quadratic_kappa",
    "read_yaml",
]

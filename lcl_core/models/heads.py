"""Applies a head to stored features."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn


@torch.inference_mode()
def apply_head(head: nn.Module, features: NDArray[np.float32]) -> NDArray[np.float32]:
    blocks = np.split(features, range(1024, len(features), 1024))
    return np.concatenate([head(torch.tensor(block)).numpy() for block in blocks])

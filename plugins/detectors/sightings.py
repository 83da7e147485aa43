"""Where a detector in training sees lesions in eyes that nobody marked."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

PEAKS = 8
_PHOTOS_REMEMBERED = 128


class Sightings(nn.Module):
    """The surest findings in the photographs scanned last. Buffers, so a checkpoint holds them."""

    places: Tensor
    scanned: Tensor
    countdown: Tensor

    def __init__(self, rows: Sequence[int], seed: int, first_step: int) -> None:
        super().__init__()
        self.rows = np.random.default_rng(seed).permutation(rows)
        #: For each finding: the photograph, x, y and the logit.
        self.register_buffer("places", torch.zeros(min(len(rows), _PHOTOS_REMEMBERED), PEAKS, 4))
        self.register_buffer("scanned", torch.zeros((), dtype=torch.int64))
        self.register_buffer("countdown", torch.tensor(first_step))

    def due(self, every: int) -> bool:
        """Called once a step. Scans come quickly at first, or a few would be learnt by heart."""
        if self.countdown > 0 or not len(self.rows):
            self.countdown -= 1
            return False
        self.countdown.fill_(0 if self.scanned < len(self.places) // 4 else every - 1)
        return True

    @property
    def next_row(self) -> int:
        return int(self.rows[int(self.scanned) % len(self.rows)])

    def add(self, points: NDArray[np.floating], logits: NDArray[np.floating]) -> None:
        """What was found in `next_row`: (n, 2) and (n,)."""
        best = np.argsort(-logits, kind="stable")[:PEAKS]
        found = np.tile(np.array([self.next_row, 0, 0, -1e4], np.float32), (PEAKS, 1))
        found[: len(best), 1:] = np.column_stack([points[best], logits[best]])
        self.places[int(self.scanned) % len(self.places)] = torch.from_numpy(found)
        self.scanned += 1

    def above(self, logit: float) -> NDArray[np.float32]:
        places = self.places[: int(self.scanned)].flatten(0, 1).cpu().numpy()
        return places[places[:, 3] > logit]


def worst_first(
    mistakes: NDArray[np.float32], rng: np.random.Generator
) -> tuple[int, NDArray[np.float32]]:
    """The photograph and the point of one of `above`'s rows. Surer ones are drawn more often."""
    odds = 1 / (1 + np.exp(-mistakes[:, 3].astype(float) / 2))
    row = rng.choice(mistakes, p=odds / odds.sum())
    return int(row[0]), row[1:3]

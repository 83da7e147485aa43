"""The segmenter's losses. Logits and targets are (tiles, classes, height, width)."""

from torch import Tensor
from torch.nn import functional

#: Peaks are taken in squares of this many cells, and a false one lies this far from any lesion.
_SQUARE, _MARGIN = 8, 3
_ABSENT = -30.0


def dice_and_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Dice for each class over the whole batch, so a tile with no lesion counts too."""
    probabilities, over = logits.sigmoid(), (0, 2, 3)
    shared = (probabilities * targets).sum(over)
    dice = 1 - (2 * shared + 1) / (probabilities.sum(over) + targets.sum(over) + 1)
    return dice.mean() + 10 * functional.binary_cross_entropy_with_logits(logits, targets)


def peak_entropy(logits: Tensor, targets: Tensor, false_weights: Tensor) -> Tensor:
    """Cross-entropy of each square's peak. `false_weights` has one number for each tile.

    A false speck costs next to nothing in pixels, but to a grader it is one more lesion.
    """
    inside = targets > 0.5
    near = functional.max_pool2d(targets.amax(1, keepdim=True), 2 * _MARGIN + 1, 1, _MARGIN) > 0.1
    true = functional.max_pool2d(logits.where(inside, _ABSENT), _SQUARE)
    false = functional.max_pool2d(logits.where(~near, _ABSENT), _SQUARE)
    present = true > _ABSENT
    # A tile full of exudates counts for more than one with a single lesion, but not in proportion.
    missed = (functional.softplus(-true) * present).sum((2, 3)) / (
        present.sum((2, 3)) + 1e-6
    ).sqrt()
    invented = functional.softplus(false).sum((2, 3)) * false_weights[:, None]
    return (missed + invented).mean()

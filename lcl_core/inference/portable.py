"""A whole grader as one torch module, for `lcl export`."""

import torch
from torch import Tensor, nn

from lcl_core import registry
from lcl_core.data.findings import AREA_UNIT, LOGITS, grid_starts, passes
from lcl_core.errors import LclError
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.interfaces.detectors import Detector, NetworkDetector


class PortableGrader(nn.Module):
    """From prepared images to their scores and, if it has a detector, their maps."""

    def __init__(self, model: GraderModel) -> None:
        super().__init__()
        self.embedder, self.head = model.embedder, model.head()
        self.detector: nn.Module | None = None
        self.preprocessing, self._correction = model.preprocessing, model.decision.correction
        if stored := model.detector:
            plugin = registry.create(Detector, stored.plugin, stored.options)
            if not isinstance(plugin, NetworkDetector):
                raise LclError(f"A grader on the detector '{stored.plugin}' has no ONNX form.")
            if self.embedder and plugin.preprocessing != self.preprocessing:
                raise LclError(
                    "This grader's encoder and detector prepare a photograph differently, so it "
                    "has no ONNX form. Train it with one size for both."
                )
            self.preprocessing = plugin.preprocessing
            self.detector = nn.Sequential(plugin.portable_input(), plugin.network(stored.state))

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = [self.detector(images).sigmoid()] if self.detector else []
        columns = [self.embedder(images)] if self.embedder else []
        features = torch.cat([*columns, *map(_measures, maps)], dim=1)
        scores = self.head(features)
        if own := self._correction:
            amounts = features[:, -len(own.weights) :].log1p()
            scores = own.gain * scores + (amounts * torch.tensor(own.weights)).sum(1) + own.bias
        return scores, *maps


def _measures(maps: Tensor) -> Tensor:
    """As `findings.measures`."""
    starts = torch.tensor(grid_starts(cells := maps.shape[2]))
    ends = torch.cat([starts[1:], torch.tensor([cells])])
    # Each square's rows. A square that has fewer than the others repeats its last.
    steps = torch.arange(-(-cells // len(starts)))
    rows = torch.minimum(starts[:, None] + steps, torch.maximum(starts, ends - 1)[:, None])
    peaks = maps[:, :, rows].amax(3)[..., rows].amax(4)
    counts = [passes(peaks, logit).sum((2, 3)) for logit in LOGITS]
    return torch.stack([*counts, passes(maps, 0).mean((2, 3)) / AREA_UNIT], dim=2).flatten(1)

"""Linear evaluation: ridge regression on frozen features."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from lcl_core import options
from lcl_core.interfaces.evaluators import Adopted, Evaluator, Fit, Labelled
from lcl_core.toolkit.basics import log
from lcl_core.toolkit.networks import Embedder, Encoder, read_checkpoint, under
from lcl_core.toolkit.settings import load_config
from lcl_core.training.runtime import Job

from .ridge import fit_ridge, spreads
from .shared import LinearHead, Selection


class Linear(Evaluator):
    """One output on standardised frozen features, fitted by least squares with a penalty."""

    class Options(options.Options):
        penalties: list[PositiveFloat] = Field([10 ** (n / 2) for n in range(11)], min_length=1)
        #: How the penalty is chosen. Cross-validation learns from validation labels too.
        select: Selection = "cross-validation"

    options: Options

    def fit(self, data: Labelled, job: Job) -> Fit:
        return fit_ridge(data, self.options.penalties, self.options.select, spreads)

    def head(self, weights: Mapping[str, Tensor]) -> nn.Module:
        return LinearHead(weights)

    @classmethod
    def adopt(cls, checkpoint: Path) -> Adopted | None:
        """A grader of Huang et al.: a ResNet-50 with one output, used as `released` says."""
        weights = read_checkpoint(checkpoint)[0]
        head = under("fc.", weights)
        if "weight" not in head or len(head["weight"]) != 1:
            return None
        log.info("Reading %s as a grader of Huang et al., with their preprocessing.", checkpoint)
        config = load_config("released")
        encoder = Encoder(config.encoder.architecture, config.encoder.mean, config.encoder.std)
        encoder.load_without_head(weights, checkpoint)
        return Adopted(Embedder(encoder), head, config.preprocessing, config.data.scale)

"""The stage that makes one model folder of a head and the networks under it."""

from dataclasses import dataclass
from pathlib import Path

from lcl_core.imaging.picture import Preprocessing
from lcl_core.inference.detector import StoredDetector
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.pipeline.adapting import Adapting
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.artifact import Artifact
from lcl_core.pipeline.cache import Stage
from lcl_core.pipeline.context import Context
from lcl_core.pipeline.evaluation import Evaluation
from lcl_core.pipeline.features import load_embedder
from lcl_core.pipeline.fitting import Fitting, Head
from lcl_core.pipeline.sharing import shareable_options
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class Assembling(Stage):
    name = "grader"
    fitting: Fitting
    fit: Artifact
    encoder: ModelRef | None
    preprocessing: Preprocessing

    def build(self, folder: Path, runtime: Runtime) -> None:
        fitting, head = self.fitting, Head.read(self.fit.folder)
        made, encoder, detector = fitting.made(), self.encoder, fitting.detector
        grading = fitting.grader
        if detector:
            theirs = detector.open("detector")["made"]
            made["detector"] = {key: theirs.get(key, 0) for key in ("photographs", "grades_read")}
        same_head = fitting.site.model.head_graph if isinstance(fitting, Adapting) else None
        GraderModel(
            load_embedder(encoder, grading.pooling, grading.mirror) if encoder else None,
            fitting.evaluator.name,
            shareable_options(fitting.evaluator.create(), lambda p: p.head(head.weights)),
            dict(head.weights),
            head.decision,
            self.preprocessing,
            fitting.record(),
            StoredDetector.open(detector.path) if detector else None,
        ).save(folder, made, same_head)


def assemble_grader(context: Context, evaluation: Evaluation) -> ModelRef:
    """A sweep, with its many heads, skips this."""
    stage = Assembling(
        evaluation.stage, evaluation.fit, evaluation.encoder, context.config.preprocessing
    )
    return ModelRef.made_by(context.cache.run(stage))

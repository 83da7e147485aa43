"""Every setting of a run. docs/configs.md explains them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from lcl_core.config.choices import (
    Augmentations,
    DetectorChoice,
    EvaluatorChoice,
    LossChoice,
    SamplerChoice,
)
from lcl_core.config.named_models import locate
from lcl_core.config.origins import Traced
from lcl_core.data.scale import DEFAULT_SCALE, Scale
from lcl_core.imaging.picture import Preprocessing
from lcl_core.models.decision import Grading
from lcl_core.models.folder import ModelFolder, open_model
from lcl_core.models.projection import Projection
from lcl_core.models.start import EncoderStart
from lcl_core.options import Options, Share
from lcl_core.training.hardware import Hardware
from lcl_core.training.schedule import Schedule


class DataSource(Options):
    path: Path | None = None
    labels: Path | None = None
    columns: dict[str, str] = {}
    reader: str | None = None
    #: Equal patient ids are one person within a cohort. The default is the reader's name.
    cohort: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | Path) else given


class Data(DataSource):
    scale: Scale = DEFAULT_SCALE  # type: ignore[assignment]
    #: More photographs for mining and pretraining. Their grades are not read.
    pretrain: list[DataSource] = []
    #: More graded sets. Their training photographs join this set's, and the rest train nothing.
    train: list[DataSource] = []
    #: Another set, whose graded photographs are the test set.
    test: DataSource | None = None
    seed: int = 0
    test_fraction: Share = 0.2
    validation_fraction: Share = 0.15
    #: With `folds`, the test set is fold `fold` of the photographs outside the given test set.
    folds: Annotated[int, Field(ge=2)] | None = None
    fold: NonNegativeInt = 0
    #: Lets the detector and pretraining see the held-out fold, ungraded, so all folds share them.
    pretrain_on_folds: bool = False
    label_fraction: float = Field(1.0, gt=0, le=1)
    #: In place of `label_fraction`.
    label_count: Annotated[int, Field(ge=2)] | None = None
    label_draw: int = 0
    #: Keeps every validation grade, however few of the others are read, as the paper does.
    full_validation: bool = False

    @property
    def limits_labels(self) -> bool:
        return self.label_count is not None or self.label_fraction < 1

    def without_effect(self) -> dict[str, str]:
        idle: dict[str, str] = {}
        if not self.folds:
            idle |= dict.fromkeys(["fold", "pretrain_on_folds"], "data.folds is not set")
        if self.folds or self.test:
            idle["test_fraction"] = f"data.{'folds' if self.folds else 'test'} gives the test set"
        if self.label_count:
            idle["label_fraction"] = "data.label_count says how many labels are read"
        if not self.limits_labels:
            reason = "every draw has all labels. Set data.label_count or data.label_fraction"
            idle |= dict.fromkeys(["label_draw", "full_validation"], reason)
        return idle


class Lesions(Options):
    path: Path | None = None
    images: Path | None = None
    reader: str | None = None
    cohort: str | None = None
    ignore: list[str] = []
    #: A model's name or folder. It finds the lesions if there are no marks to train a detector on.
    default_detector: Path | None = None
    #: Labelled eyes of the lowest grade teach the detector what is not a lesion.
    healthy: bool = False
    #: Labelled referable eyes, which have no marks, teach it through its own findings there.
    self_training: bool = False
    #: `validation` scores the detector on a part of its training marks, and spares the test marks.
    score_on: Literal["test", "validation"] = "test"
    test_fraction: Share = 0.2


class Mining(Options):
    threshold: float = Field(0.8, ge=0, le=1)
    #: In pixels of the prepared photograph.
    max_side: PositiveFloat | None = None
    border: NonNegativeFloat = 0


class Pretrain(Schedule):
    batch_size: int = Field(48, ge=2)
    sampler: SamplerChoice
    augmentations: Augmentations
    loss: LossChoice
    head: Projection = Projection()
    view_size: int = Field(128, ge=16)
    #: Pairs in one pass through the network. The default fits the device's memory.
    chunk_size: PositiveInt | None = None
    #: In place of the run's seed, so that repeats of pretraining share one detector.
    seed: int | None = None
    #: Layers of the encoder, by timm's names, whose weights stay as they start.
    frozen: list[str] = []
    #: `extra` learns from `data.pretrain` alone, so that runs on several sets share one encoder.
    pool: Literal["all", "extra"] = "all"

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_fragment(cls, given: Any) -> Any:
        parts = {"sampler", "augmentations", "loss"}
        if isinstance(given, dict) and len(parts & given.keys()) < 2:
            raise ValueError(
                f"this config does not pretrain, so {', '.join(map(str, given)) or 'it'} would "
                "have no effect. Start from one that does, or give sampler, augmentations and loss."
            )
        return given

    def without_effect(self) -> dict[str, str]:
        idle = super().without_effect()
        if not self.loss.create().uses_head:
            idle["head"] = f"the loss {self.loss.name} does not use it"
        return idle

    @property
    def uses_lesions(self) -> bool:
        return self.sampler.create().uses_lesions or self.loss.create().uses_lesions

    @property
    def view_count(self) -> int:
        return self.loss.create().view_count


class Reuse(Options):
    detector: Path | None = None
    encoder: Path | None = None
    #: A grader on lesions, to adapt. It takes the place of the detector, encoder and evaluator.
    grader: Path | None = None


class Config(Traced):
    seed: int = 0
    data: Data = Field(default_factory=Data)
    lesions: Lesions = Lesions()
    preprocessing: Preprocessing = Preprocessing()
    detector: DetectorChoice | None = None
    mining: Mining = Mining()
    encoder: EncoderStart = EncoderStart()
    pretrain: Pretrain | None = None
    evaluator: EvaluatorChoice
    grader: Grading = Grading()
    reuse: Reuse = Reuse()
    hardware: Hardware = Hardware()
    #: Shown at the top of the report.
    note: str | None = None

    @property
    def pretrains(self) -> bool:
        return self.embeds and self.pretrain is not None and self.reuse.encoder is None

    @property
    def adapts(self) -> bool:
        return self.reuse.grader is not None

    @property
    def embeds(self) -> bool:
        return not self.adapts and self.evaluator.create().uses_encoder

    @property
    def measures_lesions(self) -> bool:
        return self.adapts or self.evaluator.create().uses_lesions

    @property
    def finds_lesions(self) -> bool:
        return self.mines or self.measures_lesions

    @property
    def given_grader(self) -> ModelFolder | None:
        return open_model(locate(self.reuse.grader), "grader") if self.reuse.grader else None

    @property
    def given_detector(self) -> Path | None:
        """The one that stands in for training one."""
        if grader := self.given_grader:
            return grader.path
        given = self.reuse.detector or (
            None if self.lesions.path else self.lesions.default_detector
        )
        return given and locate(given)

    @property
    def mines(self) -> bool:
        return self.pretrains and self.pretrain is not None and self.pretrain.uses_lesions

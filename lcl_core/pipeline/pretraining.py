"""The stages that give an encoder: its start, and pretraining."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lcl_core.config.schema import Pretrain
from lcl_core.data.items import PreparedPhoto
from lcl_core.errors import LclError
from lcl_core.imaging.picture import Preprocessing
from lcl_core.models.encoder import Encoder
from lcl_core.models.exported import read_export
from lcl_core.models.folder import open_model, save_model
from lcl_core.models.start import EncoderStart
from lcl_core.pipeline.ancestry import ModelRef
from lcl_core.pipeline.context import Context, Training, seeded_job
from lcl_core.pipeline.keys import describe
from lcl_core.pipeline.mining import Lesions, mine
from lcl_core.pretraining.start import starts
from lcl_core.pretraining.task import Pretraining
from lcl_core.support.progress import log
from lcl_core.training.loop import train
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class Starting(Training):
    name = "start"
    encoder: EncoderStart
    preprocessing: Preprocessing
    #: None unless the weights are random.
    seed: int | None

    def build(self, folder: Path, runtime: Runtime) -> None:
        seeded_job(runtime, folder, self.seed or 0, "start")
        start = describe(self.encoder) | ({} if self.seed is None else {"seed": self.seed})
        if self.encoder.weights and (export := read_export(self.encoder.weights)):
            start = export.start or start
        save_encoder(self, folder, Encoder.start(self.encoder), self.preprocessing, start)


@dataclass(frozen=True)
class EncoderTraining(Training):
    name, everywhere = "pretrain", True
    pretrain: Pretrain
    start: ModelRef
    photographs: list[PreparedPhoto]
    lesions: Lesions | None
    preprocessing: Preprocessing
    seed: int
    precision: str

    def build(self, folder: Path, runtime: Runtime) -> None:
        settings, items = self.pretrain, self.photographs
        pool, table = mine(items, self.lesions, self.preprocessing.size)
        origin = self.start.open("encoder")
        encoder = Encoder.load(origin)
        job = seeded_job(runtime, folder, self.seed, "pretrain")
        task = Pretraining(encoder, items, pool, settings, runtime)
        if task.size < settings.batch_size:
            raise _too_few(task.size, settings, table)
        if self.lesions and not len(pool.lesions):
            raise _too_few(0, settings, table)
        train(task, settings, job)
        if runtime.is_first:
            save_encoder(self, folder, encoder, self.preprocessing, origin["start"])


def pretrain(
    context: Context, start: ModelRef, items: list[PreparedPhoto], lesions: Lesions | None
) -> ModelRef:
    config, settings = context.config, context.config.pretrain
    assert settings is not None
    seed = config.seed if settings.seed is None else settings.seed
    settings = settings.model_copy(update={"seed": None})
    stage = EncoderTraining(
        settings, start, items, lesions, config.preprocessing, seed, context.precision
    )
    return ModelRef.made_by(context.train(stage, [context.cohort.gates.upstream]))


def _too_few(count: int, settings: Pretrain, table: list[dict[str, Any]] | None) -> LclError:
    message = (
        f"A batch of {settings.batch_size} needs as many things to sample, and there are {count}."
    )
    if table is None:
        return LclError(f"{message} Lower pretrain.batch_size, or add photographs (data.pretrain).")
    rows = "".join(
        f"\n  {r['threshold']}: {r['lesions']} in {r['images']} photographs" for r in table
    )
    return LclError(
        f"Too few lesions. {message} Lower mining.threshold or pretrain.batch_size, or train the "
        f"detector longer. Lesions at each threshold:{rows}"
    )


def save_encoder(
    stage: Training,
    folder: Path,
    encoder: Encoder,
    preprocessing: Preprocessing,
    start: dict[str, Any] | None,
) -> None:
    description = {
        "encoder": encoder.spec,
        "preprocessing": preprocessing.dump(),
        "start": start,
        "made": stage.made(),
    }
    save_model(folder, "encoder", description, encoder.weights(), stage.record())


def start_encoder(context: Context, start: EncoderStart, seed: int | None = None) -> ModelRef:
    config = context.config
    if start.pretrained or start.weights:
        seed = None
    elif seed is None:
        seed = config.seed
    stage = Starting(start, config.preprocessing, seed)
    return ModelRef.made_by(context.train(stage, [context.cohort.gates.grader]))


def reused_encoder(context: Context) -> ModelRef | None:
    path = context.config.reuse.encoder
    if path is None:
        return None
    if path.is_dir():
        return ModelRef.reused(open_model(path, "encoder", "grader"))
    _, weights = starts(context.config)
    assert weights is not None
    return start_encoder(context, weights)


def baseline_encoder(context: Context) -> ModelRef | None:
    """The encoder before pretraining: for a reused one, the start that it records."""
    path = context.config.reuse.encoder
    if path and path.is_dir():
        recorded = open_model(path, "encoder", "grader").description.get("start")
    elif path and (export := read_export(path)):
        recorded = export.start
    else:
        return start_encoder(context, starts(context.config)[0])
    if not recorded or recorded["weights"]:
        log.warning(
            "%s does not record a start that can be fetched, so there is no baseline.", path
        )
        return None
    seed = recorded.pop("seed", None)
    return start_encoder(context, EncoderStart.parse(recorded, str(path)), seed)

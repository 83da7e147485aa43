"""The stages that give an encoder: its start, and pretraining."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lcl_core.config.schema import Pretrain
from lcl_core.data.items import PreparedPhoto, contents
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.files import file_digest
from lcl_core.interfaces.samplers import Pool
from lcl_core.models.encoder import Encoder
from lcl_core.models.folder import open_model, save_model
from lcl_core.models.provenance import provenance
from lcl_core.models.start import EncoderStart
from lcl_core.pipeline.context import Context, ModelRef
from lcl_core.pretraining.contrastive import Contrastive
from lcl_core.pretraining.lesion_maps import LesionMapping
from lcl_core.pretraining.task import chunk_size
from lcl_core.support.progress import log
from lcl_core.training.loop import train


def start_encoder(context: Context, start: EncoderStart, seed: int | None = None) -> ModelRef:
    recipe: dict[str, Any] = start.dump() | {
        "weights": start.weights and file_digest(start.weights)
    }
    if not (start.pretrained or start.weights):
        recipe["seed"] = context.config.seed if seed is None else seed

    def build(folder: Path) -> None:
        context.job(folder, "start", seed)
        save_encoder(
            context, folder, Encoder.start(start), recipe, provenance(recipe, 0), Seen.of()
        )

    return ModelRef.made_by(context.cache.stage("start", recipe, build))


def pretrain(
    context: Context,
    start: ModelRef,
    items: Sequence[PreparedPhoto],
    lesions: dict[str, Any] | None,
    mined: Callable[[], tuple[Pool, list[dict[str, Any]]]],
    upstream: Callable[[], Seen],
) -> ModelRef:
    """`lesions` is the recipe of the pool that `mined` gives, if it has lesions."""
    config, settings = context.config, context.config.pretrain
    assert settings is not None
    recipe: dict[str, Any] = {
        "pretrain": settings.dump()
        | {
            "sampler": settings.sampler.recipe(),
            "augmentations": [each.recipe() for each in settings.augmentations],
            "loss": settings.loss.recipe(),
            "seed": config.seed if settings.seed is None else settings.seed,
            "chunk_size": chunk_size(settings, context.runtime),
        },
        "start": start.key,
        "photographs": contents(items),
        "preprocessing": config.preprocessing.dump(),
        "lesions": lesions,
    }
    if not settings.frozen:
        # Stored runs have no such key, and must find their encoders and checkpoints.
        del recipe["pretrain"]["frozen"]

    def build(folder: Path) -> None:
        pool, table = mined()
        origin = start.open("encoder")
        encoder = Encoder.load(origin)
        job = context.job(folder, "pretrain", settings.seed)
        encoder.freeze(settings.frozen)
        objective = LesionMapping if settings.maps_lesions else Contrastive
        task = objective(encoder, items, pool, settings, context.runtime)
        if task.size < settings.batch_size:
            raise _too_few(task.size, settings, table if lesions else None)
        if lesions and not len(pool.lesions):
            raise _too_few(0, settings, table)
        train(task, settings, job)
        if context.runtime.is_first:
            made = provenance(recipe, len(items))
            save_encoder(
                context, folder, encoder, origin["start"], made, Seen.of(items) | upstream()
            )

    return ModelRef.made_by(context.cache.stage("pretrain", recipe, build, everywhere=True))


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
    context: Context,
    folder: Path,
    encoder: Encoder,
    start: dict[str, Any] | None,
    made: dict[str, Any],
    seen: Seen,
) -> None:
    description = {
        "encoder": encoder.spec,
        "preprocessing": context.config.preprocessing.dump(),
        "start": start,
        "made": made,
    }
    save_model(folder, "encoder", description, encoder.weights(), seen)


def reused_encoder(context: Context) -> ModelRef | None:
    path = context.config.reuse.encoder
    if path is None:
        return None
    if path.is_dir():
        return ModelRef.reused(open_model(path, "encoder", "grader"))
    return start_encoder(context, context.config.encoder.model_copy(update={"weights": path}))


def baseline_encoder(context: Context) -> ModelRef | None:
    """The encoder before pretraining: for a reused one, the start that it records."""
    path = context.config.reuse.encoder
    if path is None or path.is_file():
        return start_encoder(context, context.config.encoder)
    recorded = open_model(path, "encoder", "grader").description.get("start")
    if not recorded or recorded["weights"]:
        log.warning(
            "%s does not record a start that can be fetched, so there is no baseline.", path
        )
        return None
    seed = recorded.pop("seed", None)
    return start_encoder(context, EncoderStart.parse(recorded, str(path)), seed)

"""Helpers for a detector that is built on a tissue model."""

from collections.abc import Sequence

from torch import Tensor

from lcl_core.config.choices import TissueModelChoice
from lcl_core.data.records import Mark
from lcl_core.imaging.picture import Preprocessing
from lcl_core.interfaces.detectors import Example
from lcl_core.interfaces.tissue_models import Patches, TissueModel
from lcl_core.support.parallel import ahead
from lcl_core.support.seeds import generator
from lcl_core.tissue.classifier import class_maps, fit_patches
from lcl_core.tissue.config import Drawing
from lcl_core.tissue.patches import take_turns
from lcl_core.tissue.sites import cut, healthy_sites, lesion_sites
from lcl_core.training.runtime import Job

__all__ = ["Drawing", "TissueModelChoice", "class_maps", "fit_to_examples"]


def fit_to_examples(
    model: TissueModel, examples: Sequence[Example], classes: list[str], drawing: Drawing, job: Job
) -> tuple[list[str], dict[str, Tensor]]:
    """The tissues' names and the weights, from patches on the boxes, on vessels and on neither."""
    side = drawing.patch_size

    def offer(example: Example) -> tuple[str, dict[str, Patches]]:
        picture, boxes = example.item.picture(Preprocessing(size=drawing.size)), example.boxes
        marks = [Mark(classes[n], box) for n, box in zip(boxes.labels, boxes.xyxy, strict=True)]
        rng = generator(job.seed, picture.facts.digest)
        sites = lesion_sites(picture, marks, str, drawing, rng)
        sites |= healthy_sites(picture, marks, None, drawing, rng)
        return picture.facts.digest, {n: cut(picture.pixels, p, side) for n, p in sites.items()}

    patches = take_turns(ahead(offer, examples), drawing.per_class, side, generator(job.seed))
    return fit_patches(model, patches, job)

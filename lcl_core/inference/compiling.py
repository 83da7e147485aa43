"""Gives a model's networks their graphs: in int8 where that keeps the result, else in fp32."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from torch import nn

from lcl_core import registry
from lcl_core.data.findings import Masks
from lcl_core.data.given import NamedPhoto
from lcl_core.data.grades import Grade
from lcl_core.data.seen import Seen
from lcl_core.errors import LclError
from lcl_core.imaging.fingerprint import pack
from lcl_core.imaging.picture import Picture, Preprocessing, prepare_picture
from lcl_core.inference.detector import LesionDetector, StoredDetector
from lcl_core.inference.engine import Engine
from lcl_core.inference.grader import Grader
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.interfaces.detectors import Detector, NetworkDetector
from lcl_core.models.graph import Graph
from lcl_core.models.graph_making import FromBytes, to_graph, to_int8
from lcl_core.support.progress import log
from lcl_core.training.host import throwaway_weights

Model = TypeVar("Model", StoredDetector, GraderModel)

#: The root mean square change of a score, in grades. So much noise costs about 0.005 of kappa.
MOST_CHANGE = 0.1
#: The intersection over union of all the lesions' masks.
LEAST_OVERLAP = 0.8
#: Healthy eyes say nothing of how high a lesion drives the activations.
LEAST_DISEASED = 4


@dataclass(frozen=True)
class _Result:
    #: The score or, from a detector, the lesions' area.
    severity: float
    is_diseased: bool
    masks: Masks | None


@dataclass(frozen=True)
class _Network:
    name: str
    module: nn.Module
    preprocessing: Preprocessing
    shown: Callable[[Picture], np.ndarray]


def compiled(model: Model, photos: Sequence[NamedPhoto]) -> tuple[Model, Seen]:
    """Also gives the record of the photographs that set int8's ranges. All must be usable.

    Every second one in order of severity sets them, and the others check the result.
    """
    graphs, networks = {}, _networks(model)
    for each in networks:
        example = each.shown(prepare_picture(photos[0].source, each.preprocessing))
        graphs[each.name] = to_graph(each.module, example)
    exact = _results(_with(model, graphs), photos)
    if (diseased := sum(each.is_diseased for each in exact)) < LEAST_DISEASED:
        log.warning(
            "It stays in fp32: int8 needs %d photographs in which the model finds disease, "
            "and there are %d.",
            LEAST_DISEASED,
            diseased,
        )
        return _with(model, graphs), Seen.of()
    order = sorted(range(len(photos)), key=lambda place: -exact[place].severity)
    seen = Seen.of()
    for each in networks:
        pictures = [prepare_picture(photos[i].source, each.preprocessing) for i in order[::2]]
        tried = graphs | {each.name: to_int8(graphs[each.name], map(each.shown, pictures))}
        rough = _results(_with(model, tried), [photos[i] for i in order[1::2]])
        if _agree(each.name, [exact[i] for i in order[1::2]], rough, model):
            graphs, seen = tried, Seen(pack([picture.facts.fingerprint for picture in pictures]))
    return _with(model, graphs), seen


def _networks(model: StoredDetector | GraderModel) -> list[_Network]:
    networks = []
    if stored := model if isinstance(model, StoredDetector) else model.detector:
        plugin = registry.create(Detector, stored.plugin, stored.options)
        if not isinstance(plugin, NetworkDetector):
            raise LclError(f"Its detector, '{stored.plugin}', is of a kind that only torch runs.")
        with throwaway_weights():
            module = nn.Sequential(FromBytes(), plugin.network(stored.state), nn.Sigmoid())
        networks.append(_Network("detector", module, plugin.preprocessing, plugin.network_input))
    if isinstance(model, GraderModel) and model.embedder:
        module = nn.Sequential(FromBytes(), model.embedder)
        networks.append(_Network("encoder", module, model.preprocessing, lambda p: p.pixels))
    return networks


def _with(model: Model, graphs: dict[str, Graph]) -> Model:
    if isinstance(model, StoredDetector):
        return replace(model, graph=graphs["detector"])
    detector = _with(model.detector, graphs) if model.detector else None
    return replace(model, detector=detector, encoder_graph=graphs.get("encoder"))


def _results(model: StoredDetector | GraderModel, photos: Sequence[NamedPhoto]) -> list[_Result]:
    if isinstance(model, StoredDetector):
        found = LesionDetector(model, Engine("cpu")).search([each.source for each in photos])
        masks = [each[1].masks() for each in found if isinstance(each, tuple)]
        return [_Result(area := int(each.unpack().sum()), area > 0, each) for each in masks]
    decision, results = model.decision, []
    for row in Grader(model, Engine("cpu")).scored([Grade(p.name) for p in photos], photos):
        score = np.nan if row.score is None else row.score
        is_diseased = decision.grades(np.array(score)) > decision.scale.first
        masks_found = row.lesions.masks if row.lesions else None
        results.append(_Result(score, bool(is_diseased), masks_found))
    return results


def _agree(name: str, exact: list[_Result], rough: list[_Result], model: object) -> bool:
    pairs, agree, figures = list(zip(exact, rough, strict=True)), True, []
    if isinstance(model, GraderModel):
        change = np.sqrt(np.mean([(a.severity - b.severity) ** 2 for a, b in pairs]))
        agree = bool(change <= MOST_CHANGE)
        figures.append(f"scores change by {change:.3f} (at most {MOST_CHANGE})")
    if name == "detector":
        masks = ((a.masks.unpack(), b.masks.unpack()) for a, b in pairs if a.masks and b.masks)
        both, either = np.sum([((a & b).sum(), (a | b).sum()) for a, b in masks], axis=0)
        overlap = both / max(either, 1)
        agree &= bool(overlap >= LEAST_OVERLAP)
        figures.append(f"masks overlap by {overlap:.2f} (at least {LEAST_OVERLAP})")
    verdict = "takes int8" if agree else "stays in fp32"
    log.info("The %s %s: on %d photographs, %s.", name, verdict, len(pairs), " and ".join(figures))
    return agree

"""Applies a grader to photographs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lcl_core.data.findings import Findings, measures, to_original
from lcl_core.data.given import NamedPhoto, PhotoInputs, name_photographs
from lcl_core.data.grades import UNFAMILIAR, WITHHELD, Grade
from lcl_core.data.roster import roster
from lcl_core.files import StrPath
from lcl_core.imaging.appearance import Descriptors, describe
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.gradability import quality
from lcl_core.imaging.landmarks import Landmarks, find_landmarks
from lcl_core.imaging.picture import PhotoInput, Picture, prepare_picture, try_picture
from lcl_core.inference.deciding import decided
from lcl_core.inference.detector import LesionDetector
from lcl_core.inference.engine import Engine
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import tracked

if TYPE_CHECKING:
    from lcl_core.models.frozen import FrozenEmbedder
    from lcl_core.training.runtime import Runtime

Features = NDArray[np.float32]


@dataclass(frozen=True)
class _Look:
    """All that is taken from a photograph without torch, and so on a thread of its own."""

    picture: Picture
    for_detector: Picture
    quality: float
    appearance: Descriptors
    landmarks: Landmarks | None
    #: From the networks that run as graphs.
    features: Features
    findings: Findings | None


class Grader:
    def __init__(
        self, model: GraderModel, runtime: "Engine | Runtime", any_camera: bool = False
    ) -> None:
        self.decision, self.preprocessing = model.decision, model.preprocessing
        #: A digest of the model's contents, wherever it is kept.
        self.identity, self.any_camera = model.identity, any_camera
        self._model, self._engine = model, Engine.of(runtime)
        self.detector = LesionDetector(model.detector, self._engine) if model.detector else None
        self._encoder_graph, self._head_graph = (
            each.opened() if each and self._engine.runs_graphs else None
            for each in (model.encoder_graph, model.head_graph)
        )
        self._head = None if self._head_graph else model.head()
        self._embedder = None if self._encoder_graph else self._in_torch

    @property
    def settings(self) -> dict[str, Any]:
        """All that changes its rows, besides the model."""
        graphs = [self._encoder_graph, self.detector.graph if self.detector else None]
        precisions = {each.precision for each in graphs if each}
        if self._embedder or (self.detector and not self.detector.graph):
            precisions.add(self._engine.runtime.precision)
        return {"any_camera": self.any_camera, "precision": "+".join(sorted(precisions))}

    @cached_property
    def _whole(self) -> GraderModel:
        """With its weights, which a compiled encoder needs only for `evidence`."""
        model = self._model
        return GraderModel.open(model.rest) if model.rest and model.encoder_graph else model

    @cached_property
    def _in_torch(self) -> "FrozenEmbedder | None":
        if (embedder := self._whole.embedder) is None:
            return None
        from lcl_core.models.frozen import FrozenEmbedder

        return FrozenEmbedder(embedder, self._engine.runtime, in_place=True)

    def grade(
        self, photographs: PhotoInputs, patients: StrPath | None = None, dicom_ids: bool = False
    ) -> list[Grade]:
        """One result for each photograph, in order. A folder stands for all that it holds.

        Patients and eyes come from the table `patients`, DICOM headers, names and folders. The
        table's photographs that are absent follow, as `missing`. A DICOM id is shown only with
        `dicom_ids`.
        """
        named = name_photographs(photographs)
        return self.fill_in(roster(named, patients, dicom_ids), named)

    def fill_in(self, rows: Sequence[Grade], named: Sequence[NamedPhoto]) -> list[Grade]:
        """Grades the rows of `roster(named)`."""
        return self.decide([*self.scored(rows, named), *rows[len(named) :]])

    def scored(self, rows: Sequence[Grade], named: Sequence[NamedPhoto]) -> Iterator[Grade]:
        """The row of each of `named` as soon as it is ready, in order, for `decide`.

        It has all that the photograph alone gives. Its `score` is not yet blended with the other
        eye's, and is there even if the status withholds the grade.
        """
        for row, (look, features) in zip(rows[: len(named)], self._looks(named), strict=True):
            now = datetime.now().astimezone().isoformat(timespec="seconds")
            row = replace(row, model=self.identity, graded_at=now)
            if isinstance(look, BadPhoto):
                yield replace(row, status=look.status).noting(str(look))
            else:
                yield self._scored(row, look, look.features if features is None else features)

    def decide(self, rows: Sequence[Grade]) -> list[Grade]:
        """Grades and referrals for rows from `scored`. Rows without a score stay as they are."""
        scored = [row for row in rows if row.score is not None]
        results = decided(scored, self.decision, self._model.seen)
        return [
            replace(row if row.score is None else next(results), model=self.identity)
            for row in rows
        ]

    def _looks(
        self, named: Sequence[NamedPhoto]
    ) -> Iterator[tuple[_Look | BadPhoto, Features | None]]:
        looks = tracked(ahead(self._look, (n.source for n in named)), "Grading", len(named))
        if self._embedder is None:
            return ((look, None) for look in looks)
        return self._embedder.beside(looks, _pixels, self.preprocessing.size)

    def _look(self, source: PhotoInput) -> _Look | BadPhoto:
        detector, encoder = self.detector, self._encoder_graph
        picture = for_detector = try_picture(source, self.preprocessing)
        if isinstance(picture, BadPhoto):
            return picture
        if detector and detector.preprocessing != self.preprocessing:
            for_detector = try_picture(source, detector.preprocessing)
        if isinstance(for_detector, BadPhoto):
            return for_detector
        return _Look(
            picture,
            for_detector,
            quality(picture),
            describe(picture),
            find_landmarks(for_detector) if self.decision.oedema else None,
            encoder(picture.pixels) if encoder else np.zeros(0, np.float32),
            detector.findings(for_detector, faint=False) if detector and detector.graph else None,
        )

    def _scored(self, row: Grade, look: _Look, features: Features) -> Grade:
        facts = look.picture.facts
        row = replace(row, quality=look.quality, fingerprint=facts.fingerprint, digest=facts.digest)
        row = row.noting(facts.doubt)
        if self.detector:
            findings = look.findings or self.detector.findings(look.for_detector, faint=False)
            features = np.concatenate([features, measures(findings.maps)])
            row = replace(row, lesions=findings.lesions(self.detector.classes))
            if (oedema := self.decision.oedema) and look.landmarks:
                row = oedema.judged(row, findings, self.detector.classes, look.landmarks)
        if not np.isfinite(score := self._score(features)):
            return replace(row, status="failed").noting("the score is not finite")
        status = self.decision.status(look.quality, look.appearance)
        if status == UNFAMILIAR and self.any_camera:
            return replace(row, score=score).noting(WITHHELD[status])
        return replace(row, score=score, status=status).noting(WITHHELD.get(status))

    def _score(self, features: Features) -> float:
        if self._head_graph:
            scores = np.array([self._head_graph(features)])
        else:
            from lcl_core.models.heads import apply_head

            assert self._head is not None
            scores = apply_head(self._head, features[None])
        if correction := self.decision.correction:
            scores = correction.apply(scores, features[None])
        return float(scores.item())

    def evidence(self, picture: Picture) -> NDArray[np.float32] | None:
        """A grid over the prepared square: how much the details in each cell add to the score.

        None for a grader on lesions alone, whose evidence they are.
        """
        if (embedder := self._in_torch) is None:
            return None
        from lcl_core.models.evidence import evidence

        head = self._whole.head() if self._head is None else self._head
        return evidence(embedder, head, self._model.lesion_columns, picture.pixels)

    def heat_map(self, photograph: PhotoInput | str) -> NDArray[np.float32]:
        """For each pixel of the upright original: the evidence, or else a lesion's probability."""
        source = Path(photograph) if isinstance(photograph, str) else photograph
        picture = prepare_picture(source, self.preprocessing)
        if (cells := self.evidence(picture)) is None:
            assert self.detector is not None
            picture = prepare_picture(source, self.detector.preprocessing)
            cells = self.detector.maps(picture).max(axis=0)
        return to_original(cells, picture.facts, len(picture.pixels))


def _pixels(look: _Look) -> NDArray[np.uint8]:
    return look.picture.pixels

"""Applies a grader to photographs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn import functional

from lcl_core.data.findings import MEASURES_PER_CLASS, measures, to_original
from lcl_core.data.given import NamedPhoto, PhotoInputs, name_photographs
from lcl_core.data.grades import UNFAMILIAR, UNGRADABLE, WITHHELD, Grade
from lcl_core.data.roster import roster
from lcl_core.files import StrPath
from lcl_core.imaging.appearance import Descriptors, describe
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.fingerprint import found_in, pack
from lcl_core.imaging.gradability import quality
from lcl_core.imaging.picture import PhotoInput, Picture, prepare_picture, try_picture
from lcl_core.inference.detector import LesionDetector
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.models.evidence import evidence
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.models.heads import apply_head
from lcl_core.support.parallel import ahead, batched
from lcl_core.support.progress import tracked
from lcl_core.training.runtime import Runtime


@dataclass(frozen=True)
class _Look:
    """All that is taken from a photograph without a network."""

    picture: Picture
    for_detector: Picture
    quality: float
    appearance: Descriptors


class Grader:
    def __init__(self, model: GraderModel, runtime: Runtime, any_camera: bool = False) -> None:
        self.decision, self.preprocessing = model.decision, model.preprocessing
        #: A digest of the model's contents, wherever it is kept.
        self.identity = model.identity
        self._seen, self._head, self.any_camera = model.seen, model.head(), any_camera
        self._embedder = FrozenEmbedder(model.embedder, runtime, True) if model.embedder else None
        self.detector = LesionDetector(model.detector, runtime) if model.detector else None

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
        # NumPy's threads would spin after each small product, on the cores that the network needs.
        with threadpool_limits(1, "blas"):
            for row, (look, features) in zip(
                rows[: len(named)], self._embedded(named), strict=True
            ):
                yield (
                    replace(row, status=look.status).noting(str(look))
                    if isinstance(look, BadPhoto)
                    else self._scored(row, look, features)
                )

    def decide(self, rows: Sequence[Grade]) -> list[Grade]:
        """Grades and referrals for rows from `scored`. Rows without a score stay as they are."""
        decided = self._decide([row for row in rows if row.score is not None])
        return [row if row.score is None else next(decided) for row in rows]

    def _look(self, source: PhotoInput) -> _Look | BadPhoto:
        picture = for_detector = try_picture(source, self.preprocessing)
        if isinstance(picture, BadPhoto):
            return picture
        if self.detector and self.detector.preprocessing != self.preprocessing:
            for_detector = try_picture(source, self.detector.preprocessing)
        if isinstance(for_detector, BadPhoto):
            return for_detector
        return _Look(picture, for_detector, quality(picture), describe(picture))

    def _embedded(
        self, named: Sequence[NamedPhoto]
    ) -> Iterator[tuple[_Look | BadPhoto, NDArray[np.float32]]]:
        looks = tracked(ahead(self._look, (n.source for n in named)), "Grading", len(named))
        embedder, nothing = self._embedder, np.zeros(0, np.float32)
        size = embedder.batch_size(self.preprocessing.size) if embedder else 1
        for batch in batched(looks, size):
            usable = [each.picture.pixels for each in batch if isinstance(each, _Look)]
            features = iter(embedder(usable) if embedder and usable else ())
            for each in batch:
                yield each, next(features, nothing) if isinstance(each, _Look) else nothing

    def _scored(self, row: Grade, look: _Look, features: NDArray[np.float32]) -> Grade:
        facts = look.picture.facts
        row = replace(row, quality=look.quality, fingerprint=facts.fingerprint).noting(facts.doubt)
        if self.detector:
            findings = self.detector.findings(look.for_detector)
            features = np.concatenate([features, measures(findings.maps)])
            row = replace(row, lesions=findings.lesions(self.detector.classes))
        if not np.isfinite(score := apply_head(self._head, features[None]).item()):
            return replace(row, status="failed").noting("the score is not finite")
        status = self.decision.status(look.quality, look.appearance)
        if status == UNFAMILIAR and self.any_camera:
            return replace(row, score=score).noting(WITHHELD[status])
        return replace(row, score=score, status=status).noting(WITHHELD.get(status))

    def _decide(self, rows: list[Grade]) -> Iterator[Grade]:
        decision = self.decision
        # An eye that cannot be judged must not make its fellow look healthier.
        eyes = [Grade(row.image) if row.status == UNGRADABLE else row for row in rows]
        scores = decision.fuse(np.array([row.score for row in rows], np.float32), eyes)
        seen = found_in(pack([row.fingerprint or "" for row in rows]), self._seen.fingerprints)
        for row, score, grade, trained in zip(
            rows, scores.tolist(), decision.grades(scores).tolist(), seen.tolist(), strict=True
        ):
            row, curve = replace(row, seen_in_training=trained), decision.screening
            probability = float(curve.probability(np.array(score))) if curve else None
            if row.status == "ok":
                yield replace(
                    row,
                    grade=grade,
                    score=score,
                    grade_name=decision.scale.name(grade),
                    referable_probability=probability,
                    refer=decision.refers(score) if curve else None,
                )
            else:
                yield replace(
                    row,
                    score=None,
                    refer=decision.refers(score) or None,
                    provisional_grade=grade,
                    provisional_score=score,
                    provisional_probability=probability,
                )

    def evidence(self, picture: Picture) -> NDArray[np.float32] | None:
        """A grid over the prepared square: how much the details in each cell add to the score.

        None for a grader on lesions alone, whose evidence they are.
        """
        lesion_columns = len(self.detector.classes) * MEASURES_PER_CLASS if self.detector else 0

        def head(features: Tensor) -> Tensor:
            return self._head(functional.pad(features, (0, lesion_columns)))

        return evidence(self._embedder, head, picture.pixels) if self._embedder else None

    def heat_map(self, photograph: PhotoInput | str) -> NDArray[np.float32]:
        """For each pixel of the upright original: the evidence, or else a lesion's probability."""
        source = Path(photograph) if isinstance(photograph, str) else photograph
        picture = prepare_picture(source, self.preprocessing)
        if (cells := self.evidence(picture)) is None:
            assert self.detector is not None
            picture = prepare_picture(source, self.detector.preprocessing)
            cells = self.detector.findings(picture).maps.max(axis=0)
        return to_original(cells, picture.facts, len(picture.pixels))

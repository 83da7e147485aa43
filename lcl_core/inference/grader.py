"""`lcl grade`: applies a grader to photographs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lcl_core.data.given import NamedPhoto, PhotoInputs, name_photographs
from lcl_core.data.grades import Grade
from lcl_core.data.roster import roster
from lcl_core.files import StrPath
from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.fingerprint import found_in, pack
from lcl_core.imaging.picture import PhotoInput, Picture, prepare_picture
from lcl_core.inference.stored_grader import GraderModel
from lcl_core.models.evidence import evidence
from lcl_core.models.frozen import FrozenEmbedder
from lcl_core.models.heads import apply_head
from lcl_core.training.runtime import Runtime


class Grader:
    def __init__(self, model: GraderModel, runtime: Runtime) -> None:
        self.decision, self.preprocessing = model.decision, model.preprocessing
        self._seen, self._head = model.seen, model.head()
        self._embedder = FrozenEmbedder(model.embedder, runtime, in_place=True)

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
        results, fingerprints = [], []
        for row, (picture, features) in zip(rows[: len(named)], self._features(named), strict=True):
            if isinstance(picture, BadPhoto):
                results.append(replace(row, status=picture.status).noting(str(picture)))
            elif not np.isfinite(score := apply_head(self._head, features[None]).item()):
                results.append(replace(row, status="failed").noting("the score is not finite"))
            else:
                results.append(replace(row, score=score).noting(picture.facts.doubt))
                fingerprints.append(picture.facts.fingerprint)
        decided = self._decide([row for row in results if row.score is not None], fingerprints)
        results += rows[len(named) :]
        return [row if row.score is None else next(decided) for row in results]

    def _features(
        self, named: Sequence[NamedPhoto]
    ) -> Iterator[tuple[Picture | BadPhoto, NDArray[np.float32]]]:
        return self._embedder.stream([each.source for each in named], self.preprocessing, "Grading")

    def _decide(self, rows: list[Grade], fingerprints: list[str]) -> Iterator[Grade]:
        decision = self.decision
        scores = decision.fuse(np.array([row.score for row in rows], np.float32), rows)
        seen = found_in(pack(fingerprints), self._seen.fingerprints)
        for row, score, grade, trained in zip(
            rows, scores, decision.grades(scores), seen, strict=True
        ):
            row = replace(
                row,
                grade=int(grade),
                score=float(score),
                grade_name=decision.scale.name(grade),
                seen_in_training=bool(trained),
            )
            if screening := decision.screening:
                probability = float(screening.probability(score))
                refer = bool(score >= screening.threshold)
                row = replace(row, referable_probability=probability, refer=refer)
            yield row

    def evidence(self, picture: Picture) -> NDArray[np.float32]:
        """A grid over the prepared square: how much the details in each cell add to the score."""
        return evidence(self._embedder, self._head, picture.pixels)

    def heat_map(self, photograph: PhotoInput | str) -> NDArray[np.float32]:
        """The evidence for each pixel of the upright original, (height, width)."""
        picture = prepare_picture(
            Path(photograph) if isinstance(photograph, str) else photograph, self.preprocessing
        )
        cells, facts = self.evidence(picture), picture.facts
        left, top, right, bottom = (round(edge) for edge in facts.crop.source)
        a, b, c, d = (edge * len(cells) / self.preprocessing.size for edge in facts.crop.target)
        field = Image.fromarray(cells).resize(
            (right - left, bottom - top), Image.Resampling.BICUBIC, (a, b, c, d)
        )
        heat = np.zeros((facts.height, facts.width), np.float32)
        heat[top:bottom, left:right] = np.asarray(field)
        return heat

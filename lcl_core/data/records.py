"""What a data set holds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from lcl_core.errors import examples
from lcl_core.imaging.picture import Facts

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


@dataclass(frozen=True, slots=True)
class Identity:
    """What `identify` found out about a photograph's patient."""

    #: Hashes of every id that the patient may have.
    keys: frozenset[str]
    #: The best evidence: `table`, `dicom`, `name` or `folder`. None if the patient is unknown.
    source: str | None
    #: What the reader said.
    stated_patient: str | None
    stated_eye: str | None
    eyes_disagree: bool


@dataclass(frozen=True, slots=True)
class Photo:
    path: Path
    grade: int | None = None
    #: None leaves the choice to LCL.
    split: Split | None = None
    #: A reader gives these two where its tables do. LCL adds what names and headers say.
    patient: str | None = None
    eye: str | None = None
    identity: Identity | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Problem:
    kind: str
    message: str
    files: Sequence[str]
    #: Of files that are listed and absent: the grades of those that have one.
    grades: Sequence[int] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.message}: {examples(self.files)}" if self.files else self.message


def counted(
    kind: str, what: str, files: Sequence[object], grades: Iterable[int] = ()
) -> list[Problem]:
    """One problem for all of `files`, or none if there are none."""
    names = [str(each) for each in files]
    return [Problem(kind, f"{len(files):,} {what}", names, [*grades])] if files else []


@dataclass
class Dataset:
    photos: list[Photo]
    problems: list[Problem] = field(default_factory=list)

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(self.photos + other.photos, self.problems + other.problems)


@dataclass(frozen=True)
class Boxes:
    #: (n, 4): left, top, right, bottom. A pixel's box is (x, y, x + 1, y + 1).
    xyxy: NDArray[np.float32]
    #: (n,): indices into a list of class names.
    labels: NDArray[np.int64]
    scores: NDArray[np.float32]

    @classmethod
    def certain(cls, marks: Iterable[tuple[int, Sequence[float]]]) -> Self:
        """From pairs of a label and a box."""
        pairs = list(marks)
        xyxy = np.array([box for _, box in pairs], np.float32).reshape(-1, 4)
        labels = np.array([label for label, _ in pairs], np.int64)
        return cls(xyxy, labels, np.ones(len(pairs), np.float32))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Boxes":
        return Boxes(self.xyxy[which], self.labels[which], self.scores[which])

    def have_area(self) -> NDArray[np.bool_]:
        return np.asarray((self.xyxy[:, 2:] > self.xyxy[:, :2]).all(axis=1))

    def moved(self, xyxy: NDArray[np.float32]) -> "Boxes":
        return Boxes(xyxy, self.labels, self.scores)


@dataclass(frozen=True)
class Mark:
    lesion: str
    #: In pixels of the upright original.
    box: Sequence[float]
    #: Which part of the box the lesion fills, at any scale; all of it if None.
    shape: NDArray[np.bool_] | None = None
    #: (x, y) of places that typify the lesion, where the data set gives such.
    points: Sequence[Sequence[float]] | None = None
    #: True for a region of altered tissue, any part of which typifies it.
    diffuse: bool = False
    #: False for a disputed mark: neither a lesion to learn from, nor healthy tissue.
    certain: bool = True


@dataclass(frozen=True)
class MarkedPhoto:
    photo: Photo
    #: The files that the marks come from. Marks are read again when one changes.
    files: Sequence[Path]
    #: Called with the photograph's facts (its size, its crop) only when the marks are needed.
    read: Callable[[Facts], Sequence[Mark]]
    #: A mask of the blood vessels.
    vessels: Path | None = None


@dataclass
class MarkSet:
    photos: list[MarkedPhoto]
    problems: list[Problem] = field(default_factory=list)

"""A grader's result for a photograph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lcl_core.data.findings import Lesions

SIGNATURE = b"image,grade,score,status,grade_name"
#: The status of a photograph that a table of patients lists, and that is not there.
MISSING = "missing"
#: That of one which a job has not come to yet.
PENDING = "pending"
#: These may mend by themselves, as when a file is still being copied.
UNREAD = ("unreadable", "truncated", "failed")
UNGRADABLE, UNFAMILIAR = "ungradable", "unfamiliar"
#: The statuses of a retina that was scored, and goes to review all the same.
WITHHELD = {
    UNGRADABLE: "the retina cannot be judged",
    UNFAMILIAR: "unlike the photographs on which this grader's operating point was measured",
}
RETINOPATHY, OEDEMA = "retinopathy", "oedema"


def referral_reason(retinopathy: bool, oedema: bool) -> str | None:
    return " and ".join([RETINOPATHY] * retinopathy + [OEDEMA] * oedema) or None


@dataclass(frozen=True, slots=True)
class Grade:
    image: str
    #: None unless `status` is `ok`.
    grade: int | None = None
    score: float | None = None
    status: str = "ok"
    grade_name: str | None = None
    referable_probability: float | None = None
    #: Whether the score reaches the grader's operating point, or there is a risk of oedema.
    refer: bool | None = None
    patient: str | None = None
    eye: str | None = None
    seen_in_training: bool | None = None
    note: str | None = None
    #: From 0 to 1.
    quality: float | None = None
    #: What a withheld photograph would have got. They serve to measure a grader, and clear no eye.
    provisional_grade: int | None = None
    provisional_score: float | None = None
    provisional_probability: float | None = None
    #: From a grader that has a detector.
    lesions: Lesions | None = None
    #: Tells one picture that is filed twice. It is not written.
    fingerprint: str | None = field(default=None, repr=False, compare=False)
    #: Why it is referred: see `referral_reason`.
    reason: str | None = None
    #: From 0 to 1, for exudates near the fovea.
    oedema_score: float | None = None
    #: As in IDRiD: 0 no exudates, 1 exudates, 2 exudates within a disc's diameter of the fovea.
    oedema_risk: int | None = None
    #: (x, y) in pixels of the upright original.
    fovea: tuple[float, float] | None = None
    disc: tuple[float, float] | None = None
    #: The grader's digest.
    model: str | None = None
    #: In ISO 8601, with the offset from UTC.
    graded_at: str | None = field(default=None, compare=False)
    #: Of the file's bytes, to tell a changed file from a touched one. It is not written.
    digest: str | None = field(default=None, repr=False, compare=False)

    @property
    def any_score(self) -> float | None:
        return self.provisional_score if self.score is None else self.score

    @property
    def any_grade(self) -> int | None:
        return self.provisional_grade if self.grade is None else self.grade

    @property
    def severity(self) -> tuple[bool, float]:
        """For sorting. A referral for oedema counts, however low the score."""
        return bool(self.refer), -math.inf if self.any_score is None else self.any_score

    def referred_for(self, reason: str) -> bool:
        return bool(self.refer) and reason in (self.reason or RETINOPATHY)

    def noting(self, note: str | None) -> "Grade":
        return replace(self, note="; ".join(filter(None, [self.note, note])) or None)


def statuses(grades: Sequence[Grade]) -> list[tuple[str, str]]:
    return [(each.image or f"patient {each.patient}", each.status) for each in grades]

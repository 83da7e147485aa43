"""From each photograph's own score to its grade and its referral."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lcl_core.data.grades import UNGRADABLE, Grade, referral_reason
from lcl_core.data.oedema_labels import AT_MACULA
from lcl_core.data.seen import Seen
from lcl_core.imaging.fingerprint import found_in, pack
from lcl_core.models.decision import Decision


def decided(rows: Sequence[Grade], decision: Decision, seen: Seen) -> Iterator[Grade]:
    # An eye that cannot be judged must not make its fellow look healthier.
    eyes = [Grade(row.image) if row.status == UNGRADABLE else row for row in rows]
    own = np.array([row.score for row in rows], np.float32)
    scores = decision.fuse(own, eyes)
    known = found_in(pack([row.fingerprint or "" for row in rows]), seen.fingerprints)
    grades = decision.grades(scores).tolist()
    for row, alone, score, grade, trained in zip(
        rows, own.tolist(), scores.tolist(), grades, known.tolist(), strict=True
    ):
        curve, is_ok = decision.screening, row.status == "ok"
        probability = float(curve.probability(np.array(score))) if curve else None
        oedema = row.oedema_risk == AT_MACULA
        # With no operating point a grade speaks for itself, unless it is withheld.
        reason = referral_reason(decision.refers(score, alone) and bool(curve or not is_ok), oedema)
        refer = True if reason else False if curve and is_ok else None
        row = replace(row, seen_in_training=trained, refer=refer, reason=reason)
        if is_ok:
            row, name = row.noting(_change(decision, alone, score)), decision.scale.name(grade)
            yield replace(
                row, grade=grade, score=score, grade_name=name, referable_probability=probability
            )
        else:
            yield replace(
                row,
                score=None,
                oedema_risk=AT_MACULA if oedema else None,
                provisional_grade=grade,
                provisional_score=score,
                provisional_probability=probability,
            )


def _change(decision: Decision, alone: float, blended: float) -> str | None:
    """A row whose verdict depends on the rest of the batch says so."""
    if alone == blended:
        return None
    before, after = ((decision.grades(np.array(s)), decision.refers(s)) for s in (alone, blended))
    if before == after:
        return None
    referral = ", and is referred" if before[1] and decision.screening else ""
    return f"blended with the other eye; alone it gets grade {before[0]}{referral}"

"""Grades of macular oedema in a label file."""

from collections.abc import Sequence

from lcl_core.data.headers import NO, UNKNOWN, YES
from lcl_core.data.scale import plain, whole_number
from lcl_core.data.tables import Row, Vocabulary
from lcl_core.errors import examples
from lcl_core.support.progress import log

#: IDRiD's and Messidor's risks: no hard exudates, some, and some within a disc's diameter of the
#: fovea. The last is referred.
NO_EXUDATES, ELSEWHERE, AT_MACULA = range(3)

_NAMES = ("macular_oedema", "macular_edema", "oedema", "edema", "dmo", "dme")
_RISKS = [form.format(name) for form in ("risk_of_{}", "{}_risk") for name in _NAMES]
_OTHERS = [
    form.format(name)
    for form in ("adjudicated_{}", "{}_grade", "{}_level", "referable_{}", "diabetic_{}", "{}")
    for name in _NAMES
]
#: A risk is from 0 to 2. Any other column says yes or no, unless it holds a 2.
OEDEMA_COLUMNS: Vocabulary = {
    "oedema_risk": [[header] for header in _RISKS],
    "oedema": [[header] for header in _OTHERS],
}
_WORDS = dict.fromkeys([*YES, "present"], AT_MACULA)
_WORDS |= dict.fromkeys([*NO, "none", "absent"], NO_EXUDATES)
_BLANK = {*UNKNOWN, "u", "ungradable", "ungradeable"} - {*_WORDS}


def oedema_risks(rows: Sequence[Row]) -> list[int | None]:
    """Of rows that were read with `OEDEMA_COLUMNS`. None where there is no grade; yes is 2."""
    role = "oedema_risk" if any(row["oedema_risk"] for row in rows) else "oedema"
    numbers = [whole_number(row[role]) for row in rows]
    graded = role == "oedema_risk" or AT_MACULA in numbers
    risks = {0: NO_EXUDATES, 1: ELSEWHERE if graded else AT_MACULA, 2: AT_MACULA}
    read = [
        _WORDS.get(plain(row[role])) if number is None else risks.get(number)
        for row, number in zip(rows, numbers, strict=True)
    ]
    unread = (row for row, risk in zip(rows, read, strict=True) if risk is None)
    if odd := [row for row in unread if plain(row[role]) not in _BLANK]:
        # The other numbers of an unknown scale would be misread too.
        log.warning(
            "%s: oedema is not scored, since its grades must be 0, 1 and 2, or yes and no: %s",
            odd[0].where,
            examples(sorted({row[role] for row in odd})),
        )
        return [None] * len(rows)
    return read

"""The ids that patients go by in a grader's output. None of this changes who is with whom."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

from lcl_core.data.dicom_header import read_patient_id
from lcl_core.data.identity import DICOM, TABLE
from lcl_core.data.name_ids import collect
from lcl_core.data.names import one_spelling
from lcl_core.data.records import Photo

_NUMBERED = re.compile(rf"{DICOM}-(\d{{1,9}})$")


def patient_ids(
    photos: Sequence[Photo], earlier: Sequence[str | None], used: Iterable[str], dicom_ids: bool
) -> list[str | None]:
    """A table's id comes first, and then the one that a photograph had `earlier`.

    A new patient gets no number that has been `used` for another.
    """
    stated = {one_spelling(p.patient) for p in photos if p.patient and _is_listed(p)}
    ids = _without_needless_folders([photo.patient for photo in photos], stated)
    ids = _with_dicom_ids(photos, ids) if dicom_ids else ids
    shown = {one_spelling(p): p for p in ids if p and one_spelling(p) in stated}
    taken = set(stated)

    def give(patient: str, name: str) -> None:
        shown[one_spelling(patient)] = name
        taken.add(one_spelling(name))

    for patient, old in zip(ids, earlier, strict=True):
        if (
            patient
            and old
            and one_spelling(patient) not in shown
            and one_spelling(old) not in taken
        ):
            give(patient, old)
    numbers = count(1 + max((int(m[1]) for old in used if (m := _NUMBERED.search(old))), default=0))
    for patient in ids:
        if patient and one_spelling(patient) not in shown:
            name = first = _NUMBERED.sub(lambda _: f"{DICOM}-{next(numbers)}", patient)
            namesakes = count(2)
            while one_spelling(name) in taken:
                name = f"{first} ({next(namesakes)})"
            give(patient, name)
    return [shown[one_spelling(patient)] if patient else None for patient in ids]


def _is_listed(photo: Photo) -> bool:
    return bool(photo.identity and photo.identity.source == TABLE)


def _without_needless_folders(ids: Sequence[str | None], stated: set[str]) -> list[str | None]:
    """One id in two folders does not rename everyone else."""
    short = {each: each.rpartition("/")[2] for each in ids if each}
    uses = Counter(map(one_spelling, short.values()))
    return [
        short[each]
        if each and uses[one_spelling(short[each])] == 1 and one_spelling(each) not in stated
        else each
        for each in ids
    ]


def _with_dicom_ids(photos: Sequence[Photo], patients: Sequence[str | None]) -> list[str | None]:
    """The same people under their DICOM ids. Those who share an id stay apart."""
    ids = collect(
        (patient, read_patient_id(photo.path) or None)
        for photo, patient in zip(photos, patients, strict=True)
        if not _is_listed(photo)
    )
    shown = {patient: min(ids[patient], default=patient) for patient in patients if patient}
    sharing = collect((one_spelling(new), old) for old, new in shown.items())
    names: dict[str | None, str] = {
        old: new if len(sharing[one_spelling(new)]) == 1 or new == old else f"{new} ({old})"
        for old, new in shown.items()
    }
    return [names.get(patient) for patient in patients]

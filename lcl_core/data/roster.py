"""Whose photographs a grader was handed, and whose are listed but absent."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lcl_core.data.dicom_header import Header
from lcl_core.data.given import NamedPhoto
from lcl_core.data.grades import MISSING, Grade
from lcl_core.data.identity import identify
from lcl_core.data.labels import Label, read_patients
from lcl_core.data.lookup import NameIndex
from lcl_core.data.names import one_spelling
from lcl_core.data.patient_ids import patient_ids
from lcl_core.data.records import Photo
from lcl_core.errors import LclError
from lcl_core.files import StrPath


@dataclass(frozen=True, slots=True)
class Known:
    """What an earlier night found out about a photograph, whose file or table may be gone."""

    image: str | None = None
    #: The id that it was shown under, unless a table gave that.
    patient: str | None = None
    #: The patient and the eye that a table gave.
    listed: tuple[str | None, str | None] = (None, None)
    #: Sealed with the site's key.
    header: Header | None = None


@dataclass(frozen=True)
class Earlier:
    """What earlier nights add to a roster."""

    known: Sequence[Known]
    #: The photographs that were not given tonight, and those of them that no longer exist.
    carried: frozenset[Path] = frozenset()
    gone: frozenset[Path] = frozenset()
    absent: Sequence[Label] = ()
    #: Every id that has been shown.
    ids: Iterable[str] = ()
    #: In place of reading them from the files.
    headers: Mapping[Path, Header] | None = None


@dataclass(frozen=True)
class Roster:
    #: A row with no grade yet for each photograph, and then for each listed one that is absent.
    rows: list[Grade]
    #: For the next night.
    known: list[Known]
    absent: list[Label]


def roster(
    named: Sequence[NamedPhoto], table: StrPath | None = None, dicom_ids: bool = False
) -> list[Grade]:
    return continued_roster(named, table, dicom_ids, Earlier([Known()] * len(named))).rows


def continued_roster(
    named: Sequence[NamedPhoto], table: StrPath | None, dicom_ids: bool, earlier: Earlier
) -> Roster:
    paths = [n.source if isinstance(n.source, Path) else Path("/", n.name) for n in named]
    listed, absent = _listed(read_patients(Path(table)) if table else [], paths, earlier)
    stated = (Photo(path, patient=listed[path][0], eye=listed[path][1]) for path in paths)
    photos = identify(list(stated), earlier.headers)
    ids = patient_ids(photos, [known.patient for known in earlier.known], earlier.ids, dicom_ids)
    rows, known = [], []
    for each, photo, patient, old in zip(named, photos, ids, earlier.known, strict=True):
        patient = patient or (old.patient if old.header and photo.path in earlier.gone else None)
        rows.append(Grade(each.name, patient=patient, eye=photo.eye, note=_doubt(photo)))
        own = listed[photo.path]
        known.append(Known(each.name, None if own[0] else patient, own, old.header))
    return Roster(rows + _missing(absent, rows), known, absent)


def _listed(
    labels: Sequence[Label], paths: Sequence[Path], earlier: Earlier
) -> tuple[dict[Path, tuple[str | None, str | None]], list[Label]]:
    """Each photograph's patient and eye by the tables, and the rows that name no photograph."""
    listed = {path: known.listed for path, known in zip(paths, earlier.known, strict=True)}
    owners = {path: _who(patient) for path, (patient, _) in listed.items() if patient}
    found, absent = _find(labels, [path for path in listed if path not in earlier.carried], owners)
    past, absent = _find(absent, [p for p in listed if p in earlier.carried], owners, relist=False)
    found |= past
    # A table that lists an eye again replaces what earlier ones said was to come of it.
    again = {(_who(label.patient), label.eye) for label in labels}
    awaited = [each for each in earlier.absent if (_who(each.patient), each.eye) not in again]
    unclaimed = [path for path in listed if path not in found and not any(listed[path])]
    # Rows of several nights may be ambiguous, and nobody can correct them: they go on waiting.
    with suppress(LclError):
        late, awaited = _find(awaited, unclaimed, {})
        found |= late
    listed |= {path: (label.patient, label.eye) for path, label in found.items()}
    return listed, awaited + absent


def _find(
    labels: Sequence[Label], paths: Sequence[Path], owners: Mapping[Path, str], relist: bool = True
) -> tuple[dict[Path, Label], list[Label]]:
    """The row of each path that has one, and the rows that name none of them.

    Names come round again, so a file that earlier nights gave to another of the `owners` is the
    last to be meant, and only if a row may `relist` it.
    """
    if not labels:
        return {}, []

    def is_free(label: Label, path: Path) -> bool:
        return path not in owners or owners[path] == _who(label.patient)

    index = NameIndex((path.as_posix(), path) for path in paths)
    index = index.for_table([label.image for label in labels if label.image])
    found: dict[Path, Label] = {}
    absent = []
    for label in labels:
        free = partial(is_free, label)
        may_match = label.image and (relist or any(map(free, index.candidates(label.image))))
        path = index.one(label.image, label.where, free) if may_match else None
        if path is None:
            absent.append(label)
            continue
        first = found.setdefault(path, label)
        for role in ("patient", "eye"):
            one, other = getattr(first, role), getattr(label, role)
            if one and other and one_spelling(one) != one_spelling(other):
                raise LclError(
                    f"{label.where}: {label.image} is listed under the {role} {other}, and under "
                    f"{one} in {first.where}. Correct one of the rows."
                )
        found[path] = replace(
            first, patient=first.patient or label.patient, eye=first.eye or label.eye
        )
    return found, absent


def _who(patient: str | None) -> str:
    return one_spelling(patient or "")


def _missing(absent: Sequence[Label], present: Sequence[Grade]) -> list[Grade]:
    """A row that names no file adds nothing if its patient and eye have a photograph."""
    have = {(_who(row.patient), eye) for row in present for eye in (row.eye, None)}
    listed = identify([Photo(Path("/", x.image), patient=x.patient, eye=x.eye) for x in absent], {})
    rows = [
        Grade(label.image, status=MISSING, patient=photo.patient, eye=photo.eye)
        for label, photo in zip(absent, listed, strict=True)
        if label.image or (photo.patient and (one_spelling(photo.patient), photo.eye) not in have)
    ]
    return [row.noting("listed, but no such file was given") for row in dict.fromkeys(rows)]


def _doubt(photo: Photo) -> str | None:
    disagree = photo.identity and photo.identity.eyes_disagree
    return "its name, table or DICOM header disagree about the eye" if disagree else None

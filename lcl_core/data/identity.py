"""Decides who each photograph shows, from tables, DICOM headers, file names and folders.

There are two answers. `Photo.patient` is strict: in doubt it keeps people apart, so that nobody
is cleared by another's eye. `Identity.keys` are for splits: in doubt they join.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lcl_core.data.dicom_header import Header, hashed
from lcl_core.data.name_ids import collect
from lcl_core.data.names import one_spelling
from lcl_core.data.patient_evidence import (
    TOO_MANY_PATIENTS,
    Evidence,
    gather,
    patients_in_paths,
    without_constants,
)
from lcl_core.data.patient_folders import Parts
from lcl_core.data.records import Dataset, Identity, MarkSet, Photo

TABLE, DICOM, NAME, FOLDER = "table", "dicom", "name", "folder"


def identified_dataset(dataset: Dataset) -> Dataset:
    return replace(dataset, photos=identify(dataset.photos))


def identified_marks(marks: MarkSet) -> MarkSet:
    photos = zip(marks.photos, identify([each.photo for each in marks.photos]), strict=True)
    return replace(marks, photos=[replace(each, photo=photo) for each, photo in photos])


def as_stated(photo: Photo) -> Photo:
    """As its reader gave it."""
    if (known := photo.identity) is None:
        return photo
    return replace(photo, patient=known.stated_patient, eye=known.stated_eye, identity=None)


def identify(photos: Sequence[Photo], headers: Mapping[Path, Header] | None = None) -> list[Photo]:
    """The photographs of one set, with all that can be told of their patients and eyes.

    DICOM headers are read from the files, unless `headers` has all that there are.
    """
    evidence = gather([as_stated(photo) for photo in photos], headers)
    in_paths = patients_in_paths(evidence)
    evidence = without_constants(evidence, in_paths)
    candidates = _candidates(evidence)
    rows = zip(
        evidence, _strict(evidence, in_paths), candidates, _keys(evidence, candidates), strict=True
    )
    result = []
    for each, patient, ids, keys in rows:
        stated, from_name = each.photo, each.in_name.eye
        eyes = {stated.eye, each.header.eye} - {None}
        eyes = eyes if eyes and each.name.faint else (eyes | {from_name}) - {None}
        # A lone letter joins, in case it is an eye, but does not show that patients are known.
        known = patient or each.place.patient or not each.name.faint
        identity = Identity(
            keys=keys,
            source=next(iter(ids), None) if known else None,
            stated_patient=stated.patient,
            stated_eye=stated.eye,
            eyes_disagree=len(eyes) > 1,
        )
        eye = eyes.pop() if len(eyes) == 1 else None
        result.append(replace(stated, patient=patient, eye=eye, identity=identity))
    return result


def _strict(evidence: list[Evidence], in_paths: list[tuple[Parts, str] | None]) -> list[str | None]:
    scopes = collect((one_spelling(path[1]), path[0]) for path in in_paths if path)
    # One id in two folders: each folder may number its own patients.
    clash = any(len(some) > 1 for some in scopes.values())
    stated = (each.photo.patient for each in reversed(evidence))
    spelt: dict[tuple[Parts, str], str] = {((), one_spelling(p)): p for p in stated if p}
    named: list[str | None] = []
    for each, path in zip(evidence, in_paths, strict=True):
        if each.photo.patient:
            path = (), each.photo.patient
        elif path and not clash:
            path = (), path[1]
        key = path and (path[0], one_spelling(path[1]))
        named.append(spelt.setdefault(key, "/".join([*path[0], path[1]])) if path and key else None)
    return _with_dicom(evidence, named)


def _with_dicom(evidence: list[Evidence], named: list[str | None]) -> list[str | None]:
    """A table decides. Otherwise one patient takes the agreement of the header and the path."""
    named_well = [
        None if each.name.counted and not (each.photo.patient or each.place.sure) else name
        for each, name in zip(evidence, named, strict=True)
    ]
    persons = [each.header.person for each in evidence]
    names_of = collect(zip(persons, named_well, strict=True))
    persons_of = collect(zip(named_well, persons, strict=True))
    by_key = {hashed(name): name for name in named_well if name} if any(persons) else {}
    sharing = collect((each.header.key, each.header.person) for each in evidence)
    numbers = {person: n for n, person in enumerate(dict.fromkeys(filter(None, persons)), start=1)}

    def patient(each: Evidence, name: str | None, fallback: str | None) -> str | None:
        if each.photo.patient or not (person := each.header.person):
            return fallback
        label, names = f"{DICOM}-{numbers[person]}", names_of[person]
        if len({one_spelling(other.rpartition("/")[2]) for other in names}) > 1:
            return name if name and len(persons_of[name]) == 1 else f"{name or ''} {label}".strip()
        if not names and len(sharing[each.header.key]) == 1:
            names = {by_key[key]} if (key := each.header.key) in by_key else names
        only = next(iter(names)) if len(names) == 1 else None
        return only if only and persons_of[only] <= {person} else label

    return [patient(*row) for row in zip(evidence, named_well, named, strict=True)]


def _candidates(evidence: list[Evidence]) -> list[dict[str, list[str]]]:
    """The hashed ids of each photograph by their source, the best source first."""
    owners = collect(
        (possible, each.photo.patient or each.header.key)
        for each in evidence
        for possible in each.in_name.possible
    )
    folders = collect(
        (possible, each.place.patient) for each in evidence for possible in each.in_name.possible
    )

    def of_a_person(possible: str, each: Evidence) -> bool:
        of_a_shot = each.in_name.short or each.name.counted or possible.isalpha()
        if each.place.patient and (
            each.in_name.short or (of_a_shot and len(folders[possible]) > 1)
        ):
            return False
        return max(len(owners[possible]), len(folders[possible])) < TOO_MANY_PATIENTS

    def ids(each: Evidence) -> dict[str, list[str]]:
        found = {
            TABLE: [hashed(each.photo.patient)] if each.photo.patient else [],
            DICOM: [each.header.key] if each.header.key else [],
            NAME: [hashed(name) for name in each.in_name.possible if of_a_person(name, each)],
            FOLDER: [hashed(each.place.patient)] if each.place.patient else [],
        }
        return {source: some for source, some in found.items() if some}

    return [ids(each) for each in evidence]


def _keys(evidence: list[Evidence], candidates: list[dict[str, list[str]]]) -> list[frozenset[str]]:
    """An id joins its like from any source, unless the two sources plainly number differently.

    If `12_left` is patient 7 in the table, and `7_left` patient 30, the two 7s are two people.
    """
    differing = {
        (source, key)
        for ids in candidates
        for key in next(iter(ids.values()), [])
        for source, own in ids.items()
        if key not in own
    }
    exported = {each.name.stem for each in evidence if each.name.exported}
    result = []
    for each, ids in zip(evidence, candidates, strict=True):
        pairs = [(source, key) for source, some in ids.items() for key in some]
        keys = {f"{source}:{key}" for source, key in pairs}
        keys |= {key for source, key in pairs if (source, key) not in differing}
        # An exporter's altered copies of one picture may be too unlike for their fingerprints.
        if each.name.stem in exported and not ids:
            keys.add(f"original:{hashed(each.name.stem)}")
        result.append(frozenset(keys))
    return result

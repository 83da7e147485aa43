"""All that the photographs of one set show of their patients, before it is weighed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from lcl_core.data.dicom_header import Header, hashed, read_header
from lcl_core.data.lookup import photo_stem
from lcl_core.data.name_ids import NameId, collect, name_ids
from lcl_core.data.names import Name, eye_of_folder, read_name
from lcl_core.data.patient_folders import Parts, Place, places
from lcl_core.data.records import Photo

#: An id that so many known patients share is a view's name, or an anonymiser's constant.
TOO_MANY_PATIENTS = 4
#: A whole set with one DICOM id and more photographs than this is not one person.
_MOST_OF_ONE_PERSON = 60


@dataclass(frozen=True, slots=True)
class Evidence:
    photo: Photo
    header: Header
    name: Name
    in_name: NameId
    place: Place


def gather(photos: list[Photo], headers: Mapping[Path, Header] | None) -> list[Evidence]:
    names = [read_name(photo_stem(photo.path.name)) for photo in photos]
    folders = [photo.path.parts[-3:-1] for photo in photos]
    eyes = {
        some: next(filter(None, map(eye_of_folder, reversed(some))), None) for some in {*folders}
    }
    ids = name_ids(names, [eyes[some] for some in folders])
    located = places(photos, ids, [name.counted for name in names])
    find, empty = read_header if headers is None else headers.get, Header(None, None, None)
    return [
        Evidence(photo, find(photo.path) or empty, name, in_name, place)
        for photo, name, in_name, place in zip(photos, names, ids, located, strict=True)
    ]


def patients_in_paths(evidence: list[Evidence]) -> list[tuple[Parts, str] | None]:
    """Each id with the folders that it lies in."""

    def patient(each: Evidence) -> tuple[Parts, str] | None:
        place, exact = each.place, each.in_name.exact
        if place.patient:
            same = exact and hashed(exact) == hashed(place.patient)
            # A longer number in the name could be another patient's, filed in this folder.
            minor = each.in_name.short or each.name.counted or not exact or exact.isalpha()
            if same or (place.sure and minor):
                return place.above, place.patient
        return (place.scope, exact) if exact else None

    return [patient(each) for each in evidence]


def without_constants(
    evidence: list[Evidence], in_paths: list[tuple[Parts, str] | None]
) -> list[Evidence]:
    """Forgets a DICOM id that an export wrote into everyone's files."""
    keys = Counter(each.header.key for each in evidence if each.header.key)
    people = collect(
        (each.header.key, each.photo.patient or (None if each.name.counted else path and path[1]))
        for each, path in zip(evidence, in_paths, strict=True)
    )
    constant = {
        key
        for key, count in keys.items()
        if (len(people[key]) >= TOO_MANY_PATIENTS and count > keys.total() / 2)
        or _MOST_OF_ONE_PERSON < count == len(evidence)
    }
    return [
        replace(each, header=Header(None, None, each.header.eye))
        if each.header.key in constant
        else each
        for each in evidence
    ]

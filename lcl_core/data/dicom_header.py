"""The patient and the eye in a DICOM file's header."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lcl_core.data.names import loose_spelling, one_spelling
from lcl_core.data.scale import plain
from lcl_core.files import digest
from lcl_core.imaging.decode import is_dicom

#: What anonymisers leave in the place of an id.
_PLACEHOLDER = re.compile(
    r"0*|x+|na|none|null|noid|id|unknown|anon(ymous|ymi[sz]ed)?|deidentified|removed|redacted"
    r"|patient(id)?|default|dummy|test"
)
_DETAILS = ("IssuerOfPatientID", "PatientName", "PatientBirthDate")
_SIDES = ("ImageLaterality", "Laterality")


@dataclass(frozen=True, slots=True)
class Header:
    """Holds hashes only, so it can be stored."""

    #: `hashed` of the PatientID.
    key: str | None
    #: Also tells apart people to whom two clinics gave one id.
    person: str | None
    eye: str | None


@lru_cache(maxsize=1024)
def hashed(patient: str) -> str:
    """The same for every spelling of an id."""
    return digest(loose_spelling(patient))


def read_header(path: Path) -> Header | None:
    if (elements := _elements(path)) is None:
        return None
    sides = {{"l": "left", "r": "right"}.get(plain(elements[name])) for name in _SIDES} - {None}
    eye, patient = sides.pop() if len(sides) == 1 else None, elements["PatientID"]
    if _PLACEHOLDER.fullmatch(plain(patient)):
        return Header(None, None, eye)
    person = digest([one_spelling(patient), *(plain(elements[name]) for name in _DETAILS)])
    return Header(hashed(patient), person, eye)


def read_patient_id(path: Path) -> str:
    """In clear, for a user who asks for it."""
    return (_elements(path) or {}).get("PatientID", "")


def _elements(path: Path) -> dict[str, str] | None:
    names = ["PatientID", *_DETAILS, *_SIDES]
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            if not is_dicom(file.read(132)):
                return None
        import pydicom

        dataset = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=names)
        return {name: str(dataset.get(name) or "").strip() for name in names}
    except Exception:  # A damaged file fails in any way, and is reported when it is decoded.
        return None

"""Sorts tonight's files and earlier nights' into those that need grading and those that do not."""

import hmac
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lcl_core.data.dicom_header import Header, read_header
from lcl_core.data.file_changes import after_moves, is_same, stat_of
from lcl_core.data.given import NamedPhoto, real_place, told_apart
from lcl_core.data.grades import PENDING, UNREAD, Grade
from lcl_core.data.journal import Entry, Journal
from lcl_core.data.roster import Earlier, Known
from lcl_core.data.site_key import obtain_site_key
from lcl_core.errors import LclError


@dataclass(frozen=True)
class Intake:
    named: list[NamedPhoto]
    #: One for each of `named`. Those to be graded are `PENDING`.
    entries: list[Entry]
    earlier: Earlier


def take_in(
    given: Sequence[NamedPhoto], record: Journal, graded: Sequence[Entry], reuse: bool, carry: bool
) -> Intake:
    """`record` is of the last finished job, and `graded` of one that was stopped since.

    The record always lends its ids. With `reuse` it lends its rows, and with `carry` also the
    photographs that are not given again, which then come first.
    """
    tonight = by_place(given)
    old = after_moves({entry.file: entry for entry in record.entries}, tonight)
    files = _carried(old, tonight) | tonight if carry else tonight
    started = {entry.file: entry for entry in graded}
    entries, gone = [], set()
    for file, photo in files.items():
        entry = Entry(file, os.path.abspath(_path(photo)), stat_of(file), Grade("", status=PENDING))
        if file not in tonight and not entry.stat:
            gone.add(_path(photo))
            entries.append(old[file])
            continue
        if before := old.get(file):
            same = is_same(before, entry)
            entry = replace(entry, known=_still_known(before, photo, same, carry))
            entry = _with_row_of(before, entry) if reuse and same else entry
        if (before := started.get(file)) and is_same(before, entry):
            entry = _with_row_of(before, entry)
        entries.append(entry)
    named = told_apart(list(files.values()), [entry.known.image for entry in entries])
    paths = [_path(each) for each in named]
    headers, known = _headers(paths, [entry.known for entry in entries], gone)
    earlier = Earlier(
        known,
        frozenset(_path(photo) for file, photo in files.items() if file not in tonight),
        frozenset(gone),
        record.absent if carry else (),
        [
            entry.known.patient
            for entry in old.values()
            if entry.known.patient and (carry or entry.file in files)
        ],
        headers,
    )
    return Intake(named, entries, earlier)


def by_place(given: Sequence[NamedPhoto]) -> dict[str, NamedPhoto]:
    """A file that is given twice counts once."""
    photos: dict[str, NamedPhoto] = {}
    for each in given:
        photos.setdefault(real_place(_path(each)), each)
    return photos


def _path(photo: NamedPhoto) -> Path:
    if not isinstance(photo.source, Path):
        raise LclError("A job grades files and folders. For arrays and images, use Grader.grade.")
    return photo.source


def _with_row_of(before: Entry, now: Entry) -> Entry:
    return now if before.row.status in UNREAD else replace(now, row=before.row)


def _still_known(before: Entry, photo: NamedPhoto, same: bool, carry: bool) -> Known:
    known = replace(before.known, header=None)
    if not same and before.row.score is not None:
        # Another picture under the same name may be another person's. Its old header will tell.
        known = replace(before.known, listed=(None, None))
    if carry:
        return known
    # A new table takes over nothing but ids, and only those of files that are given as before.
    as_before = known.image in (photo.name, _path(photo).as_posix())
    return replace(known, listed=(None, None)) if as_before else Known()


def _carried(old: Mapping[str, Entry], tonight: Mapping[str, NamedPhoto]) -> dict[str, NamedPhoto]:
    def photo(entry: Entry) -> NamedPhoto:
        # A link such as `today` may lead elsewhere by now.
        path = Path(entry.path if real_place(Path(entry.path)) == entry.file else entry.file)
        return NamedPhoto(entry.known.image or path.name, path)

    return {file: tonight.get(file) or photo(entry) for file, entry in old.items()}


def _headers(
    paths: Sequence[Path], known: Sequence[Known], gone: set[Path]
) -> tuple[dict[Path, Header], list[Known]]:
    """All DICOM headers, and `known` with them sealed: a plain hash would give away a short id.

    A seal is enough to match a file that is gone with its fellow eye.
    """
    headers = {path: header for path in paths if path not in gone and (header := read_header(path))}
    hashes = {each for header in headers.values() for each in (header.key, header.person) if each}
    try:
        key = obtain_site_key() if hashes else b""
    except LclError:  # With nowhere to keep a key, such a pair is not matched, and goes to review.
        hashes = set()
    seals: dict[str | None, str] = {
        h: hmac.digest(key, h.encode(), "sha256").hex()[:16] for h in hashes
    }
    opened: dict[str | None, str | None] = {seal: each for each, seal in seals.items()}
    sealed = []
    for path, each in zip(paths, known, strict=True):
        if path not in gone:
            own = headers.get(path)
            new = own and Header(seals.get(own.key), seals.get(own.person), own.eye)
            is_same_person = not each.header or (
                new and new.person and new.person == each.header.person
            )
            each = replace(each, header=new, patient=each.patient if is_same_person else None)
        elif old := each.header:
            headers[path] = Header(
                opened.get(old.key, old.key), opened.get(old.person, old.person), old.eye
            )
        sealed.append(each)
    return headers, sealed

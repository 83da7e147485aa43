"""Whom a job's table will hold: tonight's photographs, and all that earlier nights must keep."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lcl_core.data.file_changes import is_same, stat_of
from lcl_core.data.given import NamedPhoto
from lcl_core.data.intake import Intake, by_place, take_in
from lcl_core.data.journal import Entry, Journal
from lcl_core.data.names import one_spelling
from lcl_core.data.roster import Known, Roster, continued_roster
from lcl_core.errors import examples, printable
from lcl_core.files import StrPath
from lcl_core.support.progress import log


def enrol(
    given: Sequence[NamedPhoto],
    patients: StrPath | None,
    record: Journal,
    progress: Journal,
    append: bool,
    carry: bool,
) -> tuple[Intake, Roster]:
    """`progress` has tonight's settings. For `record` and `carry`, see `take_in`."""
    if append and (left := _left_behind(progress, record if carry else None, given)):
        _warn("Taken over from the stopped job, though not given again", left)
        record, carry = replace(progress, entries=[*progress.entries, *progress.added]), True
    reuse = append and record.settings == progress.settings
    dicom_ids = progress.settings["dicom_ids"]

    def enrolled(record: Journal) -> tuple[Intake, Roster]:
        intake = take_in(given, record, progress.added, reuse, carry)
        roster = continued_roster(intake.named, patients, dicom_ids, intake.earlier)
        entries = [replace(e, known=k) for e, k in zip(intake.entries, roster.known, strict=True)]
        return replace(intake, entries=entries), roster

    intake, roster = enrolled(record)
    old = {entry.file: entry for entry in record.entries} if carry else {}
    pairs = [(old[now.file], now) for now in intake.entries if now.file in old]
    others = [(was, now) for was, now in pairs if _is_anothers(was.known, now.known)]
    # A camera's names come round again, and one patient's row must not replace another's.
    if aside := {was.file: _set_aside(was) for was, now in others if not is_same(was, now)}:
        intake, roster = enrolled(replace(record, entries=[*(old | aside).values()]))
    _tell(intake, progress, [(was, now) for was, now in pairs if was.file not in aside])
    return intake, roster


def _left_behind(
    progress: Journal, record: Journal | None, given: Sequence[NamedPhoto]
) -> list[str | None]:
    """What a stopped job set out to append, and tonight's would otherwise forget."""
    recorded = {entry.file: entry.stat for entry in record.entries} if record else {}
    planned = [entry for entry in progress.entries if recorded.get(entry.file) != entry.stat]
    tonight = by_place(given) if planned else {}
    return [e.known.image for e in planned if e.file not in tonight or stat_of(e.file) != e.stat]


def _is_anothers(before: Known, now: Known) -> bool:
    if listed := before.listed[0]:
        return one_spelling(listed) != one_spelling(now.listed[0] or now.patient or "")
    person = before.header and before.header.person
    return bool(person) and person != (now.header and now.header.person)


def _set_aside(entry: Entry) -> Entry:
    """As a deleted file. A visit's folder changes nothing that its path says of patient and eye."""
    path = Path(entry.file)
    file = str(path.parent / f"visit {max(entry.stat, default=0)}" / path.name)
    return replace(entry, file=file, path=file)


def _tell(intake: Intake, progress: Journal, pairs: Sequence[tuple[Entry, Entry]]) -> None:
    gone = [each.name for each in intake.named if each.source in intake.earlier.gone]
    _warn("No longer there, and kept in the table", gone)
    changed = [was for was, now in pairs if was.row.digest and was.row.digest != now.row.digest]
    _warn("Changed, so that their rows are replaced", [each.known.image for each in changed])
    relisted = [
        was for was, now in pairs if was.known.listed[0] and _is_anothers(was.known, now.known)
    ]
    _warn("Now another patient's", [each.known.image for each in relisted])
    started, files = ({entry.file for entry in each} for each in (progress.added, intake.entries))
    if started - files:
        log.warning(
            "%d files of the stopped job were not given again, and get no row.",
            len(started - files),
        )
    if started & files:
        log.info("Resuming after %d photographs.", len(started & files))


def _warn(what: str, names: Sequence[str | None]) -> None:
    if names:
        log.warning("%s: %s", what, printable(examples(names)))

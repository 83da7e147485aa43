"""What a grading job keeps beside its table: a line of JSON for each photograph."""

import base64
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from lcl_core.data.dicom_header import Header
from lcl_core.data.findings import Lesions, Masks
from lcl_core.data.grade_table import record_of
from lcl_core.data.grades import Grade
from lcl_core.data.labels import Label
from lcl_core.data.roster import Known
from lcl_core.errors import LclError
from lcl_core.files import replacing, writing_to
from lcl_core.imaging.picture import Crop
from lcl_core.support.formats import check_stamp, stamp
from lcl_core.support.progress import log

_FORMAT = "job"
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, RecursionError)
_FIELDS = [each.name for each in fields(Grade)]


@dataclass(frozen=True, slots=True)
class Entry:
    #: Where the file really lies, and the absolute path by which it was given.
    file: str
    path: str
    #: Its size and times from before it was read, or nothing if it could not be found.
    stat: list[int]
    #: From `Grader.scored`, with no patient: that and the fellow eye may change on a later night.
    row: Grade
    known: Known = field(default_factory=Known)


@dataclass(frozen=True)
class Journal:
    #: The model's digest, and all else that changes rows.
    settings: dict[str, Any]
    entries: Sequence[Entry] = ()
    #: Rows of tables of patients whose photographs have not come.
    absent: Sequence[Label] = ()
    #: What a job has graded since it began.
    added: Sequence[Entry] = ()

    def write(self, path: Path) -> None:
        absent = [[each.image, each.patient, each.eye] for each in self.absent]
        head = {"settings": self.settings, "count": len(self.entries), "absent": absent}
        with replacing(path) as scratch, scratch.open("w", encoding="ascii") as file:
            file.write(json.dumps(stamp(_FORMAT) | head))
            file.writelines(map(_line, [*self.entries, *self.added]))


def read_journal(path: Path) -> Journal | None:
    """Of the lines that were added later, those that a stop has cut short are passed over."""
    if not path.is_file():
        return None
    damaged = LclError(f"{path}: is damaged. Restore it, or grade everything without --append.")
    with path.open("rb") as file:
        try:
            check_stamp(head := json.loads(file.readline()), _FORMAT, path)
            entries = [_entry(file.readline()) for _ in range(head["count"])]
            absent = [Label(name, None, str(path), None, *who) for name, *who in head["absent"]]
            journal = Journal(dict(head["settings"]), entries, absent, added := list[Entry]())
        except _DAMAGE as error:
            raise damaged from error
        for line in file:
            with suppress(*_DAMAGE):
                added.append(_entry(line))
    return journal


def earlier_record(out: Path, settings: dict[str, Any], carry: bool) -> Journal:
    """Of the job that wrote the table `out`. To `carry` its rows on, it must have `settings`."""
    if not carry:
        record = _if_readable(record_of(out))
        # The ids of an earlier table may be DICOM ids, which this one was not asked for.
        usable = record and record.settings.get("dicom_ids") == settings["dicom_ids"]
        return record if record and usable else Journal(settings)
    if not (record := read_journal(record_of(out))):
        raise LclError(
            f"{out}: cannot be added to without {record_of(out).name}, which lcl grade keeps "
            "beside it. Bring that file too, or grade everything once without --append."
        )
    if changes := [
        f"{'the model' if key == 'model' else '--' + key.replace('_', '-')} was "
        f"{record.settings.get(key)} and is now {value}"
        for key, value in settings.items()
        if record.settings.get(key) != value
    ]:
        raise LclError(
            f"{out}: its rows would not be comparable with new ones: {'; '.join(changes)}. "
            "Grade as before, choose another --out, or grade everything without --append."
        )
    return record


def earlier_progress(path: Path, settings: dict[str, Any]) -> Journal:
    progress = _if_readable(path)
    if progress and progress.settings == settings:
        return progress
    if progress and (progress.entries or progress.added):
        log.warning("The job that was stopped had another model or settings, and is not resumed.")
    return Journal(settings)


def _if_readable(path: Path) -> Journal | None:
    try:
        return read_journal(path)
    except LclError:  # It would only have saved work.
        return None


@contextmanager
def adding_to(path: Path) -> Iterator[Callable[[Entry], None]]:
    """Yields a function that hands an entry to the operating system, where no kill loses it."""
    with writing_to(path), path.open("a", encoding="ascii") as file:
        yield lambda entry: print(_line(entry), end="", file=file, flush=True)


def _line(entry: Entry) -> str:
    """The line break comes first, to part it from a line that was cut short."""
    row = {name: value for name in _FIELDS if (value := getattr(entry.row, name)) is not None}
    if lesions := entry.row.lesions:
        masks = lesions.masks
        packed = base64.b64encode(masks.packed).decode()
        outline = [packed, masks.shape, masks.crop.source, masks.crop.target, masks.size]
        row["lesions"] = [lesions.counts, lesions.areas, outline]
    content = {"file": entry.file, "path": entry.path, "stat": entry.stat, "row": row}
    return "\n" + json.dumps(content | {"known": asdict(entry.known)}, default=float)


def _entry(line: bytes) -> Entry:
    content = json.loads(line)
    row, known = _tupled(content["row"]), _tupled(content["known"])
    if "lesions" in row:
        counts, areas, (packed, shape, source, target, size) = row["lesions"]
        crop = Crop(tuple(source), tuple(target))
        masks = Masks(base64.b64decode(packed), tuple(shape), crop, size)
        row["lesions"] = Lesions(counts, areas, masks)
    known["header"] = known["header"] and Header(**known["header"])
    return Entry(content["file"], content["path"], content["stat"], Grade(**row), Known(**known))


def _tupled(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in values.items()}

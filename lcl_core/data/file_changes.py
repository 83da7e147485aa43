"""What has become of the files that a job recorded: touched, changed, moved or gone."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from lcl_core.data.grades import PENDING
from lcl_core.data.journal import Entry
from lcl_core.data.lookup import photo_stem
from lcl_core.data.name_ids import collect
from lcl_core.data.roster import Known
from lcl_core.files import file_digest
from lcl_core.imaging.decode import MAX_BYTES


def stat_of(file: str) -> list[int]:
    try:
        status = os.stat(file)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def is_same(before: Entry, now: Entry) -> bool:
    """A file that was only touched or copied again is known by its contents."""
    if before.stat == now.stat:
        return True
    if not (before.row.digest and now.stat and now.stat[0] <= MAX_BYTES):
        return False
    try:
        return file_digest(Path(now.file)).startswith(before.row.digest)
    except OSError:
        return False


def after_moves(old: dict[str, Entry], given: Collection[str]) -> dict[str, Entry]:
    """The entries by where their files are now, but for failed copies that are whole by now."""
    lost = [entry for file, entry in old.items() if file not in given and not stat_of(file)]
    if not lost:
        return old
    moved = _moved(lost, [file for file in given if file not in old])
    # When a whole folder moves, its deleted files go too, to stay with their fellow eyes.
    roots = collect((_root(old[file], file), _root(new, new.file)) for file, new in moved.items())
    for entry in lost:
        root = _root(entry, entry.file)
        if root and entry.file not in moved and len(roots[root]) == 1 and not os.path.exists(root):
            file = min(roots[root]) + entry.file.removeprefix(root)
            moved[entry.file] = entry if file in old or file in given else replace(entry, file=file)
    stems = {_stem(file) for file in given}
    whole = {e.file for e in lost if e.row.score is None and _stem(e.file) in stems}
    kept = (moved.get(file, entry) for file, entry in old.items() if file not in whole)
    return {entry.file: entry for entry in kept}


def _moved(lost: Sequence[Entry], new: Sequence[str]) -> dict[str, Entry]:
    """By their old files. Moving keeps the size, the time of modification and the contents."""
    by_time = defaultdict(list)
    for entry in lost:
        by_time[tuple(entry.stat[:2])].append(entry)
    moved = {}
    for file in new:
        if (stat := stat_of(file)) and (alike := by_time[tuple(stat[:2])]):
            entry = max(alike, key=lambda each: bool(_root(each, file)))
            now = replace(entry, file=file, stat=stat)
            if entry.row.status == PENDING or is_same(entry, now):
                alike.remove(entry)
                # A file may have been renamed because it was filed under the wrong patient.
                moved[entry.file] = now if _root(entry, file) else replace(now, known=Known())
    return moved


def _root(entry: Entry, file: str) -> str | None:
    """The folder from which `file` has the entry's name."""
    name = f"{os.sep}{entry.known.image}".replace("/", os.sep)
    return file.removesuffix(name) if file.endswith(name) else None


def _stem(file: str) -> tuple[str, str]:
    folder, name = os.path.split(file)
    return folder, photo_stem(name)

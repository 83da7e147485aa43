"""Columns that no reader asks for, such as the camera, from the tables of a data set."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lcl_core.data.headers import CAMERA, VOCABULARY
from lcl_core.data.label_layouts import unfold
from lcl_core.data.labels import split_of_file
from lcl_core.data.listing import find_files
from lcl_core.data.lookup import in_patients_folders, index_paths
from lcl_core.data.oedema_labels import OEDEMA_COLUMNS, oedema_risks
from lcl_core.data.records import Photo
from lcl_core.data.scale import load_scale
from lcl_core.data.tables import TABLE_SUFFIXES, NoHeader, Row, TableFile, Vocabulary
from lcl_core.errors import LclError, examples

#: They are read wherever a table of true grades has them.
FURTHER_COLUMNS: Vocabulary = {"camera": CAMERA, **OEDEMA_COLUMNS}
_ROLES = {role: VOCABULARY[role] for role in ("image", "patient", "eye", "grade")}


@dataclass(frozen=True)
class SetTables:
    root: Path
    #: In place of the tables in `root`.
    labels: Path | None
    #: Headers that the user gave, by role.
    named: Mapping[str, str]
    photos: Sequence[Photo]

    @cached_property
    def files(self) -> list[Path]:
        return [self.labels] if self.labels else find_files(self.root, TABLE_SUFFIXES)

    def column(self, header: str) -> dict[Path, str]:
        """For each photograph that has a value under `header`."""
        values: dict[Path, str] = {}
        for file in self.files:
            with suppress(NoHeader):
                self._read(file, [[header]], values)
        return values

    def require(self, header: str) -> dict[Path, str]:
        if not (values := self.column(header)):
            raise LclError(
                f"{self.root}: no table gives these photographs a value under '{header}'. Read: "
                f"{examples(self.files) or 'none'}. Give the one that does with --labels."
            )
        return values

    def further(self, role: str) -> dict[Path, str]:
        if role in self.named:
            return self.require(self.named[role])
        values: dict[Path, str] = {}
        for file in self.files:
            # Nobody asked for this column, so a stray table that cannot be read stops nothing.
            with suppress(LclError):
                self._read(file, FURTHER_COLUMNS[role], values)
        return values

    def oedema(self) -> dict[Path, int | None]:
        cells = {role: self.further(role) for role in OEDEMA_COLUMNS}
        paths = [photo.path for photo in self.photos]
        rows = [Row(str(p), {role: own.get(p, "") for role, own in cells.items()}) for p in paths]
        return dict(zip(paths, oedema_risks(rows), strict=True))

    def _read(self, file: Path, headers: Sequence[Sequence[str]], values: dict[Path, str]) -> None:
        named = {role: header for role, header in self.named.items() if role in _ROLES}
        rows = unfold(TableFile(file), _ROLES | {"value": headers}, named, "value", load_scale())
        rows = [row for row in rows if row["value"] and row["image"]]
        splits = {photo.path: photo.split for photo in self.photos}
        names = in_patients_folders([(r["image"], r["patient"] or None) for r in rows], [*splits])
        index = index_paths([*splits]).for_table(names)
        split = split_of_file(file, self.root if file.is_relative_to(self.root) else file.parent)
        for name, row in zip(names, rows, strict=True):
            # Among namesakes, a table speaks of its own folder and its own split.
            found = index.candidates(name)
            found = [path for path in found if path.is_relative_to(file.parent)] or found
            found = [path for path in found if splits[path] == split] or found
            if len(found) == 1 and values.setdefault(found[0], row["value"]) != row["value"]:
                raise LclError(
                    f"{row.where}: {name} has '{row['value']}' here, and '{values[found[0]]}' in "
                    "another row or table. Give the one table to read with --labels."
                )

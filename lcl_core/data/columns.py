"""A column that no reader asks for, such as the camera, from the tables of a data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lcl_core.data.headers import VOCABULARY
from lcl_core.data.label_layouts import unfold
from lcl_core.data.labels import split_of, split_of_file
from lcl_core.data.lookup import in_patients_folders, index_paths
from lcl_core.data.scale import load_scale
from lcl_core.data.tables import NoHeader, TableFile
from lcl_core.errors import LclError


def column_values(
    tables: Sequence[Path],
    headers: Sequence[Sequence[str]],
    named: Mapping[str, str],
    paths: Sequence[Path],
    root: Path,
) -> dict[Path, str]:
    """For each of `paths` that a table with one of `headers` lists. `named` is as for labels."""
    roles = {role: VOCABULARY[role] for role in ("image", "patient", "eye", "grade")}
    named, index = {role: named[role] for role in named if role in roles}, index_paths(paths)
    values: dict[Path, str] = {}
    for table in tables:
        try:
            rows = unfold(
                TableFile(table), roles | {"value": headers}, named, "value", load_scale()
            )
        except NoHeader:
            continue
        rows = [row for row in rows if row["value"] and row["image"]]
        names = in_patients_folders([(row["image"], row["patient"] or None) for row in rows], paths)
        own, split = index.for_table(names), _split(table, root)
        for name, row in zip(names, rows, strict=True):
            found = own.candidates(name)
            if len(found) > 1:
                beside = [path for path in found if path.is_relative_to(table.parent)] or found
                found = [p for p in beside if split and _split(p, root) == split] or beside
            if len(found) == 1 and values.setdefault(found[0], row["value"]) != row["value"]:
                raise LclError(
                    f"{row.where}: {name} has '{row['value']}' here, and '{values[found[0]]}' in "
                    "another row or table. Give the one table to read with --labels."
                )
    return values


def _split(path: Path, root: Path) -> str | None:
    return (
        (split_of(path, root) or split_of_file(path, root)) if path.is_relative_to(root) else None
    )

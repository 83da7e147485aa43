"""Label files, and joining them to photographs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lcl_core.data.headers import NO, UNKNOWN, VOCABULARY, words
from lcl_core.data.label_layouts import refuse_yes_or_no, unfold
from lcl_core.data.lookup import EYES, in_patients_folders, index_paths, photo_stem
from lcl_core.data.names import one_spelling
from lcl_core.data.records import Dataset, Photo, Split, counted
from lcl_core.data.scale import Scale, load_scale, plain
from lcl_core.data.selection import chosen_problem, is_mark
from lcl_core.data.tables import Row, TableFile, Vocabulary
from lcl_core.errors import LclError, examples, suggest
from lcl_core.support.progress import log

FOLDER_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "trainset", "trainingset", "trainimages"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validationset", "dev", "valimages"], "val"),
    **dict.fromkeys(["test", "testing", "testset", "testingset", "holdout", "testimages"], "test"),
}
#: Kaggle's two leaderboards serve the literature as EyePACS's validation and test sets.
_CELL_SPLITS: dict[str, Split] = {**FOLDER_SPLITS, "public": "val", "private": "test"}


@dataclass(frozen=True, slots=True)
class Label:
    image: str = field(compare=False)
    #: None for a blank or ungradable row.
    grade: int | None
    where: str = field(compare=False)
    split: Split | None = None
    patient: str | None = None
    eye: str | None = None
    #: By `lcl select`, and so no part of a random sample.
    chosen: bool = field(default=False, compare=False)


def read_labels(
    path: Path | TableFile, scale: Scale, columns: Mapping[str, str] | None = None
) -> list[Label]:
    return [to_label(row, scale) for row in label_rows(path, columns or {}, {}, scale)]


def label_rows(
    path: Path | TableFile,
    columns: Mapping[str, str],
    more_roles: Vocabulary,
    scale: Scale | None = None,
    *,
    predicted: bool = False,
) -> list[Row]:
    """One row a photograph, in any layout. Grades that were `predicted` may well all be 0 or 1."""
    vocabulary, scale = {**VOCABULARY, **more_roles}, scale or load_scale()
    for role in columns:
        if role not in vocabulary:
            raise LclError(f"'{role}' is not a column's role. {suggest(role, vocabulary)}")
    file = path if isinstance(path, TableFile) else TableFile(path)
    rows = _checked(unfold(file, vocabulary, columns, "grade", scale), file.path)
    if not predicted:
        refuse_yes_or_no(rows, scale, file.path)
    return rows


def read_patients(path: Path) -> list[Label]:
    """A table of patients, with ids as they are written. An eye with no file has no `image`."""
    roles = {role: VOCABULARY[role] for role in ("image", "patient", "eye")}
    rows = _checked(unfold(TableFile(path), roles, {}, "patient", load_scale()), path)
    return [
        Label(row["image"], None, row.where, None, _patient(row) and row["patient"], _eye(row))
        for row in rows
    ]


def _checked(rows: list[Row], path: Path) -> list[Row]:
    if not rows:
        raise LclError(f"{path}: has a header and no rows.")
    if odd := sorted(e for e in {row["eye"] for row in rows} if plain(e) not in {*EYES, *UNKNOWN}):
        log.warning("%s: these eyes are not left or right, so are unknown: %s", path, examples(odd))
    return rows


def _eye(row: Row) -> str | None:
    return EYES.get(plain(row["eye"]))


def to_label(row: Row, scale: Scale) -> Label:
    if not row["image"]:
        raise LclError(f"{row.where}: no image is named.")
    grade = None if plain(row["gradable"]) in NO else read_grade(row["grade"], scale, row.where)
    chosen = is_mark(row["chosen"])
    return Label(row["image"], grade, row.where, read_split(row), _patient(row), _eye(row), chosen)


def read_split(row: Row) -> Split | None:
    split = plain(row["split"])
    if split and split not in _CELL_SPLITS:
        raise LclError(f"{row.where}: the split '{row['split']}' is not train, val or test.")
    return _CELL_SPLITS.get(split)


def split_of(path: Path, root: Path) -> Split | None:
    """From a folder below `root` with a name like `train`."""
    folders = (plain(part).rstrip("0123456789") for part in path.relative_to(root).parts[:-1])
    return next((FOLDER_SPLITS[name] for name in folders if name in FOLDER_SPLITS), None)


def split_of_file(file: Path, root: Path) -> Split | None:
    """From a word in a name like `trainLabels.csv`, or else from its folder."""
    named = {FOLDER_SPLITS[word] for word in words(file.stem) if word in FOLDER_SPLITS}
    return named.pop() if len(named) == 1 else split_of(file, root)


def read_grade(text: str, scale: Scale, where: str) -> int | None:
    try:
        return scale.read(text)
    except ValueError as error:
        raise LclError(
            f"{where}: {error}. Leave the cell empty if the photograph is ungradable, "
            "or give your scale (--scale 1-5 or --scale no,yes; data.scale in a config)."
        ) from error


def _patient(row: Row) -> str | None:
    """One spelling, since a spreadsheet may turn 007 into 7 or 7.0 in some rows only."""
    return None if plain(row["patient"]) in UNKNOWN else one_spelling(row["patient"])


def attach(
    labels: Iterable[Label],
    paths: Sequence[Path],
    split: Split | None = None,
    root: Path | None = None,
) -> Dataset:
    """Every photograph of `paths`, with its label if it has one.

    `split` is the default. Split folders below `root` tell namesakes apart.
    """
    return attach_tables([(list(labels), paths)], paths, split, root)


def attach_tables(
    tables: Iterable[tuple[Sequence[Label], Sequence[Path]]],
    paths: Sequence[Path],
    split: Split | None = None,
    root: Path | None = None,
) -> Dataset:
    """As `attach`, for several tables, each with those of `paths` that it may speak of."""
    found: dict[Path, Label] = {}
    missing, chosen = [], dict[Path, None]()
    folders = {path: split_of(path, root) for path in paths} if root else {}
    numbered_apart = _splits_that_reuse_names(folders)

    def in_split(label: Label, path: Path) -> bool:
        return root is not None and folders[path] == label.split

    for labels, own in tables:
        names = in_patients_folders([(label.image, label.patient) for label in labels], own)
        index = index_paths(own).for_table(names)
        for name, label in zip(names, labels, strict=True):
            path = index.one(name, label.where, partial(in_split, label))
            if path and label.chosen and label.grade is not None:
                chosen[path] = None
            if path is None or (
                {label.split, folders.get(path)} <= numbered_apart and not in_split(label, path)
            ):
                missing.append(label)
            elif (first := found.setdefault(path, label)) != label:
                # One of the two rows may mean another split's namesake that is not there.
                if in_split(first, path) == in_split(label, path):
                    raise LclError(
                        f"{label.where}: {path.name} has another label in {first.where}."
                    )
                found[path], lost = (label, first) if in_split(label, path) else (first, label)
                missing.append(lost)
    if missing and paths and not found:
        raise LclError(
            f"{missing[0].where}: no row names a photograph that is there. The rows have "
            f"{examples([m.image for m in missing])}; the files are "
            f"{examples([f'{p.parent.name}/{p.name}' for p in paths])}."
        )
    photos = [
        Photo(path, row.grade, row.split or split, row.patient, row.eye)
        if (row := found.get(path))
        else Photo(path, split=split)
        for path in paths
    ]
    ungradable = [path for path, label in found.items() if label.grade is None]
    absent, grades = [m.image for m in missing], [m.grade for m in missing if m.grade is not None]
    return Dataset(
        photos,
        counted("missing_photograph", "labels have no photograph", absent, grades)
        + counted("unlabelled", "photographs have no label", [p for p in paths if p not in found])
        + counted("ungradable", "photographs have a blank or ungradable label", ungradable)
        + chosen_problem(chosen),
    )


def _splits_that_reuse_names(folders: Mapping[Path, Split | None]) -> set[Split | None]:
    by_name: dict[str, set[Split | None]] = defaultdict(set)
    for path, split in folders.items():
        if split:
            by_name[photo_stem(path.name).casefold()].add(split)
    return {split for splits in by_name.values() if len(splits) > 1 for split in splits}

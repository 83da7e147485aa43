"""Label files, and joining them to photographs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lcl_core.data.listing import index_paths, shared_folders
from lcl_core.data.records import Dataset, Photo, Split, counted
from lcl_core.data.scale import Scale, plain
from lcl_core.data.tables import Row, Vocabulary, read_table
from lcl_core.errors import LclError, examples, suggest
from lcl_core.support.progress import log


def _ranks(*ranks: str) -> list[list[str]]:
    return [rank.split() for rank in ranks]


IMAGE_HEADERS = _ranks(
    "image_path file_path img_path path",
    "image image_name file_name file img photo photograph picture image_file img_name",
    "image_id id_code img_id photo_id",
    "id",
    "name",
)
VOCABULARY: Vocabulary = {
    "image": IMAGE_HEADERS,
    "grade": _ranks(
        "dr_grade retinopathy_grade adjudicated_dr_grade dr_level icdr icdr_grade dr_icdr",
        "grade level diagnosis severity dr dr_stage dr_severity retinopathy stage",
        "label class target",
        "predicted_grade prediction predicted pred true_grade",
    ),
    "patient": _ranks("patient_id subject_id participant_id pid", "patient subject participant"),
    "eye": _ranks("eye laterality side"),
    "split": _ranks("split subset partition usage", "set"),
    "gradable": _ranks("gradable adjudicated_gradable is_gradable"),
}
FOLDER_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "trainset", "trainingset", "trainimages"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validationset", "dev", "valimages"], "val"),
    **dict.fromkeys(["test", "testing", "testset", "testingset", "holdout", "testimages"], "test"),
}
#: Kaggle's two leaderboards serve the literature as EyePACS's validation and test sets.
_CELL_SPLITS: dict[str, Split] = {**FOLDER_SPLITS, "public": "val", "private": "test"}
_EYES = dict.fromkeys(["left", "l", "os"], "left") | dict.fromkeys(["right", "r", "od"], "right")
_NO = {"0", "00", "no", "n", "false"}
_UNKNOWN = {"", "na", "nan", "null", "none", "unknown"}


@dataclass(frozen=True, slots=True)
class Label:
    image: str = field(compare=False)
    #: None for a blank or ungradable row.
    grade: int | None
    where: str = field(compare=False)
    split: Split | None = None
    patient: str | None = None
    eye: str | None = None


def read_labels(path: Path, scale: Scale, columns: Mapping[str, str] | None = None) -> list[Label]:
    return [to_label(row, scale) for row in label_rows(path, columns or {}, {})]


def label_rows(path: Path, columns: Mapping[str, str], more_roles: Vocabulary) -> list[Row]:
    vocabulary = {**VOCABULARY, **more_roles}
    for role in columns:
        if role not in vocabulary:
            raise LclError(f"'{role}' is not a column's role. {suggest(role, vocabulary)}")
    rows = read_table(path, vocabulary, ["image", "grade"], columns)
    if not rows:
        raise LclError(f"{path}: has a header and no rows.")
    if odd := sorted(
        e for e in {row["eye"] for row in rows} if plain(e) not in {*_EYES, *_UNKNOWN}
    ):
        log.warning("%s: these eyes are not left or right, so are unknown: %s", path, examples(odd))
    return rows


def to_label(row: Row, scale: Scale) -> Label:
    if not row["image"]:
        raise LclError(f"{row.where}: no image is named.")
    grade = None if plain(row["gradable"]) in _NO else read_grade(row["grade"], scale, row.where)
    eye = _EYES.get(plain(row["eye"]))
    return Label(row["image"], grade, row.where, read_split(row), _patient(row), eye)


def read_split(row: Row) -> Split | None:
    split = plain(row["split"])
    if split and split not in _CELL_SPLITS:
        raise LclError(f"{row.where}: the split '{row['split']}' is not train, val or test.")
    return _CELL_SPLITS.get(split)


def split_of(path: Path, root: Path) -> Split | None:
    """From a folder below `root` with a name like `train`."""
    folders = (plain(part).rstrip("0123456789") for part in path.relative_to(root).parts[:-1])
    return next((FOLDER_SPLITS[name] for name in folders if name in FOLDER_SPLITS), None)


def read_grade(text: str, scale: Scale, where: str) -> int | None:
    try:
        return scale.read(text)
    except ValueError as error:
        raise LclError(
            f"{where}: {error}. Leave the cell empty if the photograph is ungradable, "
            "or give your scale (--scale 1-5, or data.scale in a config)."
        ) from error


def _patient(row: Row) -> str | None:
    """One spelling, since a spreadsheet may turn 007 into 7 or 7.0 in some rows only."""
    patient = row["patient"].casefold()
    if plain(patient) in _UNKNOWN:
        return None
    number = patient.removesuffix(".0")
    return (number.lstrip("0") or "0") if number.isdigit() else patient


def attach(
    labels: Iterable[Label],
    paths: Sequence[Path],
    split: Split | None = None,
    root: Path | None = None,
) -> Dataset:
    """Every photograph of `paths`, with its label if it has one.

    `split` is the default. Split folders below `root` tell namesakes apart.
    """
    index = index_paths(paths)
    found: dict[Path, Label] = {}
    missing = []

    def in_split(label: Label, path: Path) -> bool:
        return root is not None and split_of(path, root) == label.split

    for label in labels:
        path = index.one(label.image, label.where, partial(in_split, label))
        if path is None:
            missing.append(label)
        elif (first := found.setdefault(path, label)) != label:
            # One of the two rows may mean a namesake that is not there.
            old, new = ((shared_folders(x.image, path), in_split(x, path)) for x in (first, label))
            if old == new:
                raise LclError(f"{label.where}: {path.name} has another label in {first.where}.")
            found[path], lost = (label, first) if new > old else (first, label)
            missing.append(lost)
    if missing and paths and not found:
        raise LclError(
            f"{missing[0].where}: no row names a photograph that is there. The rows have "
            f"{examples([m.image for m in missing])}; the files are "
            f"{examples([p.name for p in paths])}."
        )
    photos = [
        Photo(path, row.grade, row.split or split, row.patient, row.eye)
        if (row := found.get(path))
        else Photo(path, split=split)
        for path in paths
    ]
    ungradable = [path for path, label in found.items() if label.grade is None]
    return Dataset(
        photos,
        counted("missing_photograph", "labels have no photograph", [m.image for m in missing])
        + counted("unlabelled", "photographs have no label", [p for p in paths if p not in found])
        + counted("ungradable", "photographs have a blank or ungradable label", ungradable),
    )

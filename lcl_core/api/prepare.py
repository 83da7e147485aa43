"""`lcl prepare`: crops and resizes a data set once, for several runs."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.records import Problem
from lcl_core.data.store import FACTS, PIXELS, Store, write_store
from lcl_core.errors import LclError
from lcl_core.files import StrPath, digest, read_json, signature, write_csv
from lcl_core.imaging.picture import Preprocessing
from lcl_core.sources.prepared import INDEX, stored_photo
from lcl_core.sources.recognition import make_source, read_dataset
from lcl_core.support.formats import write_stamped
from lcl_core.support.outputs import claimed, require_outside

_NEXT = ".next"


@dataclass(frozen=True)
class Prepared:
    reader: str
    items: list[PreparedPhoto]
    problems: list[Problem]


def prepare(
    path: StrPath,
    out: StrPath,
    size: int = 512,
    *,
    fit: str = "pad",
    labels: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    scale: str | None = None,
    reader: str | None = None,
) -> Prepared:
    """Crops and resizes a data set into the folder `out`. An interrupted call is resumed."""
    source, out = make_source(path, labels, columns, scale), Path(out)
    store = Store(out, Preprocessing.parse({"size": size, "fit": fit}, ""))
    require_outside(out, [source.path])
    name, dataset = read_dataset(source, reader)
    paths = [photo.path for photo in dataset.photos]
    key = f".{digest([signature(paths), store.preprocessing.dump()])}.key"
    with claimed(out, "prepared"):
        _require_originals(out, paths)
        # A finished folder stays whole until its successor is.
        is_other = (out / INDEX).exists() and not (out / key).exists()
        new = replace(store, folder=out / _NEXT) if is_other else store
        if not (new.folder / key).exists():
            new.folder.mkdir(exist_ok=True)
            _clear(new.folder)
            (new.folder / key).touch()
        write_store(paths, new)
        items, bad = usable(dataset.photos, list(new.outcomes()), name, store)
        if not items:
            raise LclError(f"{source.path}: no photograph is usable. {bad[0]}")
        if is_other:
            _clear(out)
            for file in (PIXELS, FACTS, key):
                (new.folder / file).replace(out / file)
        shutil.rmtree(out / _NEXT, ignore_errors=True)
        rows = [(i.row, str(i.photo.path), i.photo.grade, i.photo.split) for i in items]
        write_csv(out / "photographs.csv", ["row", "image", "grade", "split"], rows)
        index = {
            "reader": name,
            "preprocessing": store.preprocessing.dump(),
            "photos": [stored_photo(photo) for photo in dataset.photos],
            "problems": [asdict(problem) for problem in dataset.problems],
        }
        write_stamped(out / INDEX, "prepared", index)
    return Prepared(name, items, dataset.problems + bad)


def _clear(folder: Path) -> None:
    for stale in [folder / INDEX, *folder.glob(".*.key"), folder / FACTS, folder / PIXELS]:
        stale.unlink(missing_ok=True)


def _require_originals(out: Path, paths: Sequence[Path]) -> None:
    """Refuses to replace the last copy of another set. One that has only moved has its names."""
    earlier: list[Path] = []
    with suppress(LclError):
        earlier = [Path(entry["path"]) for entry in read_json(out / INDEX)["photos"]]
    names = {path.name for path in paths}
    if 2 * sum(path.name not in names and not path.exists() for path in earlier) > len(earlier):
        raise LclError(
            f"{out}: holds other photographs, whose originals are gone. Give a new folder, or "
            "remove this one."
        )

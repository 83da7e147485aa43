"""`lcl prepare`: crops and resizes a data set once, for several runs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from lcl_core.data.items import PreparedPhoto, usable
from lcl_core.data.records import Problem
from lcl_core.data.store import FACTS, PIXELS, Store, write_store
from lcl_core.errors import LclError
from lcl_core.files import StrPath, digest, signature, write_csv
from lcl_core.imaging.picture import Preprocessing
from lcl_core.sources.prepared import INDEX, stored_photo
from lcl_core.sources.recognition import make_source, read_dataset
from lcl_core.support.formats import write_stamped
from lcl_core.support.outputs import claimed, require_outside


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
    key = digest([signature(paths), store.preprocessing.dump()])
    with claimed(out, "prepared"):
        (out / INDEX).unlink(missing_ok=True)
        if not (out / f".{key}.key").exists():
            for stale in [*out.glob(".*.key"), out / FACTS, out / PIXELS]:
                stale.unlink(missing_ok=True)
            (out / f".{key}.key").touch()
        write_store(paths, store)
        items, bad = usable(dataset.photos, list(store.outcomes()), name, store)
        if not items:
            raise LclError(f"{source.path}: no photograph is usable. {bad[0]}")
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

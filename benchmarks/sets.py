"""Lays out the samples that docs/benchmark.md reports on, as folders of links with a table each.

python -m benchmarks.sets DATA sets

DATA holds the folders idrid, deepdrid, eyepacs, odir and aptos. Each of the first four gives
`NAME`, with its test photographs and grades to draw from, and `pool/NAME`, with other patients' to
pretrain on. `whole` leads to DATA.
"""

import sys
from collections import defaultdict
from pathlib import Path

from lcl_core.data.records import Photo
from lcl_core.files import write_csv
from lcl_core.interfaces.datasets import Source
from lcl_core.sources.recognition import read_dataset
from lcl_core.support.seeds import derive

#: For each set: the splits that are tested on, and how many photographs test and pretrain.
SETS = {
    "idrid": ({"test"}, 103, 100),
    "deepdrid": ({"val"}, 400, 120),
    "eyepacs": ({"val", "test"}, 180, 130),
    "odir": ({"test"}, 400, 200),
}
LABELLED = 170
#: It is a test picture too. LCL would keep it from IDRiD's runs, which then could share no encoder.
COPY = "IDRiD_118.jpg"


def by_patient(photos: list[Photo]) -> list[list[Photo]]:
    """In a seeded order, which no grade affects."""
    patients = defaultdict(list)
    for photo in photos:
        patients[photo.patient or photo.path.name].append(photo)
    return [patients[name] for name in sorted(patients, key=lambda name: derive(0, name))]


def take(patients: list[list[Photo]], count: int) -> list[Photo]:
    """Removes patients from the front, until they have `count` photographs."""
    taken: list[Photo] = []
    while patients and len(taken) < count:
        taken += patients.pop(0)
    return taken


def write(folder: Path, **splits: list[Photo]) -> None:
    rows = []
    for split, photos in splits.items():
        (folder / split).mkdir(parents=True)
        for photo in photos:
            (folder / split / photo.path.name).symlink_to(photo.path.resolve())
            rows.append(
                [f"{split}/{photo.path.name}", photo.grade, photo.patient, photo.eye, split]
            )
    write_csv(folder / "labels.csv", ["image", "grade", "patient", "eye", "split"], rows)


def main(data: Path, out: Path) -> None:
    for name, (held, tested, pooled) in SETS.items():
        photos = [p for p in read_dataset(Source(data / name))[1].photos if p.grade is not None]
        training = [photo for photo in photos if photo.split == "train"]
        test = take(by_patient([photo for photo in photos if photo.split in held]), tested)
        others = by_patient(training)
        write(out / name, train=take(others, LABELLED), test=test)
        write(out / "pool" / name, train=[p for p in take(others, pooled) if p.path.name != COPY])
    (out / "whole").symlink_to(data.resolve())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

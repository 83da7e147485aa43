"""The metrics of `builtin`'s card: python -m benchmarks.builtin DATA OUT [SET]...

DATA holds the folders idrid, deepdrid, odir, eyepacs and heimed. For each set this lists the
photographs that are held out, and runs `lcl grade` and `lcl score` on them.
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np

from lcl_core.files import write_csv
from lcl_core.imaging.picture import Preprocessing, prepare_picture
from lcl_core.interfaces.datasets import Source
from lcl_core.metrics.screening import auc_metrics
from lcl_core.metrics.wording import with_interval
from lcl_core.sources.recognition import read_dataset, read_marks

HELD_OUT = {
    "odir": lambda photo: int(photo.patient) % 2 == 1,
    "eyepacs": lambda photo: True,
    "idrid": lambda photo: photo.split == "test",
    "deepdrid": lambda photo: photo.split == "val",
}


def lcl(*arguments):
    subprocess.run([sys.executable, "-m", "lcl_cli", "-q", *map(str, arguments)], check=True)


def grades(name, data, out):
    photos = read_dataset(Source(data / name))[1].photos
    photos = [photo for photo in photos if photo.grade is not None and HELD_OUT[name](photo)]
    truth, predicted = out / f"{name}-truth.csv", out / f"{name}.csv"
    rows = ((photo.path.name, photo.grade, photo.patient) for photo in photos)
    write_csv(truth, ["image", "grade", "patient"], rows)
    lcl("grade", "builtin", *(photo.path for photo in photos), "--out", predicted)
    lcl("score", truth, predicted, "--partial")


def exudates(name, data, out):
    marked = read_marks(Source(data / name))[1].photos
    lcl("grade", "builtin", *(each.photo.path for each in marked), "--out", out / f"{name}.csv")
    with (out / f"{name}.csv").open() as file:
        areas = np.array([float(row["hard_exudate_area"]) for row in csv.DictReader(file)])
    facts = (prepare_picture(each.photo.path, Preprocessing(size=32)).facts for each in marked)
    present = [any(m.certain for m in e.read(own)) for e, own in zip(marked, facts, strict=True)]
    metrics = auc_metrics(np.array(present), areas, np.arange(len(areas)))
    print(f"Exudates in {sum(present)} of {len(areas)}: AUC {with_interval(metrics, name='auc')}")


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:3])
    for name in sys.argv[3:] or [*HELD_OUT, "heimed"]:
        print(f"\n{name}", flush=True)
        (grades if name in HELD_OUT else exudates)(name, data, out)

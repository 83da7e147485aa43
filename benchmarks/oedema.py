"""Oedema and the landmarks: python -m benchmarks.oedema DATA OUT [--model M] [PART]...

DATA holds the folders idrid, heimed and diaretdb1. Each part runs `lcl grade` and reads its table.
`test` and `train` are IDRiD's graded splits. The others have marks of the disc, which fitted
nothing: `masks` (IDRiD's segmentation set), `heimed` and `diaretdb1`.
"""

import argparse
import csv
import re
from pathlib import Path

import numpy as np
from defusedxml.ElementTree import parse
from PIL import Image

from benchmarks.builtin import lcl
from lcl_core.data.labels import label_rows
from lcl_core.data.oedema_labels import AT_MACULA, OEDEMA_COLUMNS, oedema_risks
from lcl_core.metrics.oedema import oedema_line, oedema_metrics


def idrid_risks(idrid, split):
    """Each photograph of `train` or `test`, with its risk of oedema."""
    (table,) = idrid.glob(f"B*/2*/*_{split.title()}ing Labels.csv")
    (folder,) = idrid.glob(f"B*/1*/*{split.title()}ing Set")
    rows = label_rows(table, {}, OEDEMA_COLUMNS)
    return dict(zip((folder / f"{r['image']}.jpg" for r in rows), oedema_risks(rows), strict=True))


def idrid_discs(data):
    """Each photograph's disc: x, y and diameter."""
    for path in sorted(data.glob("idrid/A*/1*/*/*.jpg")):
        (mask,) = data.glob(f"idrid/A*/2*/*/*/{path.stem}_OD.tif")
        left, top, right, bottom = Image.open(mask).getbbox()
        yield path, ((left + right) / 2, (top + bottom) / 2, (right - left + bottom - top) / 2)


def heimed_discs(data):
    """It gives no diameter, so a seventh of the field's width stands in."""
    for path in sorted(data.glob("heimed/DMED/*.jpg")):
        text = path.with_suffix(".meta").read_text(errors="replace")
        x, y = (int(re.search(rf"~ON{axis}~(\d+)", text)[1]) for axis in ("col", "row"))
        yield path, (x, y, Image.open(path).width / 7)


def diaretdb1_discs(data):
    """The median of the experts' circles."""
    for path in sorted(data.glob("diaretdb1/images/*")):
        circles = [
            [*map(float, region.findtext("*/coords2d").split(",")), 2 * float(radius)]
            for file in data.glob(f"diaretdb1/groundtruth/{path.stem}_*_plain.xml")
            for region in parse(file).iterfind(".//marking[markingtype='Disc']/*")
            if (radius := region.findtext("radius"))
        ]
        if circles:
            yield path, np.median(circles, axis=0)


DISCS = {"masks": idrid_discs, "heimed": heimed_discs, "diaretdb1": diaretdb1_discs}


def graded(model, paths, table):
    lcl("grade", model, *paths, "--out", table)
    with table.open() as file:
        by_name = {Path(row["image"]).name: row for row in csv.DictReader(file)}
    return [by_name[path.name] for path in paths]


def report_risks(truth, rows):
    """Photographs that went to review are in. IDRiD names no patients."""
    truth, given = np.array(truth), np.array([int(row["oedema_risk"] or -1) for row in rows])
    scores = np.array([float(row["oedema_score"]) for row in rows])
    people = np.arange(len(rows))
    print(oedema_line(oedema_metrics(truth == AT_MACULA, scores, given == AT_MACULA, people)))
    for risk in range(3):
        withheld, *counts = np.bincount(given[truth == risk] + 1, minlength=4).tolist()
        print(f"True risk {risk}: given 0, 1 and 2 {counts}, withheld {withheld}")


def report_discs(truth, rows):
    truth = np.array(truth)
    found = np.array([[float(row[f"disc_{axis}"] or "nan") for axis in "xy"] for row in rows])
    errors = np.hypot(*(found - truth[:, :2]).T) / truth[:, 2]
    print(
        f"Disc in {len(rows)}: {np.sum(errors <= 0.5)} inside the marked one, "
        f"{np.sum(errors > 0.5)} outside it, {np.isnan(errors).sum()} not found; "
        f"median error {np.nanmedian(errors):.2f} diameters"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="*", default=["test", *DISCS])
    parser.add_argument("--model", default="builtin")
    given = parser.parse_intermixed_args()
    for part in given.parts:
        print(f"\n{part}", flush=True)
        marked = part in DISCS
        truth = dict(DISCS[part](given.data)) if marked else idrid_risks(given.data / "idrid", part)
        rows = graded(given.model, [*truth], given.out / f"oedema-{part}.csv")
        (report_discs if marked else report_risks)([*truth.values()], rows)
        print(f"Fovea found in {sum(bool(row['fovea_x']) for row in rows)} of {len(rows)}")


if __name__ == "__main__":
    main()

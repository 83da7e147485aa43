"""A job that is killed at random points, beside an unbroken one; then an append and a report.

By itself: python -m benchmarks.nightly PHOTOGRAPHS [--model builtin] [--count 5000]
"""

import csv
import random
import signal
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import click

from benchmarks.harness import lcl, report

_APPENDED = 50


def link(folder, originals, numbers):
    """Two eyes for each patient. The originals come round again, if they are too few."""
    for number, path in zip(numbers, cycle(originals)):
        eye = ("left", "right")[number % 2]
        (folder / f"{100_000 + number // 2}_{eye}{path.suffix}").symlink_to(path.resolve())


def cells(table):
    with table.open(encoding="utf-8", newline="") as file:
        return [row | {"graded_at": None} for row in csv.DictReader(file)]


def stop_at(command, progress, size, rng):
    """Stops the job a moment after its progress has `size` bytes. False if it ended first."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        while job.poll() is None and not (progress.exists() and progress.stat().st_size >= size):
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 0.2))
        job.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
    return job.returncode != 0


def measure(originals, scratch, model="builtin", count=5000, kills=8):
    photos, unbroken, broken = scratch / "photos", scratch / "unbroken.csv", scratch / "broken.csv"
    photos.mkdir(parents=True)
    link(photos, originals, range(count))
    grade = ["grade", str(model), str(photos), "--any-camera", "--out"]
    report(f"`lcl grade`, {count:,} unbroken", lcl(*grade, unbroken))

    rng, whole = random.Random(0), (scratch / ".unbroken.csv.lcl.record").stat().st_size
    command = [sys.executable, "-m", "lcl_cli", *grade, str(broken)]
    sizes = sorted(rng.uniform(0, 0.85 * whole) for _ in range(kills))
    stops = sum(stop_at(command, scratch / ".broken.csv.lcl.progress", s, rng) for s in sizes)
    rest = lcl(*grade, broken)
    differing = sum(a != b for a, b in zip(cells(unbroken), cells(broken), strict=True))
    report(f"The rest, after {stops} stops", rest, f"{differing} of {count:,} rows differ")

    link(photos, originals, range(count, count + _APPENDED))
    report(
        f"Appending {_APPENDED}", lcl(*grade, broken, "--append"), f"{len(cells(broken)):,} rows"
    )
    page = scratch / "referrals.html"
    drawn = lcl(*grade, broken, "--append", "--by", "patient", "--report", page)
    report("The referral list of them all", drawn, f"{page.stat().st_size / 1e6:.0f} MB")


def benchmark(setting):
    measure(sorted(setting.originals("EyePACS", 500).iterdir()), setting.new())


@click.command()
@click.argument("photographs", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="builtin")
@click.option("--count", default=5000)
@click.option("--kills", default=8)
def main(photographs, **options):
    with tempfile.TemporaryDirectory() as scratch:
        measure(sorted(photographs.rglob("*.jp*g")), Path(scratch), **options)


if __name__ == "__main__":
    main()

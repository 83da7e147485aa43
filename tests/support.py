"""What several test files need."""

import csv
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import ImageDraw

from lcl_cli.main import lcl
from lcl_core.data.items import PreparedPhoto
from lcl_core.data.records import Photo
from lcl_core.data.synthetic import draw_fundus
from lcl_core.imaging.picture import Crop, Facts

ROOT = Path(__file__).parents[1]
LCL = [sys.executable, "-m", "lcl_cli"]

#: On top of the preset `demo`.
TINY = {
    "preprocessing.size": 64,
    "detector.steps": 3,
    "detector.size": 96,
    "detector.min_score": 0,
    "detector.max_boxes": 10,
    "mining.threshold": 0,
    "pretrain.steps": 3,
    "pretrain.batch_size": 8,
    "hardware.precision": "fp32",
}
#: The sections that only pretraining on lesions reads.
PRETRAINING = ("detector", "mining", "pretrain")


def without(settings, *sections):
    """A setting that has no effect is refused, so a run that skips a stage drops its keys."""
    return {key: value for key, value in settings.items() if key.split(".")[0] not in sections}


NO_PRETRAINING = without(TINY, *PRETRAINING) | {"pretrain": None}


def fundus(seed=0, lesions=3, height=192):
    return draw_fundus(np.random.default_rng(seed), lesions, height).image


def lifelike_fundus(seed, lesions):
    """For `builtin`, which takes `fundus`'s black and white discs for dust and reflections."""
    image, rng = fundus(seed, 0, height=600), np.random.default_rng(seed)
    draw = ImageDraw.Draw(image)
    for blot, exudate in rng.uniform([215, 140], [535, 460], (lesions, 2, 2)):
        draw.circle(blot.tolist(), rng.uniform(2, 6), fill=(165, 58, 33))
        for speck in exudate + rng.normal(0, 3.5, (9, 2)):
            draw.circle(speck.tolist(), rng.uniform(0.8, 2), fill=(215, 145, 55))
    return image


def save_photos(folder, names, first_seed=0):
    for seed, name in enumerate(names, start=first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        fundus(seed).save(folder / name)
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def fake_item(number, grade=0, patient=None, split=None):
    """A photograph that exists only as facts."""
    fingerprint = np.random.default_rng(number).bytes(128).hex()
    crop = Crop((0, 0, 100, 100), (0, 0, 100, 100))
    facts = Facts(f"{number:032x}", fingerprint, 100, 100, crop, None)
    return PreparedPhoto(Photo(Path(f"{number}.jpg"), grade, split, patient), facts, "test")


def invoke(*arguments, fails=False):
    """Runs the command line in this process. An error other than a clean message is raised."""
    result = CliRunner().invoke(lcl, [str(each) for each in arguments], catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def as_options(settings):
    return [f"--set={key}={'null' if value is None else value}" for key, value in settings.items()]


def finished(command, **options):
    result = subprocess.run([str(c) for c in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def torchrun(*arguments):
    """Runs two processes to their end."""
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    launcher = [sys.executable, "-m", "torch.distributed.run", *address, "--nproc-per-node=2"]
    return finished([*launcher, *arguments])

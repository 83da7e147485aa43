"""Runs each contestant in a process of its own, for a cold start and a true peak of memory."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from lcl_cli.main import tune_process


@dataclass(frozen=True)
class Setting:
    idrid: Path
    eyepacs: Path
    #: The folder of `lcl run quick` on IDRiD.
    run: Path | None
    scratch: Path
    model: str = "builtin"
    quick: bool = False

    def originals(self, name, count):
        """A folder of links to `count` photographs, evenly spread over a set."""
        root = self.eyepacs if name == "EyePACS" else self.idrid / "B. Disease Grading"
        paths, folder = sorted(root.rglob("*.jp*g")), self.scratch / f"{name}-{count}"
        if not folder.exists():
            folder.mkdir()
            for number, path in enumerate(
                islice(cycle(paths[:: max(1, len(paths) // count)]), count)
            ):
                (folder / f"{number:05}.jpg").symlink_to(path.resolve())
        return folder

    def new(self, suffix=""):
        return Path(tempfile.mkdtemp(dir=self.scratch)) / f"out{suffix}"


@dataclass(frozen=True)
class Measured:
    #: The whole process, imports included.
    wall: float
    megabytes: float
    #: What the function returned: its own `seconds`, and anything else.
    result: Any = None

    @property
    def seconds(self):
        return self.result["seconds"] if self.result else self.wall

    @property
    def cold(self):
        return replace(self, result=None)


def process(*command):
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen([str(each) for each in command], stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        output.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{output.read()}")
    return Measured(wall, usage.ru_maxrss / 1024)


def lcl(*arguments):
    return process(sys.executable, "-m", "lcl_cli", *arguments)


def call(function, *arguments):
    with tempfile.NamedTemporaryFile("w+") as answer:
        request = json.dumps(
            [function.__module__, function.__name__, arguments, answer.name], default=str
        )
        return replace(process(sys.executable, "-m", __name__, request), result=json.load(answer))


def call_on(setting, count, fewer, function, *arguments):
    """On `count` of EyePACS or, if quick, on `fewer` with the time scaled up. Also gives a note."""
    if not setting.quick or fewer >= count:
        return call(function, setting.originals("EyePACS", count), *arguments), ""
    part = call(function, setting.originals("EyePACS", fewer), *arguments)
    more = part.seconds * (count / fewer - 1)
    whole = Measured(part.wall + more, part.megabytes, {"seconds": part.seconds + more})
    return whole, f"the peer's time is scaled from {fewer}"


def timed(work):
    start = time.perf_counter()
    value = work()
    return {"seconds": time.perf_counter() - start, "value": value}


def compare(work, ours, peer, target=None, note=""):
    ratio = peer.seconds / ours.seconds
    verdict = "" if target is None else f"{target}x, {'met' if ratio >= target else 'missed'}"
    cells = [f"{each.seconds:.3g} s, {each.megabytes:,.0f} MB" for each in (ours, peer)]
    row(work, *cells, f"{ratio:.2f}x", verdict, note)


def report(work, ours, note=""):
    row(work, f"{ours.seconds:.3g} s, {ours.megabytes:,.0f} MB", "", "", "", note)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    module, name, given, answer_path = json.loads(sys.argv[1])
    # As on the command line. A peer, `with_NAME`, runs as its own documentation has it.
    if name == "with_lcl" or not name.startswith("with_"):
        tune_process()
    Path(answer_path).write_text(json.dumps(getattr(importlib.import_module(module), name)(*given)))

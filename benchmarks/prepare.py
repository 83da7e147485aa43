"""`lcl prepare` against OpenCV: full decode, threshold crop, area resize, on as many cores."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import call, compare, lcl, timed


def with_opencv(folder, out):
    import cv2
    import numpy as np

    cv2.setNumThreads(1)

    def prepare(path):
        image = cv2.imread(str(path))
        _, lit = cv2.threshold(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 15, 255, cv2.THRESH_BINARY)
        x, y, width, height = cv2.boundingRect(lit)
        return cv2.resize(
            image[y : y + height, x : x + width], (512, 512), interpolation=cv2.INTER_AREA
        )

    def work():
        with ThreadPoolExecutor(os.cpu_count()) as pool, open(out, "wb") as file:
            for pixels in pool.map(prepare, sorted(Path(folder).iterdir())):
                np.save(file, pixels)

    return timed(work)


def with_lcl(folder, out):
    from lcl_core import prepare

    return timed(lambda: len(prepare(folder, out).items))


def benchmark(setting):
    for name, count in (("EyePACS", 10), ("EyePACS", 400), ("IDRiD", 400)):
        if setting.quick and name == "IDRiD":
            continue
        folder = setting.originals(name, count)
        peer = call(with_opencv, folder, setting.new())
        compare(
            f"`lcl prepare`, {count} of {name}",
            lcl("prepare", folder, "--out", setting.new()),
            peer.cold,
            3,
        )
        compare("the same from Python", call(with_lcl, folder, setting.new()), peer, 3)

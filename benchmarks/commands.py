"""The commands that have no peer, each on a small and a large input."""

import random

from benchmarks.harness import lcl, report


def benchmark(setting):
    run = setting.run
    for count in (10, 480):
        report(
            f"`lcl check`, {count} of EyePACS", lcl("check", setting.originals("EyePACS", count))
        )
    for count in (1, 60):
        folder = setting.originals("EyePACS", count)
        report(
            f"`lcl detect`, {count} of EyePACS",
            lcl("detect", run, folder, "--out", setting.new(".json")),
        )
        report(
            f"`lcl embed`, {count} of EyePACS",
            lcl("embed", run, folder, "--out", setting.new(".npz")),
        )
    for count in (100, 100_000):
        files = [setting.new(".csv") for _ in range(2)]
        for seed, file in enumerate(files):
            grades = random.Random(seed).choices(range(5), k=count)
            file.write_text(
                "image,grade\n" + "".join(f"{n}.jpg,{g}\n" for n, g in enumerate(grades))
            )
        report(f"`lcl score`, {count:,} rows", lcl("score", *files))
    for kind in ("torchvision", "onnx"):
        report(
            f"`lcl export --format {kind}`",
            lcl("export", run, "--format", kind, "--out", setting.new()),
        )
    report("`lcl plugins list`", lcl("plugins", "list"))

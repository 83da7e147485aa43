"""The peak memory of `lcl grade builtin` on long jobs. EyePACS's originals are repeated."""

from benchmarks.grade import by_command
from benchmarks.harness import report


def benchmark(setting):
    for count in (2_000,) if setting.quick else (2_000, 20_000):
        report(f"`lcl grade`, {count:,} of EyePACS", by_command(setting, count), "target: 1 GB")

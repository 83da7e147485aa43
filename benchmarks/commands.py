"""The commands on a run's own models that have no peer."""

from benchmarks.harness import lcl, report


def benchmark(setting):
    run = setting.run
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
    for kind in ("torchvision", "onnx"):
        report(
            f"`lcl export --format {kind}`",
            lcl("export", run, "--format", kind, "--out", setting.new()),
        )
    report("`lcl plugins list`", lcl("plugins", "list"))

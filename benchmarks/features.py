"""A site's and a researcher's commands, each by CLI and from Python, small and large."""

import random

from benchmarks.harness import call, lcl, row, timed

SMALL, LARGE = 20, 120
#: Each function's arguments that its command takes by position. The rest are options.
POSITIONAL = {"path", "model", "photographs", "config", "truth", "predicted"}


def from_python(function, arguments):
    """Imports count, as they do for a program. Starting Python does not."""
    import lcl_core

    return timed(lambda: bool(getattr(lcl_core, function)(**arguments)))


def masks_from_python(model, folder, out):
    import lcl_core

    return timed(lambda: bool(lcl_core.detect(lcl_core.load_detector(model), folder, masks=out)))


def show(work, *times):
    row(work, *(f"{each.seconds:.3g} s, {each.megabytes:,.0f} MB" for each in times), "", "", "")


def both_ways(work, function, arguments):
    """`arguments()` gives a new place to write to each time."""
    words = [function]
    for name, value in arguments().items():
        if name == "settings":
            words += [f"--set={key}={each}" for key, each in value.items()]
        else:
            words += [value] if name in POSITIONAL else ["-" * min(2, len(name)) + name, value]
    show(work, lcl(*words), call(from_python, function, arguments()))


def graded(setting, count):
    """A site's folder: EyePACS's first training photographs, with their grades."""
    folder = setting.new()
    folder.mkdir()
    lines = (setting.eyepacs / "trainLabels.csv").read_text().splitlines()[: count + 1]
    for name in (f"{line.partition(',')[0]}.jpeg" for line in lines[1:]):
        (folder / name).symlink_to(setting.eyepacs / "train" / name)
    (folder / "grades.csv").write_text("\n".join(lines))
    return folder


def grade_tables(setting, count):
    files = [setting.new(".csv") for _ in range(2)]
    for seed, file in enumerate(files):
        grades = enumerate(random.Random(seed).choices(range(5), k=count))
        lines = (f"{n // 2}_{('left', 'right')[n % 2]}.jpg,{grade}\n" for n, grade in grades)
        file.write_text("image,grade\n" + "".join(lines))
    return dict(zip(("truth", "predicted"), files, strict=True))


def on_a_site(setting, count):
    folder, new, model = graded(setting, count), setting.new, {"model": setting.model}
    photos = model | {"photographs": folder}
    for work, function, arguments in (
        ("check", "check", lambda: {"path": folder}),
        ("grade", "grade", lambda: photos | {"out": new(".csv")}),
        (
            "grade --by patient --report",
            "grade",
            lambda: photos | {"out": new(".csv"), "by": "patient", "report": new(".html")},
        ),
        ("select", "select", lambda: model | {"path": folder, "n": 10, "out": new(".csv")}),
        ("evaluate", "evaluate", lambda: model | {"data": folder, "out": new()}),
        ("run adapt", "run", lambda: {"config": "adapt", "data": folder, "out": new()}),
    ):
        both_ways(f"`{work}`, {count} of EyePACS", function, arguments)
    show(
        f"`detect --masks`, {count} of EyePACS",
        lcl("detect", setting.model, folder, "--out", new(".json"), "--masks", new()),
        call(masks_from_python, setting.model, folder, new()),
    )


def swapped_parts(setting):
    """Briefly, so that what comes before and after the network shows."""
    folder = graded(setting, SMALL)
    byol = {"pretrain.loss": "byol", "pretrain.steps": 2, "pretrain.batch_size": 4}
    dino = {"encoder.architecture": "vit_small_patch14_dinov2.lvd142m"}
    for work, config, settings in (
        ("two steps of `byol`", "quick", byol),
        ("DINOv2", "imagenet", dino),
    ):
        given = {
            "config": config,
            "data": folder,
            "settings": settings | {"preprocessing.size": 224},
        }
        both_ways(
            f"`run {config}`, {work}, {SMALL} at 224 px",
            "run",
            lambda g=given: g | {"out": setting.new()},
        )


def benchmark(setting):
    row("Work", "By CLI", "From Python", "", "", "")
    for count in (SMALL, LARGE):
        on_a_site(setting, count)
    swapped_parts(setting)
    marked = {"path": setting.idrid, "lesions": setting.idrid}
    both_ways("`check --lesions`, IDRiD", "check", marked.copy)
    for count in (100, 100_000):
        tables = grade_tables(setting, count) | {"by": "patient"}
        both_ways(f"`score --by patient`, {count:,} rows", "score", tables.copy)

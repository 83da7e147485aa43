"""`builtin`'s kappa in int8 and in fp32, on the photographs of each set that did not train it."""

from pathlib import Path

from benchmarks.harness import call, row

SETS = ("odir", "eyepacs", "idrid", "deepdrid")
#: Of each set, if quick.
FEWER = 150


def both_ways(model, name, folder, most):
    import numpy as np

    from benchmarks.builtin import HELD_OUT
    from lcl_core import load_grader
    from lcl_core.interfaces.datasets import Source
    from lcl_core.metrics.grading import quadratic_kappa
    from lcl_core.sources.recognition import read_dataset

    graders = [load_grader(model, "cpu", each) for each in ("auto", "fp32")]
    assert graders[0].settings["precision"] == "int8"
    photos = read_dataset(Source(Path(folder)))[1].photos
    photos = [each for each in photos if each.grade is not None and HELD_OUT[name](each)]
    photos = photos[:: -(-len(photos) // (most or len(photos)))]
    results = (grader.grade([each.path for each in photos]) for grader in graders)
    scores = np.array([[each.any_score for each in rows] for rows in results], float)
    scored = np.isfinite(scores).all(axis=0)
    truth, scores = np.array([each.grade for each in photos])[scored], scores[:, scored]
    grades = graders[0].decision.grades(scores)
    note = (
        f"{np.mean(grades[0] != grades[1]):.1%} of grades differ; scores by "
        f"{np.sqrt(np.mean((scores[0] - scores[1]) ** 2)):.3f} (root mean square)"
    )
    return len(truth), *(quadratic_kappa(truth, each) for each in grades), note


def benchmark(setting):
    for name in SETS:
        folder = getattr(setting, name, setting.eyepacs.with_name(name))
        given = setting.model, name, folder, FEWER if setting.quick else None
        count, ours, exact, note = call(both_ways, *given).result
        row(
            f"Kappa in int8 and in fp32, {count:,} of {name}",
            f"{ours:.3f}",
            f"{exact:.3f}",
            f"{ours - exact:+.3f}",
            f"0.01, {'met' if abs(ours - exact) <= 0.01 else 'missed'}",
            note,
        )

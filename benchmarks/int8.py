"""`builtin`'s kappa in int8 and in fp32, on the photographs of each set that did not train it."""

from benchmarks.builtin import HELD_OUT
from benchmarks.harness import row

#: Of each set, if quick.
FEWER = 150


def benchmark(setting):
    import numpy as np

    from lcl_core import load_grader
    from lcl_core.interfaces.datasets import Source
    from lcl_core.metrics.grading import quadratic_kappa
    from lcl_core.sources.recognition import read_dataset

    graders = [load_grader(setting.model, "cpu", each) for each in ("auto", "fp32")]
    assert graders[0].settings["precision"] == "int8"
    for name, is_held_out in HELD_OUT.items():
        folder = getattr(setting, name, setting.eyepacs.with_name(name))
        photos = read_dataset(Source(folder))[1].photos
        photos = [each for each in photos if each.grade is not None and is_held_out(each)]
        if setting.quick:
            photos = photos[:: -(-len(photos) // FEWER)]
        results = (grader.grade([each.path for each in photos]) for grader in graders)
        scores = np.array([[each.any_score for each in rows] for rows in results], float)
        scored = np.isfinite(scores).all(axis=0)
        truth, scores = np.array([each.grade for each in photos])[scored], scores[:, scored]
        grades = graders[0].decision.grades(scores)
        ours, exact = (quadratic_kappa(truth, each) for each in grades)
        row(
            f"Kappa in int8 and in fp32, {len(truth):,} of {name}",
            f"{ours:.3f}",
            f"{exact:.3f}",
            f"{ours - exact:+.3f}",
            f"0.01, {'met' if abs(ours - exact) <= 0.01 else 'missed'}",
            f"{np.mean(grades[0] != grades[1]):.1%} of grades differ; scores by "
            f"{np.sqrt(np.mean((scores[0] - scores[1]) ** 2)):.3f} (root mean square)",
        )

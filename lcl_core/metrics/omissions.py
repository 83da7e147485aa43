"""What a run's test metrics leave out, in words."""

from collections.abc import Mapping
from typing import Any

from lcl_core.metrics.grading import refused_sentence
from lcl_core.metrics.wording import number

_REASONS = {
    "refused_before_split": "Unusable, and so in no split",
    "listed_without_file": "Listed with no file, in any split",
    "seen_by_model": "Kept from the test, as they or their patients trained a given model",
    "chosen": "Kept from the test, as lcl select chose them or their patients",
    "tuned_on": "Left out, as their split set the model's cut points (--split scores it)",
    "tuned_on_and_counted": "Counted, though their split set the model's cut points",
    "withheld": "Counted, though `lcl grade` would send them to review",
}


def omissions(metrics: Mapping[str, Any]) -> list[str]:
    return [*filter(None, [refused_sentence(metrics)]), *other_omissions(metrics)]


def other_omissions(metrics: Mapping[str, Any]) -> list[str]:
    """Those besides test photographs that got no prediction."""
    lines = _on_adapting(metrics) if "adapted" in metrics else []
    for key, reason in _REASONS.items():
        if (counts := metrics.get(key)) and counts["n"]:
            grades = ", ".join(f"{n:,} of grade {grade}" for grade, n in counts["grades"].items())
            lines.append(f"{reason}: {counts['n']:,} ({grades})")
    if refused := metrics.get("detector", {}).get("refused"):
        lines.append(f"Unusable, and left out of the detector's test: {refused:,}")
    return lines


def refusal_rates(metrics: Mapping[str, Any]) -> list[str]:
    rates = metrics["refusal_rates"]

    def share(each: Mapping[str, Any]) -> str:
        return f"{each['refused']:,} of {each['of']:,} ({each['rate']:.1%})"

    lines = [f"Photographs refused: {share(rates['all'])}"] if rates["all"] else []
    for key, title in (("by_true_grade", "true grade"), ("by_camera", "camera")):
        if key in rates and rates["all"] and rates["all"]["refused"]:
            lines += [f"  {title} {name}: {share(each)}" for name, each in rates[key].items()]
    return lines


def _on_adapting(metrics: Mapping[str, Any]) -> list[str]:
    about, labels, lines = metrics["adapted"], metrics["labels"], []
    if about["cross_validated"]:
        line = "With no test set, each patient was graded by a fit on the others"
        if ends := metrics["kappa_interval"]:
            line += f". Kappa's interval is {number(ends[1] - ends[0])} wide"
        lines.append(line)
    if chosen := about["chosen"]:
        lines.append(
            f"lcl select chose {chosen:,} of the {labels:,} graded photographs. They are no random "
            "sample, and give no figure and no prevalence"
        )
    if (others := about["untestable"] - chosen) and (
        about["cross_validated"] or "n" not in metrics
    ):
        lines.append(
            f"In no figure either, as their patients were chosen, trained the given grader or are "
            f"in data.train: {others:,}"
        )
    if "n" not in metrics:
        lines.append(
            "Nothing is left to test on. To measure the grader, grade a random sample of other "
            "patients, and run lcl evaluate"
        )
    return lines

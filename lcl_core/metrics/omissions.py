"""What a run's test metrics leave out, in words."""

from collections.abc import Mapping
from typing import Any

from lcl_core.metrics.grading import refused_sentence

_REASONS = {
    "refused_before_split": "Unusable, and so in no split",
    "listed_without_file": "Listed with no file, in any split",
    "seen_by_model": "Kept from the test, as they trained a reused model",
    "withheld": "Counted, though `lcl grade` would send them to review",
}


def omissions(metrics: Mapping[str, Any]) -> list[str]:
    return [*filter(None, [refused_sentence(metrics)]), *other_omissions(metrics)]


def other_omissions(metrics: Mapping[str, Any]) -> list[str]:
    """Those besides test photographs that got no prediction."""
    lines = []
    for key, reason in _REASONS.items():
        if (counts := metrics.get(key)) and counts["n"]:
            grades = ", ".join(f"{n:,} of grade {grade}" for grade, n in counts["grades"].items())
            lines.append(f"{reason}: {counts['n']:,} ({grades})")
    if refused := metrics.get("detector", {}).get("refused"):
        lines.append(f"Unusable, and left out of the detector's test: {refused:,}")
    return lines

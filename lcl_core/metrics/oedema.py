"""How well eyes with exudates at the macula are told from the others."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcl_core.metrics.screening import Flags, auc_metrics, decision_rates
from lcl_core.metrics.wording import with_interval


def oedema_metrics(
    positive: Flags, scores: NDArray[np.floating], flagged: Flags, people: ArrayLike
) -> dict[str, Any]:
    counts = {"n": len(positive), "positive": int(positive.sum())}
    return (
        counts | auc_metrics(positive, scores, people) | decision_rates(positive, flagged, people)
    )


def oedema_line(metrics: dict[str, Any]) -> str:
    auc, sensitivity, specificity = (
        with_interval(metrics, name=name) for name in ("auc", "sensitivity", "specificity")
    )
    return (
        f"Macular oedema in {metrics['positive']:,} of {metrics['n']:,}: AUC {auc}, "
        f"sensitivity {sensitivity}, specificity {specificity}"
    )

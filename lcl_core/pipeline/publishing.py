"""Puts a run's results where users look for them: all of them or none, and none lost."""

import filecmp
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from lcl_core.errors import LclError
from lcl_core.files import read_json
from lcl_core.models.folder import DESCRIPTION
from lcl_core.models.provenance import versions
from lcl_core.pipeline.edits import changed_since, checksums
from lcl_core.pipeline.published_models import is_last_copy, stage_model
from lcl_core.pipeline.result_tables import AUDIT, CONFIG, PREDICTIONS, SPLITS, write_tables
from lcl_core.pipeline.results import Tested
from lcl_core.pipeline.stages import STAGES, Outcome, reaches
from lcl_core.support.formats import check_stamp, write_stamped
from lcl_core.support.outputs import replacing_files, set_aside
from lcl_core.support.progress import log

METRICS, REPORT, RUN = "metrics.json", "report.html", "run.json"
#: Holds the results of a run that stops sooner than the one before it in the same folder.
PARTIAL = "partial"
#: People add columns to these.
_TABLES = (SPLITS, PREDICTIONS)
_RESULTS = (CONFIG, AUDIT, SPLITS, PREDICTIONS, REPORT, RUN, METRICS)


def earlier_run(out: Path) -> dict[str, Any]:
    """Empty if there is none, or its record is damaged."""
    try:
        record: dict[str, Any] = read_json(out / RUN)
    except LclError:
        return {}
    check_stamp(record, "run", out / RUN)
    return record


def results_folder(out: Path, until: str) -> Path:
    # Version 1 did not say where it stopped.
    reached = "evaluate" if (out / PREDICTIONS).exists() else earlier_run(out).get("until")
    return (
        out
        if reaches(until, min(reached or until, "evaluate", key=STAGES.index))
        else out / PARTIAL
    )


def publish(
    out: Path,
    stages: Path,
    outcome: Outcome,
    tested: Tested | None,
    metrics: dict[str, Any],
    report: Path | None,
) -> None:
    """Models are published only beside their own `stages`: a sweep's runs have none."""
    home, earlier = results_folder(out, outcome.until), earlier_run(out)
    found = {"detector": outcome.detector, "encoder": outcome.encoder, "grader": outcome.grader}
    models = {kind: model for kind, model in found.items() if model and stages.parent == out}
    with replacing_files(out, last=(DESCRIPTION, METRICS)) as new:
        results = new / home.relative_to(out)
        write_tables(results, outcome, tested)
        used = list(outcome.context.cache.used)
        record = {"stages": used, "until": outcome.until, "versions": versions()}
        write_stamped(results / RUN, "run", record | {"sha256": checksums(results, _TABLES)})
        write_stamped(results / METRICS, "metrics", metrics)
        if report:
            shutil.copyfile(report, results / REPORT)
        elif all(_same(results / name, home / name) for name in (CONFIG, METRICS, PREDICTIONS)):
            with suppress(FileNotFoundError):
                shutil.copyfile(home / REPORT, results / REPORT)
        recognised = outcome.context.cohort.recognised
        for kind, model in models.items():
            stage_model(model, out / kind, new / kind, recognised, metrics, home == out)
        lost = [kind for kind in models if is_last_copy(out / kind, new / kind, stages)]
        if home == out and not all((stages / n).exists() for n in earlier.get("stages", [RUN])):
            lost += _RESULTS
        elif home == out:
            lost += changed_since(out, earlier.get("sha256", {}))
        set_aside(out, lost)
        outdated = [home / name for name in _RESULTS if not (results / name).exists()]
    for file in outdated + [out / PARTIAL / name for name in _RESULTS if home == out]:
        file.unlink(missing_ok=True)
    with suppress(OSError):
        (out / PARTIAL).rmdir()
    kept = [f"{kind}/" for kind in found if kind not in models and (out / kind).is_dir()]
    if kept := kept + [f"{METRICS} and the files beside it"] * (home != out):
        log.warning("Kept from an earlier run in %s: %s.", out, ", ".join(kept))


def _same(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and filecmp.cmp(first, second, shallow=False)

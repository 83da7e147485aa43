"""`lcl sweep`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lcl_core.api.run import check_configs, execute, workspace
from lcl_core.api.shorthands import overrides
from lcl_core.api.sweep_results import cells_of, notes_on, omitted, run_row, score_of
from lcl_core.config.schema import Config
from lcl_core.errors import LclError
from lcl_core.files import StrPath, read_json, write_csv, write_json, write_text
from lcl_core.pipeline.cache import Step
from lcl_core.pipeline.edits import changed_since, checksums
from lcl_core.pipeline.inputs import read_inputs, refuse_without_effect
from lcl_core.pipeline.stages import STAGES, check_stage, needs_detector, reaches
from lcl_core.support.outputs import replacing_files, set_aside
from lcl_core.support.progress import log, warning_once
from lcl_core.sweeps.draws import LABEL_KEYS, score_draws
from lcl_core.sweeps.grid import Arm, load_sweep
from lcl_core.sweeps.labels import without_path_labels
from lcl_core.sweeps.statistics import Score
from lcl_core.sweeps.tables import Cell, flat_rows, tables
from lcl_core.training.processes import together
from lcl_core.training.runtime import Runtime

#: People edit these for their papers.
_TABLES = ("table.md", "table.tex", "table.csv", "runs.csv")
_CHECKSUMS = ".checksums.json"


@dataclass(frozen=True)
class SweepResult:
    folder: Path
    cells: list[Cell]
    #: The tables as Markdown or, for a dry run, the stages that would run.
    text: str


@together()
def sweep(
    config: StrPath,
    out: StrPath,
    *,
    settings: Mapping[str, Any] | None = None,
    until: str = "report",
    dry_run: bool = False,
    **shorthands: Any,
) -> SweepResult:
    """Runs the grid of a config's `sweep` section into `out`. The arguments are those of `run`."""
    section, arms = load_sweep(str(config), overrides(settings, shorthands))
    until = min(check_stage(until), check_stage(section.until), key=STAGES.index)
    check_configs([arm.config for arm in arms], until)
    _check_inputs([arm.config for arm in arms], until)
    out, runtime = Path(out), Runtime(arms[0].config.hardware, distributed=True)
    with workspace(out, "sweep", [arm.config for arm in arms], runtime, dry_run), warning_once():
        if section.run_folders or not reaches(until, "evaluate"):
            scores, plan, home = _run_in_folders(arms, out, until, dry_run)
        else:
            (scores, plan), home = score_draws(arms, out / "stages", dry_run), out
        if dry_run:
            steps = {(step.stage, step.key): step for step in plan}
            return SweepResult(out, [], "\n".join([f"{len(arms)} runs", *map(str, steps.values())]))
        runs = [run_row(section, a, score) for a, score in zip(arms, scores, strict=True) if score]
        section, arms = without_path_labels(section, arms)
        if not (cells := cells_of(section, arms, scores)):
            raise LclError(
                "No cell of the sweep has enough graded photographs. Add grades, or read fewer "
                "(data.label_count)."
            )
        left_out = omitted(section, arms, scores)
        made, notes = tables(section, cells), [*notes_on(section, arms, scores), *left_out]
        text = "\n".join([*(table.markdown() for table in made), *notes]) + "\n"
        if runtime.is_first:
            from lcl_core.report.sweep import write_sweep_report

            with replacing_files(home) as new:
                write_text(new / "table.md", text)
                comments = "".join(f"% {line}\n" for line in left_out)
                write_text(new / "table.tex", "\n".join(t.latex() for t in made) + comments)
                _write_rows(new / "table.csv", flat_rows(section, cells))
                _write_rows(new / "runs.csv", runs)
                write_sweep_report(new, section, cells, made, notes, arms[0].config)
                write_json(new / _CHECKSUMS, checksums(new, _TABLES))
                with suppress(LclError):
                    set_aside(home, changed_since(home, read_json(home / _CHECKSUMS)))
    return SweepResult(out, cells, text)


def _run_in_folders(
    arms: Sequence[Arm], out: Path, until: str, dry_run: bool
) -> tuple[list[Score | None], list[Step], Path]:
    """Also gives the folder for the tables."""
    results = []
    for number, arm in enumerate(arms, start=1):
        log.info("Run %d of %d: %s", number, len(arms), ", ".join(arm.cell + arm.repeat))
        own = Runtime(arm.config.hardware, distributed=True)
        results.append(execute(arm.config, out / "runs" / f"{number:04}", out, own, until, dry_run))
    # Like its runs, a sweep that stops sooner than an earlier one leaves that one's results.
    home = out / results[0].results.relative_to(results[0].folder)
    return [*map(score_of, results)], [step for each in results for step in each.plan], home


def _check_inputs(configs: Sequence[Config], until: str) -> None:
    """Reads each distinct choice of data once, so that the last run's mistake stops the first."""
    draws = {*LABEL_KEYS, "fold", "seed"}
    distinct = {
        (
            config.model_dump_json(include={"lesions", "reuse", "detector", "grader"}),
            config.data.model_dump_json(exclude=draws),
            needs_detector(config, until),
        ): config
        for config in configs
    }
    grades = reaches(until, "evaluate")
    refuse_without_effect(
        [(c, read_inputs(c, grades, needs_detector(c, until))) for c in distinct.values()]
    )


def _write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(path, header, ([row.get(name) for name in header] for row in rows))

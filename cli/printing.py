"""Results as text for standard output."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from lcl_core.errors import examples, printable


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_lines(lines: Iterable[str], err: bool = False) -> None:
    for line in lines:
        click.echo(printable(line), err=err)


def grading_lines(metrics: dict[str, Any]) -> Iterable[str]:
    from lcl_core.metrics.grading import refused_sentence
    from lcl_core.metrics.wording import number, with_interval

    units = f"{metrics.get('unit', 'photograph')}s"
    yield f"Quadratic kappa {with_interval(metrics)} on {metrics['n']:,} {units}"
    if refused := refused_sentence(metrics):
        yield refused
    yield f"Accuracy {number(metrics['accuracy'])}"
    for title, key in (("Referable DR", "referable"), ("At the operating point", "screening")):
        if rates := metrics.get(key):
            shown = [name for name in ("auc", "sensitivity", "specificity") if name in rates]
            yield f"{title}: " + ", ".join(f"{n} {with_interval(rates, name=n)}" for n in shown)
    if (top := metrics.get("highest_grade")) and top["n"]:
        shares = (f"{name} {number(top[name])}" for name in ("recall", "referred") if name in top)
        yield f"Highest grade, {top['n']:,} {units}: {', '.join(shares)}"
    if whole := metrics.get("with_refused"):
        yield "With those sent to review, at their provisional grades"
        yield from (f"  {line}" for line in grading_lines({"unit": units[:-1]} | whole))
    if "note" in metrics:
        yield metrics["note"]


def print_statuses(verb: str, statuses: Sequence[tuple[str, str]], out: Path) -> None:
    """Fails if nothing could be used."""
    from lcl_core.support.result_files import require_usable, unusable

    require_usable(statuses, f"They are listed in {out}.")
    bad = unusable(statuses)
    print_lines([f"{len(bad):,} could not be used: {examples(bad, 5)}"] if bad else [], err=True)
    print_lines([f"{verb} {len(statuses) - len(bad):,} of {len(statuses):,} photographs: {out}"])

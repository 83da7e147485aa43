"""Results as text for standard output."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from lcl_core.errors import examples


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_lines(lines: Iterable[str], err: bool = False) -> None:
    for line in lines:
        # A file's name may hold control characters, or bytes that are not text.
        click.echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), err=err)


def grading_lines(figures: dict[str, Any]) -> Iterable[str]:
    from lcl_core.metrics.wording import number, with_interval

    yield f"Quadratic kappa {with_interval(figures)} on {figures['n']:,} photographs"
    yield f"Accuracy {number(figures['accuracy'])}"
    for title, key in (("Referable DR", "referable"), ("At the operating point", "screening")):
        if rates := figures.get(key):
            shown = [name for name in ("auc", "sensitivity", "specificity") if name in rates]
            yield f"{title}: " + ", ".join(f"{name} {number(rates[name])}" for name in shown)
    if "note" in figures:
        yield figures["note"]


def print_statuses(verb: str, statuses: Sequence[tuple[str, str]], out: Path) -> None:
    bad = [f"{name} ({status})" for name, status in statuses if status != "ok"]
    print_lines([f"{len(bad):,} could not be used: {examples(bad, 5)}"] if bad else [], err=True)
    print_lines([f"{verb} {len(statuses) - len(bad):,} of {len(statuses):,} photographs: {out}"])

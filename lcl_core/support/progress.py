"""Progress on standard error: a bar on a terminal, an occasional line in a log file."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

log = logging.getLogger("lcl")

Value = TypeVar("Value")
Report = Callable[[int, str], None]

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Report]:
    """Yields `report(done, note)`. A bar shows only where the `lcl` logger shows INFO."""
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        yield _line_reporter(title, total, done)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda done, note: bar.update(task, completed=done, description=f"{title} {note}")


def _line_reporter(title: str, total: int, first: int) -> Report:
    start = last = time.monotonic()

    def report(done: int, note: str) -> None:
        nonlocal last
        now = time.monotonic()
        if now - last >= _SECONDS_BETWEEN_LINES and done > first:
            left = timedelta(seconds=round((now - start) / (done - first) * (total - done)))
            log.info("%s %d/%d, ETA %s %s", title, done, total, left, note)
            last = now

    return report


def tracked(items: Iterable[Value], title: str, total: int, done: int = 0) -> Iterator[Value]:
    with progress(title, total, done) as report:
        for count, item in enumerate(items, start=done + 1):
            yield item
            report(count, "")


@contextmanager
def warning_once() -> Iterator[None]:
    """For work that reads the same data several times."""
    said = set()

    def is_new(record: logging.LogRecord) -> bool:
        repeated = record.levelno == logging.WARNING and record.getMessage() in said
        said.add(record.getMessage())
        return not repeated

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)

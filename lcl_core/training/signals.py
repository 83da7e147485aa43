"""Lets a step finish, and a checkpoint be written, after Ctrl-C or a scheduler's SIGTERM."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Yields an event that the first signal sets. A second Ctrl-C interrupts at once."""
    requested = threading.Event()

    def handle(number: int, _frame: object) -> None:
        if requested.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        requested.set()

    with _handled_by(handle):
        yield requested


def request_stop() -> None:
    """From any thread: has the main one run its handler of SIGTERM, if it has one."""
    _thread.interrupt_main(signal.SIGTERM)


def ending_at_signals() -> AbstractContextManager[None]:
    """For a wait outside Python, where no handler would run."""
    return _handled_by(signal.SIG_DFL)


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)

"""Ordered work on threads. Pillow, NumPy and hashlib release the GIL, so no process is needed."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Value = TypeVar("Value")
Result = TypeVar("Result")

_MOST_THREADS = 16


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ahead(
    work: Callable[[Value], Result], items: Iterable[Value], threads: int | None = None
) -> Iterator[Result]:
    """Like `map`, with a few results made in advance, so memory does not grow with `items`."""
    threads = threads or min(cores(), _MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def batched(values: Iterable[Value], length: int) -> Iterator[list[Value]]:
    iterator = iter(values)
    while batch := list(islice(iterator, length)):
        yield batch

"""Errors that a user can fix. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable, Sequence


class LclError(Exception):
    """Names the file or key, the cause and, where there is one, the fix."""


class Stopped(LclError):
    """A signal ended the work. The same command resumes it."""


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that points from a typo to the nearest valid name."""
    names = sorted(valid)
    if nearest := difflib.get_close_matches(word, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "Nothing can be set here."


def examples(items: Sequence[object], most: int = 3) -> str:
    """The first few items of what may be thousands."""
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def printable(line: str) -> str:
    """A file's name may hold control characters, or bytes that are not text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)

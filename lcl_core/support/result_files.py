"""A result file is replaced only while it is as LCL wrote it, and not by a list of failures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lcl_core.errors import LclError, examples, printable
from lcl_core.files import file_digest, write_text
from lcl_core.support.outputs import MARKER, require_replaceable, starts_like

#: Each photograph's name and status.
Statuses = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class ResultFile:
    path: Path
    #: Near the start of every result of this kind.
    signature: bytes
    #: Judges a result that has no checksum beside it: a copy, or one of an earlier release.
    looks_untouched: Callable[[Path], bool] = lambda _: True
    #: May overlook what saving the file again changes.
    digest: Callable[[Path], str] = file_digest
    #: Too common to vouch for a file alone, these stand for the signature if its checksum fits.
    weak_signatures: tuple[bytes, ...] = ()

    def require_unchanged(self) -> None:
        checksum, exists = beside(self.path), holds_something(self.path)
        signatures = (self.signature, *self.weak_signatures)
        if exists and checksum.is_file() and any(starts_like(self.path, s) for s in signatures):
            stored = checksum.read_bytes()
            if any(stored == each(self.path).encode() for each in (self.digest, file_digest)):
                return require_replaceable(self.path, b"")
        require_replaceable(self.path, self.signature)
        if exists and (checksum.is_file() or not self.looks_untouched(self.path)):
            raise LclError(
                f"{self.path}: is an earlier result that has been changed since, and the changes "
                "would be lost. Choose another name, or move it away."
            )
        return None

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.require_unchanged()
        # A process killed after the new file is in place must not leave the old one's checksum.
        beside(self.path).unlink(missing_ok=True)
        try:
            yield
        finally:
            if self.path.is_file():
                write_text(beside(self.path), self.digest(self.path))

    def remove(self) -> None:
        self.require_unchanged()
        for file in (self.path, beside(self.path)):
            file.unlink(missing_ok=True)


def beside(result: Path, suffix: str = "") -> Path:
    """A hidden file that belongs to a result. With no suffix, its checksum."""
    return result.with_name(f".{result.name}{MARKER}{suffix}")


def holds_something(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def keep_if_none_usable(statuses: Statuses, *outputs: Path | None) -> None:
    if earlier := [path for path in outputs if path and holds_something(path)]:
        require_usable(statuses, f"{earlier[0]} is left as it was.")


def require_usable(statuses: Statuses, outcome: str) -> None:
    if len(bad := unusable(statuses)) == len(statuses):
        raise LclError(printable(f"No photograph could be used: {examples(bad, 5)}. {outcome}"))


def unusable(statuses: Statuses) -> list[str]:
    return [f"{name} ({status})" for name, status in statuses if status != "ok"]

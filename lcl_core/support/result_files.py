"""A result file is replaced only while it is as LCL wrote it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lcl_core.errors import LclError
from lcl_core.files import file_digest, write_text
from lcl_core.support.outputs import MARKER, require_replaceable


@dataclass(frozen=True)
class ResultFile:
    path: Path
    #: Near the start of every result of this kind.
    signature: bytes
    #: Judges a result that has no checksum beside it: a copy, or one of an earlier release.
    looks_untouched: Callable[[Path], bool] = lambda _: True

    @property
    def _checksum(self) -> Path:
        return self.path.with_name(f".{self.path.name}{MARKER}")

    def require_unchanged(self) -> None:
        require_replaceable(self.path, self.signature)
        if not (self.path.is_file() and self.path.stat().st_size):
            return
        if self._checksum.is_file():
            unchanged = self._checksum.read_bytes() == file_digest(self.path).encode()
        else:
            unchanged = self.looks_untouched(self.path)
        if not unchanged:
            raise LclError(
                f"{self.path}: is an earlier result that has been changed since, and the changes "
                "would be lost. Choose another name, or remove it."
            )

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.require_unchanged()
        yield
        write_text(self._checksum, file_digest(self.path))

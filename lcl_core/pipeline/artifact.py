"""A stage's result on disk, and whether it is whole."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lcl_core.errors import LclError
from lcl_core.files import digest, file_digest, read_json
from lcl_core.support.formats import check_stamp, write_stamped

RECORD = "stage.json"
#: Of results. Logs and checkpoints have others, and losing those repeats no work.
_SUFFIXES = (".json", ".jsonl", ".npy", ".safetensors", ".html")


@dataclass(frozen=True)
class Artifact:
    folder: Path
    #: A hash of its files. None unless they are whole, which after a stage means a dry run.
    contents: str | None = None
    seconds: float = 0

    @classmethod
    def at(cls, folder: Path) -> Self:
        if (record := read_record(folder)) is None:
            return cls(folder)
        # Version 1 listed no files.
        files = record.get("files", {})
        if not all(_is_intact(folder / name, each) for name, each in files.items()):
            return cls(folder)
        contents = digest({name: each["sha256"] for name, each in files.items()})
        return cls(folder, contents, record["seconds"])

    @property
    def exists(self) -> bool:
        return self.contents is not None

    @property
    def cache_key(self) -> str:
        """By contents, so that nothing outlives a result that was rebuilt differently."""
        return self.contents or self.folder.name


def read_record(folder: Path) -> dict[str, Any] | None:
    try:
        record: dict[str, Any] = read_json(folder / RECORD)
    except LclError:
        return None
    check_stamp(record, "stage", folder / RECORD)
    return record


def result_files(folder: Path) -> list[Path]:
    files = (file for file in folder.iterdir() if file.suffix in _SUFFIXES and file.is_file())
    return sorted(files)


def finish(folder: Path, inputs: dict[str, Any], seconds: float) -> None:
    files = {
        file.name: {"status": _status(file), "sha256": file_digest(file)}
        for file in result_files(folder)
        if file.name != RECORD
    }
    write_stamped(folder / RECORD, "stage", {"recipe": inputs, "seconds": seconds, "files": files})


def _is_intact(file: Path, recorded: dict[str, Any]) -> bool:
    """A store can take hours to read, so only a file that was touched is hashed again."""
    if not file.is_file():
        return False
    return bool(_status(file) == recorded["status"] or file_digest(file) == recorded["sha256"])


def _status(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]

"""Guards on where LCL writes: never into a user's data, never over a file it did not make."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from lcl_core.errors import LclError
from lcl_core.files import writing_to
from lcl_core.support.locks import locked
from lcl_core.support.progress import log

MARKER = ".lcl"
EARLIER = "earlier"


def require_outside(out: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if out.resolve().is_relative_to(source.resolve()):
            raise LclError(f"{out}: is inside the input {source}. Choose another output folder.")


def marker(folder: Path, purpose: str) -> Path:
    return folder / f"{MARKER}-{purpose}"


def require_ours(folder: Path, purpose: str) -> None:
    """Passes for a folder that is new, empty, or one that LCL made for this purpose."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise LclError(f"{folder}: is a file. Give a folder for the output.")
    if any(folder.iterdir()) and not marker(folder, purpose).exists():
        raise LclError(
            f"{folder}: holds files and is not an LCL {purpose} folder. Give a new or empty folder."
        )


@contextmanager
def claimed(folder: Path, purpose: str) -> Iterator[None]:
    """Makes `folder` LCL's own, and keeps other processes from writing it meanwhile."""
    require_ours(folder, purpose)
    is_new, is_held = not folder.exists(), False
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        marker(folder, purpose).touch()
        try:
            with locked(folder / f"{MARKER}.lock", folder):
                is_held = True
                yield
        finally:
            # Input that is refused before any work leaves nothing behind.
            if is_new and is_held and all(p.name.startswith(MARKER) for p in folder.iterdir()):
                shutil.rmtree(folder)


@contextmanager
def replacing_files(folder: Path, last: Collection[str] = ()) -> Iterator[Path]:
    """Yields a scratch folder. Once all its files are whole, they replace those of `folder`.

    Files whose names are in `last` vouch for the others, and so move after them.
    """
    scratch = folder / f"{MARKER}.new"
    with writing_to(folder):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        try:
            yield scratch
            files = [each for each in scratch.rglob("*") if each.is_file()]
            moves = {file: folder / file.relative_to(scratch) for file in files}
            for file, target in moves.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_dir():
                    raise LclError(f"{target}: is a folder, where a result belongs. Move it away.")
                with file.open("rb+") as opened:
                    os.fsync(opened.fileno())
            for file in sorted(files, key=lambda each: each.name in last):
                file.replace(moves[file])
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def set_aside(folder: Path, names: Iterable[str]) -> None:
    """Copies files and folders that are about to be replaced, and exist nowhere else."""
    if not (present := [folder / name for name in names if (folder / name).exists()]):
        return
    target = next(p for n in count(1) if not (p := folder / EARLIER / str(n)).exists())
    target.mkdir(parents=True)
    for each in present:
        (shutil.copytree if each.is_dir() else shutil.copy2)(each, target / each.name)
    log.warning("The only copy of %s is kept in %s.", ", ".join(p.name for p in present), target)


def starts_like(file: Path, signature: bytes) -> bool:
    with file.open("rb") as opened:
        return signature in opened.read(512)


def require_replaceable(file: Path, signature: bytes) -> None:
    """Passes for a new file, or for an earlier result, known by a mark near its start."""
    if file.is_dir():
        raise LclError(f"{file}: is a folder. Give a file name for the output.")
    if file.exists():
        if not file.is_file():
            raise LclError(f"{file}: is not a regular file. Give a file name for the output.")
        if file.stat().st_size and not starts_like(file, signature):
            raise LclError(
                f"{file}: exists and is not an earlier result of this command. "
                "Choose another name, or remove it."
            )
    parent = next(folder for folder in file.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise LclError(f"{file}: cannot be written, because {parent} is not a writable folder.")

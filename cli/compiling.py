"""The command that readies a model for CPUs."""

from collections.abc import Sequence
from pathlib import Path

import click

import lcl_core

from . import options
from .options import example
from .printing import print_lines


@click.command("compile", epilog=example("lcl compile runs/first photos --out models/fast"))
@options.model_and_photographs
@options.out("A new folder.")
def compile_model(model: Path, paths: Sequence[Path], out: Path) -> None:
    """Copy a grader or a detector into a form that runs faster on a CPU.

    It takes int8 where that keeps the result on the photographs. Give a few dozen, from healthy to
    the most diseased; they need no grades.
    """
    precisions = lcl_core.compile_model(model, paths, out)
    parts = ", ".join(f"{name} in {precision}" for name, precision in precisions.items())
    print_lines([f"Wrote {out}: {parts}."])


COMMANDS = (compile_model,)

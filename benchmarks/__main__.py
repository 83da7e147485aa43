"""python -m benchmarks --idrid IDRID --eyepacs EYEPACS [--run runs/first] [NAME]..."""

import importlib
import os
import platform
import tempfile
from pathlib import Path

import click

from benchmarks.harness import Setting, row

#: These need no --run.
BUILTIN = ("prepare", "grade", "detect", "features", "memory", "int8", "nightly")
NAMES = (*BUILTIN, "views", "pretrain", "encoder", "boxes", "tissue", "commands", "scale")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path, resolve_path=True)


@click.command()
@click.option("--idrid", type=FOLDER, required=True)
@click.option("--eyepacs", type=FOLDER, required=True)
@click.option("--run", type=FOLDER, help="The folder of lcl run quick on IDRiD.")
@click.option("--model", default="builtin", help="A compiled grader on lesions.")
@click.option("--quick", is_flag=True, help="Fewer photographs for the slowest; rows say so.")
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names, **given):
    """Times LCL beside each peer, one after the other, and prints a Markdown table.

    For int8, the folders deepdrid and odir must lie beside EYEPACS.
    """
    if not given["run"] and {*names} - {*BUILTIN}:
        raise click.UsageError(f"All but {', '.join(BUILTIN)} need --run.")
    print(f"{platform.platform()}, {os.cpu_count()} cores\n")
    row("Work", "LCL", "Peer", "Ratio", "Target", "Note")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(**given, scratch=Path(scratch))
        for name in names or (NAMES if setting.run else BUILTIN):
            importlib.import_module(f"benchmarks.{name}").benchmark(setting)


main()

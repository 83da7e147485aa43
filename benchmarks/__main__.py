"""python -m benchmarks --idrid IDRID --eyepacs EYEPACS --run runs/first [NAME]..."""

import importlib
import os
import platform
import tempfile
from pathlib import Path

import click

from benchmarks.harness import Setting, row

NAMES = ("prepare", "views", "pretrain", "detect", "grade", "tissue", "commands", "scale")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--idrid", type=FOLDER, required=True)
@click.option("--eyepacs", type=FOLDER, required=True)
@click.option("--run", type=FOLDER, required=True, help="The folder of lcl run quick on IDRiD.")
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names, **folders):
    """Times LCL beside each peer, one after the other, and prints a Markdown table."""
    print(f"{platform.platform()}, {os.cpu_count()} cores\n")
    row("Work", "LCL", "Peer", "Ratio", "Target", "Note")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(
            **{name: path.resolve() for name, path in folders.items()}, scratch=Path(scratch)
        )
        for name in names or NAMES:
            importlib.import_module(f"benchmarks.{name}").benchmark(setting)


main()

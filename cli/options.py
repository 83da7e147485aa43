"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)


def example(*lines: str) -> str:
    """An epilog that click does not rewrap."""
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def pairs(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    if not all("=" in each for each in given):
        raise click.BadParameter(f"expected {option.metavar}, with the equals sign.")
    return dict(each.split("=", 1) for each in given)


def out(what: str) -> Callable[[Command], Command]:
    return click.option("--out", type=PATH, required=True, help=what)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Changes a setting."
)
labels = click.option("--labels", type=PATH, help="A label file: CSV, TSV or xlsx.")
reader = click.option("--reader", help="A data set plugin, in place of recognising the layout.")
label_format = together(
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=HEADER",
        callback=pairs,
        help="Names the column of image, grade, patient, eye or split.",
    ),
    click.option("--scale", help="Grades other than 0-4: a range (1-5), names, or a YAML file."),
)
hardware = together(
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda", "mps"]), default="auto"),
    click.option(
        "--precision", type=click.Choice(["auto", "fp32", "bf16", "fp16"]), default="auto"
    ),
)
model_and_photographs = together(
    click.argument("model", type=PATH), click.argument("paths", type=PATH, nargs=-1, required=True)
)

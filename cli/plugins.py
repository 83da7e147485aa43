"""Commands for plugin authors."""

import json
from pathlib import Path

import click

from . import options
from .options import PATH, example
from .printing import print_json, print_lines


@click.group(epilog=example("lcl plugins list"))
def plugins() -> None:
    """List, start and check plugins."""


@plugins.command("list", epilog=example("lcl plugins list --json"))
@options.as_json
def list_plugins(as_json: bool) -> None:
    """Show each plugin with its package and options, or why it fails to load."""
    from lcl_core.authoring.catalogue import catalogue

    found = catalogue()
    if as_json:
        print_json(found)
        return
    for kind, entries in found.items():
        print_lines([kind])
        for name, entry in entries.items():
            about = f"BROKEN. {entry['error']}" if entry["error"] else entry["summary"]
            print_lines([f"  {name} ({entry['package']}): {about}"])
            print_lines(f"      {key}: {json.dumps(v)}" for key, v in entry["options"].items())


@plugins.command(epilog=example("lcl plugins new losses my-loss", "pip install -e lcl-my-loss"))
@click.argument("kind")
@click.argument("name")
@click.option("--out", type=PATH, help="A new folder.  [default: lcl-NAME]")
def new(kind: str, name: str, out: Path | None) -> None:
    """Write an installable package with one working plugin and its test."""
    from lcl_core.authoring.scaffold import scaffold

    folder = scaffold(kind, name, out)
    print_lines([f"Wrote {folder}. Next: pip install -e {folder} && lcl plugins check {name}"])


@plugins.command(epilog=example("lcl plugins check my-loss"))
@click.argument("names", nargs=-1)
def check(names: tuple[str, ...]) -> None:
    """Run the contract tests on the named plugins, or on all."""
    from lcl_core.authoring.contracts import check_installed

    failures = 0
    for kind, name, failure in check_installed(names):
        print_lines([f"{kind}/{name}: {f'FAILED. {failure}' if failure else 'ok'}"])
        failures += failure is not None
    if failures:
        raise click.ClickException(f"{failures} did not pass.")


COMMANDS = (plugins,)

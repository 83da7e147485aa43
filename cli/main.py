"""The entry point. Commands import the core only when they run, so help is instant."""

import atexit
import gc
import logging
import os
import signal
import sys
from typing import Any

import click

from lcl_core.errors import LclError, Stopped

from . import data, models, plugins, runs, tissue


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted. The same command resumes a run.", err=True)
            ctx.exit(130)
        except Stopped as stop:
            click.echo(stop, err=True)
            ctx.exit(130)
        except LclError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from error


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lcl-retina")
@click.option("--quiet", "-q", is_flag=True, help="Show warnings, but no progress.")
def lcl(quiet: bool) -> None:
    """Grade diabetic retinopathy when grades are scarce. Research software, not a diagnosis.

    Start with: lcl demo --out runs/demo
    """
    log = logging.getLogger("lcl")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.WARNING if quiet else logging.INFO)


for module in (data, runs, models, tissue, plugins):
    for command in module.COMMANDS:
        lcl.add_command(command)


def main() -> None:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing torch makes millions of lasting objects, and collecting among them wastes a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    lcl(prog_name="lcl")

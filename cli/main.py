"""The entry point. Commands import the core only when they run, so help is instant."""

import atexit
import ctypes
import gc
import logging
import os
import platform
import signal
import sys
import warnings
from typing import Any

import click

from lcl_core.errors import LclError, Stopped

from . import compiling, data, models, plugins, runs, sites, tissue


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


for module in (data, runs, sites, models, compiling, tissue, plugins):
    for command in module.COMMANDS:
        lcl.add_command(command)


def tune_process() -> None:
    """Settings of the whole process, which the Python interface leaves to its host."""
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # Our own limit is checked from the header, and is above the one that Pillow warns at.
    warnings.filterwarnings("ignore", message="Image size .* decompression bomb")
    if platform.libc_ver()[0] == "glibc":
        # By default glibc returns each large tensor to the kernel, and faults its pages in again.
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 1 << 30)
        mallopt(mmap_threshold, 1 << 28)


def main() -> None:
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing torch makes millions of lasting objects, and collecting among them wastes a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    lcl(prog_name="lcl")

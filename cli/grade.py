"""`lcl grade`, with exit statuses for a scheduler."""

import errno
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import lcl_core
from lcl_core.errors import LclError, examples

from . import options
from .options import PATH, example
from .printing import print_lines, print_statuses

if TYPE_CHECKING:
    from lcl_core.api.grade_job import Graded

_SOME_UNREAD = 3
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_UNFAMILIAR_ADVICE = (
    "Photographs with the status 'unfamiliar' look unlike those on which this grader was measured, "
    "and go to review. Once you have measured it on this camera (lcl score), add --any-camera."
)


class _TryAgain(click.ClickException):
    #: EX_TEMPFAIL of sysexits.h.
    exit_code = 75


@click.command(
    epilog=example(
        "lcl grade builtin photos --report grades.html",
        "lcl grade builtin photos --append --by patient --report referrals.html",
    )
)
@options.model_and_photographs
@click.option("--out", type=PATH, default="predicted.csv", show_default=True, help="A CSV file.")
@click.option("--append", is_flag=True, help="Keep its rows, and grade only new or changed files.")
@click.option(
    "--by", type=click.Choice(["eye", "patient"]), help="One row for each, not each photograph."
)
@click.option("--patients", type=PATH, help="A table of image, patient and eye.")
@click.option("--dicom-ids", is_flag=True, help="Name patients by their DICOM ids in the output.")
@click.option(
    "--report", type=PATH, help="An HTML page by severity; with --by patient, the referral list."
)
@click.option("--detector", type=PATH, help="A detector, to show lesions in the report.")
@click.option(
    "--pictures",
    type=click.IntRange(0),
    default=1000,
    show_default=True,
    help="How many of the most severe photographs the report pictures. It lists the rest.",
)
@click.option(
    "--any-camera",
    is_flag=True,
    help="Grade photographs unlike those on which the grader's operating point was measured.",
)
@click.option("--strict", is_flag=True, help="Exit with 3 if a file is unreadable or missing.")
@options.hardware
def grade(model: Path, paths: Sequence[Path], out: Path, strict: bool, **chosen: Any) -> None:
    """Grade photographs, or folders of them. MODEL is a folder, or the name builtin.

    After any stop the same command resumes. Exit status: 0 done, 1 or 2 a mistake, 75 try again
    (a full disk, or another job on this --out), 130 stopped.
    """
    from lcl_core.support.locks import Busy

    context = click.get_current_context()
    if not chosen["report"] and context.get_parameter_source("pictures") != ParameterSource.DEFAULT:
        raise click.UsageError("--pictures is for --report. Give both, or neither.")
    try:
        graded = lcl_core.grade(model, paths, out, **chosen)
    except Busy as error:
        raise _TryAgain(str(error)) from error
    except LclError as error:
        if getattr(error.__cause__, "errno", None) in _NO_ROOM:
            raise _TryAgain(f"{error} Make room, and the same command resumes.") from error
        raise
    _print(graded, out, chosen["by"])
    if strict and graded.unread:
        context.exit(_SOME_UNREAD)


def _print(graded: "Graded", out: Path, by: str | None) -> None:
    from lcl_core.data.grades import MISSING, UNFAMILIAR, statuses

    grades, rows = graded.grades, graded.rows
    if any(each.status == UNFAMILIAR for each in grades):
        print_lines([_UNFAMILIAR_ADVICE], err=True)
    if suspects := [each.image for each in grades if each.refer and each.status != "ok"]:
        print_lines([f"{len(suspects):,} with no grade look referable: {examples(suspects, 5)}"])
    if earlier := sum(each.status != MISSING for each in grades) - graded.new:
        print_lines([f"Looked at {graded.new:,} photographs now; {earlier:,} were done before."])
    print_statuses("Graded", statuses(grades), out)
    if by and (referred := sum(bool(each.refer) for each in rows)):
        print_lines([f"{referred:,} of {len(rows):,} {by}s are referred."])
    if by and (review := sum(each.status == "review" for each in rows)):
        print_lines([f"{review:,} of {len(rows):,} {by}s need review."])

"""Prepares many photographs on threads, in order."""

from collections.abc import Iterator, Sequence
from functools import partial

from lcl_core.imaging.decode import BadPhoto
from lcl_core.imaging.picture import PhotoInput, Picture, Preprocessing, try_picture
from lcl_core.support.parallel import ahead
from lcl_core.support.progress import tracked


def pictures(
    paths: Sequence[PhotoInput], preprocessing: Preprocessing, title: str, done: int = 0
) -> Iterator[Picture | BadPhoto]:
    work = ahead(partial(try_picture, preprocessing=preprocessing), paths[done:])
    return tracked(work, title, len(paths), done)

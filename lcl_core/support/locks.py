"""One writer at a time, on file systems with locks and without. A killed holder blocks nobody."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lcl_core.errors import LclError
from lcl_core.files import writing_to
from lcl_core.support.progress import log

if TYPE_CHECKING:
    from filelock import BaseFileLock

#: How NFS, Lustre and FUSE mounts say that they have no locks. 524 is Linux's own ENOTSUPP.
_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524}
_LEASE_SECONDS = 30.0


class Busy(LclError):
    """Another process is writing there. The same command works once it has ended."""


@contextmanager
def locked(lock_file: Path, what: Path) -> Iterator[None]:
    """Holds `lock_file`, whose folder must exist, on behalf of `what`."""
    from filelock import FileLock, Timeout

    with writing_to(what):
        lock: BaseFileLock = FileLock(lock_file, timeout=0, fallback_to_soft=False)
        try:
            try:
                lock.acquire()
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
                lock = _leased(lock_file.with_name(f"{lock_file.name}.lease"), what)
        except Timeout as error:
            raise Busy(
                f"{what}: another LCL process is writing here. Wait for it to end, or stop it."
            ) from error
    try:
        yield
    finally:
        lock.release()


def _leased(file: Path, what: Path) -> "BaseFileLock":
    """A file that its holder keeps touching. One that lies still for long is taken over."""
    from filelock import SoftFileLease, Timeout

    def lost(_: object) -> None:
        log.warning("%s: the claim on it has lapsed, so another process may write here.", what)

    lease = SoftFileLease(file, lease_duration=_LEASE_SECONDS, on_compromise=lost)
    try:
        lease.acquire(timeout=_LEASE_SECONDS / 30)
    except Timeout:
        log.warning(
            "%s: is claimed. Watching for %.0f s whether that job lives.", what, _LEASE_SECONDS
        )
        lease.acquire(timeout=1.2 * _LEASE_SECONDS)
    return lease

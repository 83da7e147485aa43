import errno
import os
import socket
import subprocess
import sys

import pytest

from lcl_core.support import locks
from lcl_core.support.locks import Busy
from lcl_core.support.outputs import claimed

KILLED = """
import errno, fcntl, os, pathlib, socket, sys
from lcl_core.support import locks, outputs

def flock(*_):
    raise OSError(errno.ENOSYS, "")

fcntl.flock, socket.gethostname, locks._LEASE_SECONDS = flock, lambda: sys.argv[2], 0.6
with outputs.claimed(pathlib.Path(sys.argv[1]), "run"):
    os._exit(0)
"""


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def without_locks(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 0.6)


def test_without_locks_a_folder_still_has_one_writer_at_a_time(without_locks, tmp_path):
    with claimed(tmp_path, "run"), pytest.raises(Busy, match="Wait"), claimed(tmp_path, "run"):
        pass
    with claimed(tmp_path, "run"):
        assert (tmp_path / ".lcl.lock.lease").exists()
    assert not (tmp_path / ".lcl.lock.lease").exists()


@pytest.mark.parametrize("without_locks", [errno.ENOSYS], indirect=True)
@pytest.mark.parametrize("elsewhere", [False, True])
def test_without_locks_a_killed_job_does_not_block_the_next(without_locks, elsewhere, tmp_path):
    node = "another-node" if elsewhere else socket.gethostname()
    subprocess.run([sys.executable, "-c", KILLED, tmp_path, node], check=True)
    left = (tmp_path / ".lcl.lock.lease").read_text()
    assert node in left
    with claimed(tmp_path, "run"):
        assert (tmp_path / ".lcl.lock.lease").read_text() != left

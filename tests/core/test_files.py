import errno
import os
import pickle

import numpy as np
import pytest
import torch
from support import write

from lcl_core import LclError
from lcl_core.files import replacing
from lcl_core.models.foreign import read_checkpoint
from lcl_core.support.formats import read_stamped
from lcl_core.support.outputs import claimed
from lcl_plugins.datasets.pickles import read_plain_pickle


def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path):
    old = write(tmp_path / "out.csv", "old")
    with pytest.raises(LclError, match=r"out\.csv: No space"), replacing(old) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert old.read_text() == "old"
    assert list(tmp_path.iterdir()) == [old]


def test_two_writers_cannot_share_a_folder(tmp_path):
    with (
        claimed(tmp_path, "run"),
        pytest.raises(LclError, match="another LCL process"),
        claimed(tmp_path, "run"),
    ):
        pass


def test_a_newer_format_is_refused(tmp_path):
    path = write(tmp_path / "model.json", '{"format": "lcl-model", "format_version": 99}')
    with pytest.raises(LclError, match="Upgrade LCL"):
        read_stamped(path, "model")


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_loading_never_runs_stored_code(tmp_path):
    content = {"state_dict": MakesAFolder(tmp_path / "ran")}
    (tmp_path / "index.pkl").write_bytes(pickle.dumps(content))
    torch.save(content, tmp_path / "weights.pth")
    with pytest.raises(LclError, match="asks to run"):
        read_plain_pickle(tmp_path / "index.pkl")
    with pytest.raises(LclError, match="could run code"):
        read_checkpoint(tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_numpy_numbers_in_a_pickle_become_plain_ones(protocol, tmp_path):
    content = {"a": [(np.float32(1.5), np.int64(2))], "b": np.arange(4.0).reshape(2, 2)}
    (tmp_path / "index.pkl").write_bytes(pickle.dumps(content, protocol))
    assert read_plain_pickle(tmp_path / "index.pkl") == {"a": [(1.5, 2)], "b": [[0, 1], [2, 3]]}

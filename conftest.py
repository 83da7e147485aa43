import os

import pytest

from lcl_core.data.site_key import VARIABLE

# Some tests import onnxruntime themselves, which would otherwise report to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, request):
    """The same for all of pytest-xdist's workers."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if hasattr(request.config, "workerinput") else own


@pytest.fixture(scope="session", autouse=True)
def site_key(shared_folder):
    """Tests, and the processes that they start, leave the real key and home folder alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, str(shared_folder / "site" / "site.key"))
        yield

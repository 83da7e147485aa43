import pytest

from lcl_core.data.site_key import VARIABLE


@pytest.fixture(scope="session", autouse=True)
def site_key(tmp_path_factory):
    """Tests, and the processes that they start, leave the real key and home folder alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, str(tmp_path_factory.mktemp("site") / "site.key"))
        yield

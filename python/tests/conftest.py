import pytest


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """No test, and no process that one starts, writes into the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUGSPEC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield

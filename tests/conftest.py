import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """All that the tests have imported lasts, so the collector need not keep searching it."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Keeps the record of written files out of the user's."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def corpus():
    """The folder of models that other people trained."""
    folder = os.environ.get("XNORFORGE_CORPUS")
    if not folder:
        pytest.skip("XNORFORGE_CORPUS is not set")
    return Path(folder).resolve()

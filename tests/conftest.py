import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(autouse=True, scope="session")
def scratch_folders(tmp_path_factory):
    """No test reads or writes the user's own data and cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOREGYM_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("LOREGYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def shared(monkeypatch):
    """The folder of public data beside the checkout, set as the data folder."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    monkeypatch.setenv("LOREGYM_DATA", str(SHARED))
    return SHARED

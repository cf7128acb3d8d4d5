import resource
from contextlib import contextmanager

import numpy as np
import pytest

from loregym.encoders.cache import cached_features
from loregym.wiki_cache.model import ReplyCache

FEATURES = np.arange(600, dtype=np.float16).reshape(200, 3)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@contextmanager
def filling_up(cache):
    """Each write fails part of the way through, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def unwritable(cache):
    """A file in the folder's place stops even root, who ignores permissions."""
    cache.touch()
    yield


@pytest.mark.parametrize("fault", [filling_up, unwritable])
def test_a_cache_that_cannot_be_written_costs_only_time(cache, fault, caplog):
    store = ReplyCache(cache / "answers")
    with fault(cache):
        for _ in range(2):
            assert np.array_equal(cached_features("key", lambda: FEATURES), FEATURES)
            store.put(["question"], "fire")
            assert store.get(["question"]) is None
    assert caplog.text.count("set LOREGYM_CACHE") == 2  # once for each folder
    assert not [path for path in cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[:-9], lambda content: content[:-9] + bytes(9)],
    ids=["empty", "cut", "zeroed"],
)
def test_damaged_features_are_computed_and_stored_again(cache, damage):
    cached_features("key", lambda: FEATURES)
    [path] = (cache / "features").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert np.array_equal(cached_features("key", lambda: FEATURES), FEATURES)
    assert np.array_equal(cached_features("key", pytest.fail), FEATURES)

import itertools
import os
import random
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from loregym.corpora import Argument, Entity, Event, Span, Window
from loregym.corpora.formats.textee import write_textee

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


@pytest.fixture
def browse():
    """Opens a file in a real browser. The page must load without an error, and ask for nothing else."""
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=program).new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on(
            "request", lambda request: request.is_navigation_request() or faults.append(request.url)
        )
        yield lambda path: page.goto(path.as_uri()) and page
        assert not faults


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A folder with a corpus that a small agent learns in seconds: "<person> <verb> <person> <time>"."""
    folder, rng = tmp_path_factory.mktemp("toy"), random.Random(0)
    verbs = {
        "attacked": ("Attack", "Attacker", "Target"),
        "hired": ("Hire", "Employer", "Employee"),
        "saw": None,
    }
    openings = ([], ["today"], ["and", "then"])
    pairs = itertools.permutations(["Ada", "Bo", "Cy", "Di", "Ed", "Flo"], 2)
    sentences = iter(rng.sample(list(itertools.product(openings, pairs, verbs)), 180))
    for split, size in (("train", 120), ("dev", 30), ("test", 30)):
        windows = []
        for i in range(size):
            before, (first, second), verb = next(sentences)
            at = len(before)
            people = Span(at, at + 1), Span(at + 2, at + 3)
            events = ()
            if verbs[verb]:
                event_type, *roles = verbs[verb]
                events = (
                    Event(Span(at + 1, at + 2), event_type, tuple(map(Argument, people, roles))),
                )
            entities = tuple(Entity(span, "PER") for span in people)
            windows.append(
                Window(
                    f"{split}{i}",
                    f"{split}{i}",
                    (*before, first, verb, second, "."),
                    entities,
                    events,
                )
            )
        write_textee(folder / f"{split}.jsonl", windows)
    return str(folder)


@pytest.fixture(scope="session")
def quick():
    """Settings under which `train` learns the toy corpus."""
    return {
        "steps": 24_576,
        "n_envs": 64,
        "checkpoints": 3,
        "net_arch": [64],
        "learning_rate": [3e-3, 1e-3],
    } | {"gail": {"hidden": [64], "learning_rate": 3e-3, "batch_size": 128}}

import itertools
import os
import random
import runpy
import shutil
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

from loregym import LoregymError
from loregym.corpora import Argument, Entity, Event, Span, Window
from loregym.corpora.formats.textee import write_textee
from loregym.training import curves

os.environ.setdefault("OMP_NUM_THREADS", "1")
SITE = Path(__file__).with_name("site")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(SITE)]))
runpy.run_path(str(SITE / "sitecustomize.py"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def once_for_each_kind(draw_curve):
    """Draw the first learning curve of each kind, and copy that picture for the others.

    Drawing one at each checkpoint takes over a third of the time of the tests' short runs.
    """
    pictures = {}

    def draw_or_copy(path, title, history):
        last = history[-1]
        kind = (tuple(last.dev), last.train_return is None, len(history) == 1)
        if kind in pictures:
            path.write_bytes(pictures[kind])
        else:
            draw_curve(path, title, history)
            pictures[kind] = path.read_bytes()

    return draw_or_copy


def pytest_configure(config):
    curves.draw_curve = once_for_each_kind(curves.draw_curve)  # before the loop imports it
    config.addinivalue_line("markers", "long: takes half a minute or more, and so runs early")


def pytest_collection_modifyitems(items):
    """Start with the long tests, since one at the end would leave the other workers idle."""
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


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
def jobs_in_process(monkeypatch):
    """The benchmark does its jobs in this process, since a new one takes seconds to import torch.

    It suits a test of what a job does, and not one of how jobs start, crash or end.
    """
    from loregym.benchmark.processes import JobOutput
    from loregym.benchmark.worker import run_job

    one_at_a_time = threading.Lock()  # Jobs seed the global generators.

    def forget_modules(job):
        """Different tests give their agents' modules the same name."""
        for name in job.user_modules:
            sys.modules.pop(name, None)

    @contextmanager
    def launcher(out, overwrite):
        def launch(job):
            with one_at_a_time:
                forget_modules(job)
                try:
                    return JobOutput(run_job(job, out.absolute(), overwrite).packed(), "")
                except LoregymError as error:
                    return JobOutput(b"", str(error))
                finally:
                    forget_modules(job)

        yield launch

    monkeypatch.setattr("loregym.benchmark.runner.processes", launcher)


@pytest.fixture
def browse():
    """A function that opens a file in a real browser.

    The page must load without an error, and ask for nothing else.
    """
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs chromium or google-chrome on the PATH")
    from playwright.sync_api import sync_playwright

    faults = []

    def note_request(request):
        if not request.is_navigation_request():
            faults.append(request.url)

    def open_file(path):
        page.goto(path.as_uri())
        return page

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", note_request)
        yield open_file
        assert not faults


# Each verb's event type, and the roles of its subject and object.
TOY_VERBS = {
    "attacked": ("Attack", "Attacker", "Target"),
    "hired": ("Hire", "Employer", "Employee"),
    "saw": None,
}


def toy_window(name, opening, people, verb):
    at = len(opening)
    tokens = (*opening, people[0], verb, people[1], ".")
    spans = (Span(at, at + 1), Span(at + 2, at + 3))
    entities = tuple(Entity(span, "PER") for span in spans)
    events = ()
    if TOY_VERBS[verb]:
        event_type, *roles = TOY_VERBS[verb]
        arguments = tuple(map(Argument, spans, roles))
        events = (Event(Span(at + 1, at + 2), event_type, arguments),)
    return Window(name, name, tokens, entities, events)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A folder with a corpus that a small agent learns in seconds, such as "today Ada hired Bo"."""
    folder = tmp_path_factory.mktemp("toy")
    openings = ([], ["today"], ["and", "then"], ["then"], ["and", "today"])
    pairs = itertools.permutations(["Ada", "Bo", "Cy", "Di"], 2)
    possible = list(itertools.product(openings, pairs, TOY_VERBS))
    sentences = iter(random.Random(0).sample(possible, 180))
    for split, size in (("train", 120), ("dev", 30), ("test", 30)):
        windows = [toy_window(f"{split}{i}", *next(sentences)) for i in range(size)]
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
        "gail": {"hidden": [64], "learning_rate": 3e-3, "batch_size": 128},
    }

import pytest

from loregym.benchmark.source_hash import source_hash

FILES = {
    "robot/__init__.py": "raise SystemExit('nothing is imported')\n",
    "robot/agent.py": (
        "import json, outputs\nfrom . import brain\ndef make(env):\n    import beside\n"
    ),
    "robot/brain.py": "from .parts.eye import see\n",
    "robot/parts/eye.py": "from .. import agent\n",
    "beside.py": "",
    "robot/unused.py": "",
    "plot.py": "",
    "outputs/log.txt": "",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_it_covers_what_the_agent_imports_and_nothing_else(project):
    changes = []
    for name, text in FILES.items():
        before = source_hash("robot.agent:make")
        (project / name).write_text(text + "edited = True\n")
        changes.append(source_hash("robot.agent:make") != before)
    assert changes == [True] * 5 + [False] * 3


def test_line_ends_do_not_count_and_an_absent_module_has_none(project):
    before = source_hash("robot.agent:make")
    for name, text in FILES.items():
        (project / name).write_text(text, newline="\r\n")
    assert source_hash("robot.agent:make") == before is not None
    assert source_hash("no_such_module:make") is None

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from loregym.outputs import check_folder
from loregym.storage import atomic, write_json

WRITER = """
import pathlib, sys
from loregym.storage import atomic
with atomic(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    scratch.with_name("tmp-of-a-library").touch()
    print(flush=True)
    sys.stdin.readline()
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def start_writing(path):
    command = [sys.executable, "-c", WRITER, path]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def test_the_next_write_clears_what_a_kill_left_and_spares_a_live_writer(tmp_path):
    killed = start_writing(tmp_path / "killed.txt")
    live = start_writing(tmp_path / "live.txt")
    killed.kill()
    killed.communicate()
    assert len(names(tmp_path)) == 2
    check_folder(tmp_path, overwrite=False)  # It counts as empty.

    (tmp_path / ".partial-notes").write_text("the user's")
    (tmp_path / ".partial-0123abcd-run.json").write_text("left by release 0.3.0")
    write_json(tmp_path / "next.json", 1)
    live.communicate(b"\n")
    assert names(tmp_path) == [".partial-notes", "live.txt", "next.json"]


def test_writers_that_share_a_folder_lose_nothing(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: write_json(tmp_path / f"{number}.json", number), range(90)))
    assert {int(path.read_text()) for path in tmp_path.iterdir()} == set(range(90))


def test_a_name_of_the_greatest_length_can_be_written(tmp_path):
    path = tmp_path / ("a" * 251 + ".txt")
    with atomic(path) as scratch:
        scratch.write_text("whole")
    assert path.read_text() == "whole"

import configparser
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# A library that is slow to import and, like NumPy, calls any error in that a broken installation.
SLOW = """
import time
try:
    print(flush=True)
    time.sleep(60)
except BaseException as error:
    raise ImportError("reinstall me") from error
"""


def start(*arguments, folder):
    """Run the entry point as the script that pip writes does, with `folder` first on the path."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    module, function = setup["options.entry_points"]["console_scripts"].split()[-1].split(":")
    code = f"from {module} import {function}; {function}()"
    return subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


@pytest.mark.parametrize("library", ["gymnasium", "typer", "torch"])
def test_ctrl_c_while_a_library_is_imported(tmp_path, library):
    (tmp_path / f"{library}.py").write_text(SLOW)
    process = start("train", "CorpseBandit-v0", "--out", "run", folder=tmp_path)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30) == (b"", b"")
    assert process.returncode == 130


def test_ctrl_c_during_the_work_lets_it_clean_up(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, time\n"
        "def agent(env):\n"
        "    try:\n"
        "        os.write(1, b'\\n')\n"
        "        time.sleep(60)\n"
        "    finally:\n"
        "        os.write(1, b'cleaned up')\n"
    )
    process = start("evaluate", "mine:agent", "--env", "CorpseBandit-v0", folder=tmp_path)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=30)
    assert (output, errors.strip(), process.returncode) == (b"cleaned up", b"", 130)

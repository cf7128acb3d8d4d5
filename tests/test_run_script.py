"""`./run`, with stand-ins for Python, pip and the machine that record what it asks of them."""

import shutil
import subprocess
from pathlib import Path

import pytest

RUN = Path(__file__).parents[1] / "run"
PYTHON = """
if [ "$1" = -c ]; then echo {version}; exit; fi
mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && cp "$HOME/pip" "$3/bin/pip"
"""
# As PyPI, it has no CPU build. $REACHES is the other index that it can reach.
PIP = """
if [ "$1" = freeze ]; then echo "$INSTALLED"; exit; fi
if [[ $* == *+cpu* && $* != *"$REACHES"* ]]; then exit 1; fi
echo "${@: -1}" >> "$HOME/installed"
"""


@pytest.fixture
def run(tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("bash", "cmp", "cp", "dirname", "echo", "grep", "mkdir", "rm"):
        (programs / name).symlink_to(shutil.which(name))

    def script(path, text):
        path.write_text(f"#!{programs}/bash\n{text}\n")
        path.chmod(0o755)

    def run(pythons, system="Linux x86_64", gpu=False, **variables):
        script(tmp_path / "pip", PIP)
        kernel, machine = system.split()
        script(programs / "uname", f'[ "$1" = -s ] && echo {kernel} || echo {machine}')
        script(programs / "nvidia-smi", "true" if gpu else "false")
        for name, version in pythons.items():
            script(programs / name, PYTHON.format(version=version))
        log = tmp_path / "installed"
        log.write_text("")
        places = {"PATH": programs, "HOME": tmp_path, "LOREGYM_VENV": tmp_path / "my venv"}
        environment = places | {"REACHES": "download.pytorch.org"} | variables
        done = subprocess.run([RUN, "echo", "ran"], env=environment, capture_output=True, text=True)
        assert done.stdout == ("" if done.returncode else "ran\n")
        return done.stderr, log.read_text().replace(str(RUN.parent), ".").splitlines()

    return run


@pytest.mark.parametrize("version", ["3.1", "3.10", "3.14", "3.13t"])
def test_a_python_without_wheels_is_refused_before_anything_is_made(run, tmp_path, version):
    said, installed = run({"python3": version})
    assert "needs one of Python 3.11 3.12 3.13," in said
    assert not installed
    assert not (tmp_path / "my venv").exists()


def test_another_python_that_fits_is_found_and_no_gpu_means_no_cuda(run):
    pythons = {"python3": "3.14", "python3.12": "3.12"}
    assert run(pythons)[1] == ["torch==2.13.0+cpu", ".[test,dev,docs,nethack]"]
    assert run(pythons) == ("", [])


def test_cuda_is_announced(run):
    said, installed = run({"python3": "3.11"}, gpu=True)
    assert "about 3 GB" in said
    assert installed[0] == "torch==2.13.0"


def test_cuda_does_not_stand_in_unasked(run):
    said, installed = run({"python3": "3.11"}, REACHES="nothing")
    assert "set LOREGYM_TORCH=cuda" in said
    assert not installed
    assert run({}, LOREGYM_TORCH="cuda")[1][0] == "torch==2.13.0"


def test_a_torch_that_is_installed_stays(run):
    assert run({"python3": "3.11"}, INSTALLED="torch==2.13.0")[1] == [".[test,dev,docs,nethack]"]


def test_a_mac_goes_without_nethack(run):
    assert "no wheel for Darwin x86_64" in run({"python3": "3.14"}, "Darwin x86_64")[0]
    assert run({}, "Darwin arm64")[1] == ["torch==2.13.0", ".[test,dev,docs]"]

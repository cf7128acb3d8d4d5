import configparser
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_data_file_is_declared_so_that_a_wheel_has_it():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    package, patterns = ROOT / "loregym", setup["options.package_data"]["loregym"].split(", ")
    data = {path for path in package.rglob("[!.]*.*") if path.suffix not in (".py", ".pyc")}
    assert data == {path for pattern in patterns for path in package.glob(pattern)}


def test_the_bare_id_and_the_command_line_load_no_heavy_library():
    code = """
import sys, gymnasium
gymnasium.make("loregym:EventExtraction-v0").reset()
import loregym.cli
print(*{"torch", "transformers", "nle", "spacy", "matplotlib"} & set(sys.modules))
"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == ""

import subprocess
import sys


def test_the_bare_id_and_the_command_line_load_no_heavy_library():
    code = """
import sys, gymnasium
gymnasium.make("loregym:EventExtraction-v0").reset()
import loregym.cli
print(*{"torch", "transformers", "nle", "spacy", "matplotlib"} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == ""

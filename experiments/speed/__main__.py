"""Time each feature, and the peers in turn with it. Each part has its own process, and its own result file.

loregym corpus get phee && loregym corpus get genia2013 && loregym corpus get cg2013 && loregym wiki fetch
python experiments/speed [PART ...]
"""

import os
import site
import subprocess
import sys
import venv
from pathlib import Path

from timing import RUNS

# Each pins versions that loregym has left behind, so it is laid over this environment without its pins.
PEERS = {
    "nlp-gym": ("--no-deps nlp-gym==0.1.0", "flair gym scikit-learn"),
    "imitation": ("--no-deps imitation==1.0.1 seals huggingface-sb3", "datasets scikit-learn"),
}
PARTS = dict.fromkeys(
    ("envs", "nethack", "corpora", "commands", "extract", "memory", "workers", "weapon")
)
PARTS |= {"tagging": "nlp-gym", "gail": "imitation", "triggers": "imitation"}
ON_ALL_CORES = ("extract", "workers")


def python_with(peer: str) -> str:
    folder = (RUNS / peer).absolute()
    python = str(folder / "bin" / "python")
    if not (folder / "ready").exists():
        venv.create(folder, clear=True, symlinks=True)
        base = f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
        (next(folder.glob("lib/*/site-packages")) / "base.pth").write_text(base)
        for packages in PEERS[peer]:
            install = f"-m pip install --quiet --no-warn-conflicts {packages}"
            subprocess.run([python, *install.split()], check=True)
        (folder / "ready").touch()
    return python


if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
for part in sys.argv[1:] or PARTS:
    print(f"# {part}", flush=True)
    variables = {
        "OMP_NUM_THREADS": str(os.cpu_count() if part in ON_ALL_CORES else 1),
        "TQDM_DISABLE": "1",
    }
    python = python_with(peer) if (peer := PARTS[part]) else sys.executable
    subprocess.run(
        [python, Path(__file__).with_name(f"{part}.py")], env=os.environ | variables, check=True
    )

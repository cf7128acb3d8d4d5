"""Time each feature, and its peers in turn with it. Each part has a process and a result file.

loregym corpus get phee && loregym corpus get genia2013 && loregym corpus get cg2013
loregym wiki fetch
python experiments/speed [PART ...]
"""

import os
import site
import subprocess
import sys
import venv
from pathlib import Path

from timing import RUNS

# Each peer pins older versions than loregym's, so it is laid over this environment without them.
PEERS = {
    "nlp-gym": ("--no-deps nlp-gym==0.1.0", "flair gym scikit-learn"),
    "imitation": ("--no-deps imitation==1.0.1 seals huggingface-sb3", "datasets scikit-learn"),
}
PEER_OF = {"tagging": "nlp-gym", "gail": "imitation", "triggers": "imitation"}
WITHOUT_PEER = ("envs", "nethack", "corpora", "commands", "extract", "memory", "workers", "weapon")
PARTS = (*WITHOUT_PEER, *PEER_OF)
ON_ALL_CORES = ("workers",)


def python_with(peer: str) -> str:
    """Return a Python that has the peer's packages as well as this environment's."""
    folder = (RUNS / peer).absolute()
    python = str(folder / "bin" / "python")
    if not (folder / "ready").exists():
        venv.create(folder, clear=True, symlinks=True)
        base = f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
        site_packages = next(folder.glob("lib/*/site-packages"))
        (site_packages / "base.pth").write_text(base)
        for packages in PEERS[peer]:
            install = f"-m pip install --quiet --no-warn-conflicts {packages}"
            subprocess.run([python, *install.split()], check=True)
        (folder / "ready").touch()
    return python


unknown = set(sys.argv[1:]) - set(PARTS)
if unknown:
    sys.exit(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
for part in sys.argv[1:] or PARTS:
    print(f"# {part}", flush=True)
    threads = os.cpu_count() if part in ON_ALL_CORES else 1
    variables = os.environ | {"OMP_NUM_THREADS": str(threads), "TQDM_DISABLE": "1"}
    python = python_with(PEER_OF[part]) if part in PEER_OF else sys.executable
    script = Path(__file__).with_name(f"{part}.py")
    subprocess.run([python, script], env=variables, check=True)

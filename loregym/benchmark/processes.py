"""A job in a process of its own, so that a crash, a leak or a global seed stays with that job."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from loregym.benchmark.jobs import Job
from loregym.devices import default_device
from loregym.errors import LoregymError

MAX_LOG = 2**16  # bytes, from the end
# The number of threads changes a result in its last digits, so it must not depend on the machine's load.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class JobOutput(NamedTuple):
    entry: bytes  # empty if the job failed
    log: str  # Its last line is then the cause.


Launcher = Callable[[Job], JobOutput]


@contextmanager
def processes(out: Path) -> Iterator[Launcher]:
    """Each job reads a pipe that only this block holds open. However the block ends, the jobs end with it."""
    lifeline, held = os.pipe()
    try:
        yield partial(_launch, out, lifeline)
    finally:
        os.close(held)
        os.close(lifeline)


def _launch(out: Path, lifeline: int, job: Job) -> JobOutput:
    # -P: a user's `random.py` in the working folder must not stand in for Python's.
    command = [sys.executable, "-P", "-m", __name__, job.model_dump_json(), str(out.absolute())]
    done = subprocess.run(
        command, stdin=lifeline, capture_output=True, env=os.environ | _ONE_THREAD
    )
    log = done.stderr[-MAX_LOG:].decode(errors="replace")
    if done.returncode < 0:
        log += f"\nits process was killed by signal {-done.returncode}"
    elif done.returncode != 1 and not done.stdout:
        log += f"\nits process ended early, with status {done.returncode}"
    return JobOutput(b"" if done.returncode else done.stdout, log)


def _main(job: str, out: str) -> None:
    lifeline, results = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # An agent may print.
    sys.stdout = sys.stderr

    def end_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    from loregym.benchmark.worker import run_job

    try:
        parsed = Job.model_validate_json(job)
        with default_device(parsed.entrant.settings.get("device", "auto")):
            entry = run_job(parsed, Path(out))
    except LoregymError as error:
        sys.exit(str(error))
    with results:
        results.write(entry.packed())


if __name__ == "__main__":
    _main(*sys.argv[1:])

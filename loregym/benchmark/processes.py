"""A job in a process of its own, so that a crash, a leak or a global seed stays with that job."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from loregym.benchmark.jobs import Job
from loregym.benchmark.redaction import redacted_log
from loregym.devices import default_device
from loregym.errors import LoregymError

MAX_LOG = 2**16  # characters, from the end
# The number of threads changes a result's last digits, so it must not depend on the machine.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
# A job's settings may hold a secret, and all users of a machine can read a command line.
_JOB_VARIABLE = "LOREGYM_JOB"


class JobOutput(NamedTuple):
    """What a job's process leaves. If it failed, `entry` is empty and `log` ends with the cause."""

    entry: bytes
    log: str


Launcher = Callable[[Job], JobOutput]


@contextmanager
def processes(
    out: Path, *, overwrite: bool = False, variables: Mapping[str, str] | None = None
) -> Iterator[Launcher]:
    """Yield a launcher of jobs on this machine, with `variables` added to their environment.

    Each job reads a pipe that only this block holds open, so the jobs end however the block ends.
    """
    # -P: a user's `random.py` in the working folder must not stand in for Python's.
    command = [sys.executable, "-P", "-m", __name__, str(out.absolute())]
    if overwrite:
        command.append("--overwrite")
    environment = {**os.environ, **_ONE_THREAD, **(variables or {})}
    lifeline, held = os.pipe()
    try:
        yield partial(_launch, command, environment, lifeline)
    finally:
        os.close(held)
        os.close(lifeline)


def _launch(command: list[str], environment: dict[str, str], lifeline: int, job: Job) -> JobOutput:
    environment = environment | {_JOB_VARIABLE: job.model_dump_json()}
    done = subprocess.run(command, stdin=lifeline, capture_output=True, env=environment)
    log = done.stderr.decode(errors="replace")
    if job.entrant.kind == "factory":
        log = redacted_log(log, job.entrant.settings)
    log = log[-MAX_LOG:]
    if done.returncode < 0:
        log += f"\nits process was killed by signal {-done.returncode}"
    elif done.returncode != 1 and not done.stdout:
        log += f"\nits process ended early, with status {done.returncode}"
    return JobOutput(b"" if done.returncode else done.stdout, log)


def _main(out: str, *flags: str) -> None:
    job = os.environ.pop(_JOB_VARIABLE)
    lifeline = os.dup(0)
    results = os.fdopen(os.dup(1), "wb")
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
        with default_device(str(parsed.entrant.settings.get("device", "auto"))):
            entry = run_job(parsed, Path(out), "--overwrite" in flags)
    except LoregymError as error:
        sys.exit(str(error))
    with results:
        results.write(entry.packed())


if __name__ == "__main__":
    _main(*sys.argv[1:])

"""The one runner: it does the jobs whose entries a folder lacks, several at a time."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from loregym.benchmark.cluster import cluster
from loregym.benchmark.entries import Entry, read_entry
from loregym.benchmark.jobs import Job, jobs_for, make_entrant
from loregym.benchmark.outcomes import data_hashes
from loregym.benchmark.processes import Launcher, processes
from loregym.benchmark.suites import load_suite
from loregym.errors import LoregymError
from loregym.storage import FilePath, atomic, clear_leftovers, locked

RESERVED = 2**20  # bytes of disk, taken for an entry before its job begins
MAX_DEFAULT_WORKERS = 8  # A job can need a few GB of memory.


class JobResult(NamedTuple):
    job: Job
    entry: Entry | None
    error: str | None = None
    was_there: bool = False


Progress = Callable[
    [JobResult, int, int], None
]  # a new result, how many there are now, and how many jobs


def run_suite(
    suite: FilePath,
    out: FilePath,
    *,
    agents: Sequence[FilePath] = (),
    name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    env_arguments: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    subset: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = lambda *_: None,
) -> list[JobResult]:
    """Enter agents on a suite, or on one task, and return a result for each job. Finished jobs are kept.

    An agent is a built-in one's name, a `module:factory` or a file of predictions; by default they are each
    task's own. `name`, `settings` and `env_arguments` belong to a single agent. `ray` is a cluster's address.
    """
    if isinstance(agents, str | os.PathLike):
        agents = [agents]
    if (name is not None or settings or env_arguments) and len(agents) != 1:
        raise LoregymError(
            "a name, settings or env arguments belong to one agent, so give exactly one"
        )
    choices = {"settings": dict(settings or {}), "env_arguments": dict(env_arguments or {})}
    entrants = [make_entrant(agent, name, **choices) for agent in agents]
    return run_jobs(
        jobs_for(load_suite(suite), entrants, seeds, subset), Path(out), workers, ray, progress
    )


def run_jobs(
    jobs: Sequence[Job],
    out: Path,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress = lambda *_: None,
) -> list[JobResult]:
    """A result for each job, in their order."""
    if not jobs:
        raise LoregymError("there is nothing to run: name an agent")
    if workers is not None and workers < 1:
        raise LoregymError(f"workers must be at least 1, not {workers}")
    by_path: dict[Path, Job] = {}
    for job in jobs:
        if by_path.setdefault(job.entry_path(out), job) != job:
            raise LoregymError(f"two agents are named {job.entrant.name!r}")
    results: dict[Path, JobResult] = {}
    with locked(out, "another benchmark is running in"), ExitStack() as running:
        for folder in {path.parent for path in by_path}:
            clear_leftovers(folder)
        for result in _results(by_path, out, workers, ray, running):
            results[result.job.entry_path(out)] = result
            progress(result, len(results), len(by_path))
    return [results[job.entry_path(out)] for job in jobs]


def _results(
    jobs: Mapping[Path, Job], out: Path, workers: int | None, ray: str | None, running: ExitStack
) -> Iterator[JobResult]:
    missing = [job for path, job in jobs.items() if not path.exists()]
    yield from (_stored(job, path) for path, job in jobs.items() if path.exists())
    if not missing:
        return
    # The launchers close first, which ends the jobs that the pool would otherwise wait for.
    waiting, cpus = running.enter_context(ExitStack()), min(_usable_cpus(), MAX_DEFAULT_WORKERS)
    here = away = running.enter_context(processes(out))
    if ray is not None:
        away, cpus = running.enter_context(cluster(ray, missing))
    pool = waiting.enter_context(ThreadPoolExecutor(workers or cpus))
    running.callback(pool.shutdown, wait=False, cancel_futures=True)
    missing.sort(
        key=lambda job: job.entrant.kind == "baseline"
    )  # Short jobs fill the gaps at the end.
    futures = [pool.submit(_do, job, out, here if job.file_hash else away) for job in missing]
    yield from (future.result() for future in as_completed(futures))


def _usable_cpus() -> int:
    """A scheduler such as Slurm grants a job only some of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _stored(job: Job, path: Path) -> JobResult:
    try:
        entry = read_entry(path)
    except LoregymError as error:
        return JobResult(job, None, f"{error}; delete it to run the job again")
    if entry.job.task != job.public().task:
        other = "another version of the task"
    elif entry.job != job.public():
        other = "another agent, or other settings"
    elif job.task.has_own_corpus(job.seed) and entry.data_hashes != data_hashes(
        job.task.corpus(job.seed)
    ):
        other = "the corpus as it was before a change"
    else:
        return JobResult(job, entry, was_there=True)
    return JobResult(
        job, None, f"{path} holds an entry for {other}; choose another name or folder, or delete it"
    )


def _do(job: Job, out: Path, launch: Launcher) -> JobResult:
    path, log = job.entry_path(out), ""
    log_path = path.with_name(path.name.removesuffix(".json.gz") + ".log")
    try:
        with atomic(path) as scratch:
            scratch.write_bytes(
                os.urandom(RESERVED)
            )  # so that a disk that fills up cannot lose the result
            packed, log = launch(job)
            if not packed:
                raise LoregymError(
                    log.strip().rpartition("\n")[2] or "its process ended without a word"
                )
            with scratch.open("rb+") as file:
                file.write(packed)
                file.truncate()
        log_path.unlink(missing_ok=True)
        return JobResult(job, read_entry(path))
    except (LoregymError, OSError) as error:
        cause = str(error)
    if "\n" in log.strip():
        with suppress(OSError):
            log_path.write_text(log, encoding="utf-8")
            cause += f" (see {log_path})"
    return JobResult(job, None, cause)

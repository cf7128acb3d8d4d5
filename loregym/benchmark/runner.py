"""The one runner: it does the jobs whose entries a folder lacks, several at a time."""

import os
import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from loregym.benchmark.cluster import cluster
from loregym.benchmark.entries import Entry, read_entry
from loregym.benchmark.jobs import Job, jobs_for, make_entrant
from loregym.benchmark.outcomes import data_hashes
from loregym.benchmark.processes import Launcher, processes
from loregym.benchmark.source_hash import source_hash
from loregym.benchmark.suites import load_suite
from loregym.errors import LoregymError
from loregym.outputs import check_folder
from loregym.storage import FilePath, atomic, clear_leftovers, locked

RESERVED = 2**20  # bytes of disk, taken for an entry before its job begins
MAX_DEFAULT_WORKERS = 8  # A job can need a few GB of memory.


class JobResult(NamedTuple):
    """A job with its entry, or with the reason why it has none."""

    job: Job
    entry: Entry | None
    error: str | None = None
    was_there: bool = False


# It is called with a new result, the number of results so far, and the number of jobs.
Progress = Callable[[JobResult, int, int], None]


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
    overwrite: bool = False,
    progress: Progress = lambda *_: None,
) -> list[JobResult]:
    """Enter agents on a suite, or on one task, and return a result for each job.

    An agent is a built-in one's name, a `module:factory` or a file of predictions. By default they
    are each task's own. `name`, `settings` and `env_arguments` belong to a single agent. `ray` is
    a cluster's address.

    Finished jobs are kept. An entry that is damaged, or is not of the job as it stands, is an
    error, unless `overwrite` lets the job run again.
    """
    if isinstance(agents, str | os.PathLike):
        agents = [agents]
    if (name is not None or settings or env_arguments) and len(agents) != 1:
        raise LoregymError(
            "a name, settings or env arguments belong to one agent, so give exactly one"
        )
    choices = {"settings": dict(settings or {}), "env_arguments": dict(env_arguments or {})}
    entrants = [make_entrant(agent, name, **choices) for agent in agents]
    jobs = jobs_for(load_suite(suite), entrants, seeds, subset)
    return run_jobs(
        jobs, Path(out), workers=workers, ray=ray, overwrite=overwrite, progress=progress
    )


def run_jobs(
    jobs: Sequence[Job],
    out: Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
    progress: Progress = lambda *_: None,
) -> list[JobResult]:
    """Return a result for each job, in their order."""
    if not jobs:
        raise LoregymError("there is nothing to run: name an agent")
    if workers is not None and workers < 1:
        raise LoregymError(f"workers must be at least 1, not {workers}")
    by_path: dict[Path, Job] = {}
    for job in jobs:
        if by_path.setdefault(job.entry_path(out), job) != job:
            raise LoregymError(f"two agents are named {job.entrant.name!r}")
    check_folder(out, overwrite=overwrite, names=())
    results: dict[Path, JobResult] = {}

    def report(result: JobResult) -> None:
        results[result.job.entry_path(out)] = result
        progress(result, len(results), len(by_path))

    with locked(out, "another benchmark is running in"):
        for folder in {path.parent for path in by_path}:
            clear_leftovers(folder)
        missing = []
        for path, job in by_path.items():
            stored = _stored_result(job, path, overwrite)
            if stored:
                report(stored)
            else:
                missing.append(job)
        with closing(_run_in_parallel(missing, out, workers, ray, overwrite)) as fresh:
            for result in fresh:
                report(result)
    return [results[job.entry_path(out)] for job in jobs]


def _run_in_parallel(
    jobs: Sequence[Job], out: Path, workers: int | None, ray: str | None, overwrite: bool
) -> Generator[JobResult, None, None]:
    if not jobs:
        return
    # The launchers close first, which ends the jobs that the pool would otherwise wait for.
    with ExitStack() as closed_last, ExitStack() as closed_first:
        local = closed_first.enter_context(processes(out, overwrite=overwrite))
        remote = local
        cpus = min(_usable_cpus(), MAX_DEFAULT_WORKERS)
        if ray is not None:
            remote, cpus = closed_first.enter_context(cluster(ray, jobs))
        pool = closed_last.enter_context(ThreadPoolExecutor(workers or cpus))
        closed_first.callback(pool.shutdown, wait=False, cancel_futures=True)
        # Baselines are short, so they fill the gaps at the end.
        ordered = sorted(jobs, key=lambda job: job.entrant.kind == "baseline")
        futures = [
            pool.submit(_run_and_store, job, out, local if job.file_hash else remote)
            for job in ordered
        ]
        for future in as_completed(futures):
            yield future.result()


def _usable_cpus() -> int:
    """A scheduler such as Slurm grants a job only some of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _stored_result(job: Job, path: Path, overwrite: bool) -> JobResult | None:
    """Return the result that the folder holds for a job, or None if the job is to be run."""
    if not path.exists():
        return None
    try:
        entry = read_entry(path)
    except LoregymError as error:
        fault = str(error)
    else:
        difference = _difference(entry, job)
        if not difference:
            # An entry of 0.3.0 has no hash of its agent's source, which only a new run can give.
            is_unvouched = job.entrant.kind == "factory" and not entry.source_hash
            return None if overwrite and is_unvouched else JobResult(job, entry, was_there=True)
        fault = f"{path} holds an entry for {difference}"
    if overwrite:
        return None
    advice = "pass --overwrite to replace it, or choose another name or folder"
    return JobResult(job, None, f"{fault}; {advice}")


def _difference(entry: Entry, job: Job) -> str | None:
    """Say what the entry is for, if it is not for this job."""
    wanted = job.public(declared=job.entrant.settings)
    if entry.job.task != wanted.task:
        return "another version of the task"
    same_but_for_entrant = entry.job.model_copy(update={"entrant": wanted.entrant}) == wanted
    if not same_but_for_entrant or not entry.job.entrant.matches(wanted.entrant):
        return "another agent, or other settings"
    if entry.source_hash and source_hash(*job.user_modules) not in (None, entry.source_hash):
        edited = "the agent" if job.entrant.kind == "factory" else "your env or reward"
        return f"{edited} as it was before its source was edited"
    if job.task.has_own_corpus(job.seed):
        hashes = data_hashes(job.task.corpus(job.seed))
        if entry.data_hashes != hashes:
            return "the corpus as it was before a change"
    return None


def _run_and_store(job: Job, out: Path, launch: Launcher) -> JobResult:
    path = job.entry_path(out)
    log_path = path.with_name(path.name.removesuffix(".json.gz") + ".log")
    log = ""
    try:
        with atomic(path) as scratch:
            # The room is taken first, so that a disk that fills up cannot lose the result.
            scratch.write_bytes(os.urandom(RESERVED))
            packed, log = launch(job)
            if not packed:
                last_line = log.strip().rpartition("\n")[2]
                raise LoregymError(last_line or "its process ended without a word")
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

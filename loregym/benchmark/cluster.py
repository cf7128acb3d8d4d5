"""Jobs on a Ray cluster. A job goes out as JSON and its entry comes back as bytes, so no disk is shared."""

import logging
import socket
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from loregym.benchmark.jobs import Job
from loregym.benchmark.processes import JobOutput, Launcher, processes
from loregym.errors import LoregymError

RETRIES = 3  # after a worker or its node is lost; a job that fails by itself is not tried again


@contextmanager
def cluster(address: str, jobs: Iterable[Job]) -> Iterator[tuple[Launcher, int]]:
    """The way to launch a job there, and the number of its CPUs."""
    if address in (
        "",
        "local",
    ):  # Ray would start a cluster of its own, which contacts outside hosts.
        raise LoregymError(
            "give the address of a running Ray cluster, or none to run on this machine"
        )
    try:
        import ray
    except ImportError as error:
        raise LoregymError(
            "a cluster needs Ray: in the checkout, run pip install '.[ray]'"
        ) from error
    runtime = {"py_modules": modules} if (modules := _own_modules(jobs)) else None
    try:
        _check_listening(address)
        ray.init(address, runtime_env=runtime, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise LoregymError(f"cannot join a Ray cluster at {address!r}: {error}") from error
    remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_work)

    def launch(job: Job) -> JobOutput:
        try:
            return JobOutput(*ray.get(remote.remote(job.model_dump_json())))
        except ray.exceptions.RayError as error:
            return JobOutput(b"", str(error))

    try:
        yield launch, int(ray.cluster_resources().get("CPU", 1))
    finally:
        ray.shutdown()


def _check_listening(address: str) -> None:
    """Ray would go on trying a wrong address for many minutes."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if place.port:
        socket.create_connection((place.hostname, place.port), timeout=10).close()


def _own_modules(jobs: Iterable[Job]) -> list[str]:
    """The agents' modules and packages that lie in the working folder, which the workers cannot import."""
    names = {
        job.entrant.agent.split(":")[0].split(".")[0]
        for job in jobs
        if job.entrant.kind == "factory"
    }
    return sorted(
        str(p.resolve())
        for name in names
        for p in (Path(name), Path(f"{name}.py"))
        if name and p.exists()
    )


def _work(job: str) -> tuple[bytes, str]:
    with tempfile.TemporaryDirectory(prefix="loregym-") as out, processes(Path(out)) as launch:
        entry, log = launch(Job.model_validate_json(job))
    return entry, log

"""Jobs on a Ray cluster.

A job goes out as JSON and its entry comes back as bytes, so the nodes need no shared disk.
"""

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
from loregym.storage import scratch_folder

RETRIES = 3  # after a worker or its node is lost; a job that fails by itself is not tried again
# Ray leaves all of a node's GPUs in sight of a task that asks for none.
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}


@contextmanager
def cluster(address: str, jobs: Iterable[Job]) -> Iterator[tuple[Launcher, int]]:
    """Yield a launcher of jobs on the cluster, and the number of its CPUs."""
    if address in ("", "local"):  # Ray would start a new cluster, which contacts outside hosts.
        raise LoregymError(
            "give the address of a running Ray cluster, or none to run on this machine"
        )
    try:
        import ray
    except ImportError as error:
        raise LoregymError(
            "a cluster needs Ray: in the checkout, run pip install '.[ray]'"
        ) from error
    modules = _local_modules(jobs)
    runtime = {"py_modules": modules} if modules else None
    try:
        _check_listening(address)
        ray.init(address, runtime_env=runtime, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise LoregymError(f"cannot join a Ray cluster at {address!r}: {error}") from error
    remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_run_on_node)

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


def _local_modules(jobs: Iterable[Job]) -> list[str]:
    """Return the user's modules and packages in the working folder, which the nodes lack."""
    names = {module.partition(".")[0] for job in jobs for module in job.user_modules} - {""}
    paths = [Path(name + suffix) for name in names for suffix in ("", ".py")]
    return sorted(str(path.resolve()) for path in paths if path.exists())


def _run_on_node(job: str) -> tuple[bytes, str]:
    temporary = Path(tempfile.gettempdir())
    with scratch_folder(temporary) as out, processes(out, variables=_NO_GPU) as launch:
        entry, log = launch(Job.model_validate_json(job))
    return entry, log

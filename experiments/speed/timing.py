"""What the parts share: timing works in turn, running a command, and keeping a result."""

import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from loregym.storage import write_json

RESULTS = Path(__file__).parents[1] / "results" / "speed"
RUNS = Path("runs/speed")
LOREGYM = str(Path(sys.executable).with_name("loregym"))


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """Return how long one call takes, by default in CPU time."""
    started = clock()
    work()
    return clock() - started


def rates(
    works: Mapping[str, tuple[Callable[[], object], int]],
    rounds: int,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, dict[str, float]]:
    """Return how many things each work does in a second. The works take turns.

    A work is a function, and the number of things that one call of it does.
    """
    measured: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds):
        for name, (work, count) in works.items():
            measured[name].append(count / seconds(work, clock))
    return {name: spread(values, None) for name, values in measured.items()}


def with_speedups(measured: dict[str, dict[str, float]], peer: str) -> dict[str, dict[str, float]]:
    """Add to each rate how many times the peer's it is."""
    baseline = measured[peer]["median"]
    return {
        name: rate | {"times": round(rate["median"] / baseline, 1)}
        for name, rate in measured.items()
    }


def spread(values: Iterable[float], digits: int | None = 2) -> dict[str, float]:
    """Return the median and the range."""
    values = list(values)
    figures = {"median": statistics.median(values), "lowest": min(values), "highest": max(values)}
    return {name: round(value, digits) for name, value in figures.items()}


def command(*arguments: object) -> dict[str, float]:
    """Return what a whole command costs.

    Its peak memory is never below the caller's, so call this from a process without torch.
    """
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return {
        "seconds": round(time.perf_counter() - started, 2),
        "CPU seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak MB": usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10),
    }


def keep(part: str, result: Mapping[str, object]) -> None:
    """Write a part's result to its file, and print it."""
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    write_json(RESULTS / f"{part}.json", {"machine": machine, **result})
    for name, value in result.items():
        print(f"{name}: {json.dumps(value)}")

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

RESULTS, RUNS = Path(__file__).parents[1] / "results" / "speed", Path("runs/speed")
LOREGYM = str(Path(sys.executable).with_name("loregym"))


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    work()
    return clock() - started


def rates(
    works: Mapping[str, tuple[Callable[[], object], int]],
    rounds: int,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, dict[str, float]]:
    """For each work and the number of things that it does: things a second, with the works taking turns."""
    measured = [
        [count / seconds(work, clock) for work, count in works.values()] for _ in range(rounds)
    ]
    return {
        name: spread(own, None)
        for name, own in zip(works, zip(*measured, strict=True), strict=True)
    }


def spread(values: Iterable[float], digits: int | None = 2) -> dict[str, float]:
    values = list(values)
    figures = {"median": statistics.median(values), "lowest": min(values), "highest": max(values)}
    return {name: round(value, digits) for name, value in figures.items()}


def command(*arguments: object) -> dict[str, float]:
    """What a whole command costs. Its peak memory is never below the caller's, so call it without torch."""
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
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    write_json(RESULTS / f"{part}.json", {"machine": machine, **result})
    for name, value in result.items():
        print(f"{name}: {json.dumps(value)}")

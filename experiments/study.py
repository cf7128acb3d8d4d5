"""What the scripts for tables share: rows of benchmark jobs, and the figures kept of each."""

import json
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job, jobs_for, make_entrant
from loregym.benchmark.runner import JobResult, run_jobs
from loregym.benchmark.suites import Task, load_suite
from loregym.storage import write_json

RESULTS = Path(__file__).with_name("results")
RUNS = Path("runs")
ENTRIES = RESULTS / "entries"  # the project's own, on the leaderboard


def row_of(
    task: str | Task, agent: str, seeds: int, variant: str = "", **settings: Any
) -> list[Job]:
    """Return the jobs behind one row of a table. A `variant` is added to the agent's name."""
    tasks = load_suite(task) if isinstance(task, str) else [task]
    name = f"{agent}-{variant}" if variant else agent
    return jobs_for(tasks, [make_entrant(agent, name, settings=settings)], seeds)


class Study:
    """One script's results, in `results/NAME.json`. Run again, it does only what the file lacks."""

    def __init__(self, name: str) -> None:
        self.path = RESULTS / f"{name}.json"
        self.picture = Path(__file__).parents[1] / "docs" / "pictures" / f"{name}.png"

    def results(self) -> dict[str, dict[str, Any]]:
        """Return the stored figures by row, then by seed."""
        return json.loads(self.path.read_bytes()) if self.path.exists() else {}

    def keep(self, row: str, seed: int, figures: dict[str, Any]) -> None:
        """Store one run's figures. The file is read again, as another process may add to it."""
        results = self.results()
        results.setdefault(row, {})[str(seed)] = _rounded(figures)
        write_json(self.path, results)

    def run(
        self,
        rows: Mapping[str, Sequence[Job]],
        out: Path = ENTRIES,
        extra_figures: Callable[[Job, Entry], dict[str, Any]] = lambda *_: {},
    ) -> None:
        """Run the missing jobs. Keep each one's test scores, curve, cost and `extra_figures`."""
        results = self.results()
        missing = [
            (row, job)
            for row, jobs in rows.items()
            for job in jobs
            if str(job.seed) not in results.get(row, {})
        ]

        def keep(result: JobResult, *_: int) -> None:
            job = result.job
            print(f"{job}: {result.error or 'done'}", flush=True)
            if result.entry:
                figures = _figures(result.entry) | extra_figures(job, result.entry)
                row = next(row for row, candidate in missing if candidate == job)
                self.keep(row, job.seed, figures)

        if missing:
            run_jobs([job for _, job in missing], out, progress=keep)


def _figures(entry: Entry) -> dict[str, Any]:
    if not entry.trained:
        return {"test": entry.scores}
    points = entry.trained.curve
    curve = {name: [point.dev.get(name) for point in points] for name in points[-1].dev}
    curve["steps"] = [point.steps for point in points]
    return {
        "seconds": points[-1].seconds,
        "cpu_seconds": entry.trained.cpu_seconds,
        "curve": curve,
        "test": entry.scores,
    }


def _rounded(value: Any) -> Any:
    """Round every float in a nested value to four decimals."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 4))


def spread(values: Iterable[float | None], digits: int = 2) -> str:
    """Return the mean and the sample standard deviation over seeds, as a table's cell."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return f"{known[0]:.{digits}f}" if known else ""
    return f"{statistics.fmean(known):.{digits}f} ± {statistics.stdev(known):.{digits}f}"


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|")


def plot_mean_and_range(
    axes: Axes, positions: Sequence[int], curves: Sequence[Sequence[float]], label: str
) -> None:
    """Draw the mean of the seeds' curves, with a band from the lowest to the highest."""
    values = np.array(curves)  # (seeds, positions)
    axes.plot(positions, values.mean(0), label=label)
    axes.fill_between(positions, values.min(0), values.max(0), alpha=0.15)

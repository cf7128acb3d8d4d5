"""What the scripts for tables share: rows of jobs for the one runner, and the figures kept of each."""

import json
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job, jobs_for, make_entrant
from loregym.benchmark.runner import JobResult, run_jobs
from loregym.benchmark.suites import Task, load_suite
from loregym.storage import write_json

RESULTS, RUNS = Path(__file__).with_name("results"), Path("runs")
ENTRIES = RESULTS / "entries"  # the project's own, on the leaderboard


def row_of(
    task: str | Task, agent: str, seeds: int, variant: str = "", **settings: Any
) -> list[Job]:
    tasks = load_suite(task) if isinstance(task, str) else [task]
    return jobs_for(
        tasks,
        [make_entrant(agent, f"{agent}-{variant}" if variant else agent, settings=settings)],
        seeds,
    )


class Study:
    """Run again, a study does only what `results/NAME.json` lacks."""

    def __init__(self, name: str) -> None:
        self.path = RESULTS / f"{name}.json"
        self.picture = Path(__file__).parents[1] / "docs" / "pictures" / f"{name}.png"

    def results(self) -> dict[str, dict[str, Any]]:
        """By row, then by seed."""
        return json.loads(self.path.read_bytes()) if self.path.exists() else {}

    def run(
        self,
        rows: Mapping[str, Sequence[Job]],
        out: Path = ENTRIES,
        more: Callable[[Job, Entry], dict[str, Any]] = lambda *_: {},
    ) -> None:
        """Keep each job's test scores, curve and cost, and whatever `more` makes of its entry."""
        results = self.results()
        missing = [
            (row, j)
            for row, jobs in rows.items()
            for j in jobs
            if str(j.seed) not in results.get(row, {})
        ]

        def keep(result: JobResult, *_: int) -> None:
            job, entry = result.job, result.entry
            print(f"{job}: {result.error or 'done'}", flush=True)
            if entry and entry.trained:
                points = entry.trained.curve
                curve = {name: [point.dev.get(name) for point in points] for name in points[-1].dev}
                kept = {
                    "seconds": points[-1].seconds,
                    "cpu_seconds": entry.trained.cpu_seconds,
                    "curve": curve | {"steps": [point.steps for point in points]},
                    "test": entry.scores,
                }
                row = next(row for row, own in missing if own == job)
                results.setdefault(row, {})[str(job.seed)] = _rounded(kept | more(job, entry))
                write_json(self.path, results)

        if missing:
            run_jobs([job for _, job in missing], out, progress=keep)


def _rounded(value: Any) -> Any:
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 4))


def spread(values: Iterable[float | None], digits: int = 2) -> str:
    """The mean and the sample standard deviation over seeds."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return f"{known[0]:.{digits}f}" if known else ""
    return f"{statistics.fmean(known):.{digits}f} ± {statistics.stdev(known):.{digits}f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")

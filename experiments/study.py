"""What the scripts for tables share: train and score each row for each seed, keeping results as they come."""

import json
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

import loregym
from loregym.corpora import Event, Window, read_textee
from loregym.storage import write_json

RESULTS = Path(__file__).with_name("results")
RUNS = Path("runs")
Evaluation = Mapping[str, Any] | Callable[[Path], Any]  # arguments of `evaluate`, or a function of the run


class Study:
    """Run again, a study does only what `results/NAME.json` lacks. Several processes may share one."""

    def __init__(self, name: str) -> None:
        self.name, self.path = name, RESULTS / f"{name}.json"

    def results(self) -> dict[str, dict[str, Any]]:
        """By row, then by seed."""
        return json.loads(self.path.read_bytes()) if self.path.exists() else {}

    def folder(self, row: str, seed: int) -> Path:
        return RUNS / self.name / f"{row}-{seed}".replace(" ", "-")

    def run(
        self, row: str, seed: int, env_id: str, evaluations: Mapping[str, Evaluation], **training: Any
    ) -> None:
        """Train with `loregym.train`, then keep the result of each of `evaluations` under its name."""
        if str(seed) in self.results().get(row, {}):
            return
        folder, cpu = self.folder(row, seed), time.process_time()
        resumed = folder.exists()
        history = loregym.train(env_id, folder, seed=seed, resume=True, **training)
        result = {
            "seconds": history[-1].seconds,
            "cpu_seconds": None if resumed else round(time.process_time() - cpu, 1),
            "curve": {name: [point.dev.get(name) for point in history] for name in history[-1].dev}
            | {"steps": [point.steps for point in history]},
        }
        for name, how in evaluations.items():
            result[name] = how(folder) if callable(how) else loregym.evaluate(folder, **how)
        with FileLock(RUNS / self.name / ".lock"):
            results = self.results()
            results.setdefault(row, {})[str(seed)] = _rounded(result)
            write_json(self.path, results)


def predictions_on_test(folder: Path, gold: Sequence[Window]) -> dict[str, tuple[Event, ...]]:
    """A run's events on test, which it plays only once."""
    path = folder / "test.jsonl"
    if not path.exists():
        loregym.evaluate(folder, split="test", predictions=path)
    return {window.id: window.events for window in read_textee(path, gold)}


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

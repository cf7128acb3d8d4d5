"""How long CG 2013 takes to load, and how time, memory and episodes grow with a corpus.

Each load runs in a fresh interpreter and is timed in CPU seconds.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 3
LENGTHS = (500, 1000, 2000, 4000, 8000, 16000)


def probe(corpus: str, imports: str) -> None:
    """Print what one load costs, with or without the imports that it needs."""
    if imports == "without":
        from loregym.corpora import text_windows

        text_windows("warm-up", "A word.")
    started = time.process_time()
    before = peak_megabytes()
    from loregym.corpora import load_corpus

    load_corpus(corpus)
    cost = {"seconds": time.process_time() - started, "megabytes": peak_megabytes() - before}
    print(json.dumps(cost))


def peak_megabytes() -> float:
    """Return the most memory that this process has held."""
    units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_megabyte


def measured(corpus: object, imports: str, rounds: int = ROUNDS) -> dict[str, float]:
    """Return the median cost of `probe` over several fresh interpreters."""
    command = [sys.executable, __file__, str(corpus), imports]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(rounds)]
    return {name: round(statistics.median(run[name] for run in runs), 2) for name in runs[0]}


def ten_times() -> dict[str, dict[str, float]]:
    """Compare CG 2013 with a folder that has ten copies of each of its documents."""
    from loregym.corpora.catalog.cg import CG

    with tempfile.TemporaryDirectory() as folder:
        for path in CG.download.checked().glob("*/*"):
            part = Path(folder, path.parent.name)
            part.mkdir(exist_ok=True)
            for copy in range(10):
                # A text that stands twice would be read once, so each copy gets an ending.
                ending = f"\n\nCopy {copy}.\n" if path.suffix == ".txt" else ""
                (part / f"{copy}-{path.name}").write_bytes(path.read_bytes() + ending.encode())
        once = measured(CG.download.folder, "without")
        tenfold = measured(folder, "without", rounds=1)
    ratio = {name: round(tenfold[name] / once[name], 1) for name in once}
    return {"once": once, "ten times": tenfold, "ratio": ratio}


def episode_lengths() -> list[dict[str, object]]:
    """Count the expert's steps on one long window.

    It has an event every ten tokens, and one whose argument is at its far end.
    """
    from loregym.corpora import Argument, Entity, Event, Schema, Span, Window
    from loregym.envs.events.expert import Expert
    from loregym.envs.events.process import DecisionProcess

    rows: list[dict[str, object]] = []
    for with_entities in (True, False):
        for length in LENGTHS:
            # The positions of each event's trigger and argument.
            pairs = [(0, length - 8), *((at, at + 2) for at in range(0, length, 10))]
            events = tuple(
                Event(Span(i, i + 1), "A", (Argument(Span(j, j + 1), "R"),)) for i, j in pairs
            )
            entities = tuple(
                Entity(event.arguments[0].span, "E") for event in events if with_entities
            )
            window = Window("w", "d", ("x",) * length, entities, events)
            schema = Schema.from_windows([window])
            steps = Expert(DecisionProcess(schema), window).episode.steps
            rows.append({"strategy": schema.strategy, "tokens": length, "steps": steps})
    return rows


def main() -> None:
    """Measure everything, and keep the result."""
    from timing import keep

    result = {
        "load with imports": {
            name: measured(name, "with") for name in ("cg2013", "genia2013", "phee")
        },
        "cg2013 without imports": ten_times(),
        "episodes": episode_lengths(),
    }
    keep("corpora", result)


if __name__ == "__main__":
    if sys.argv[1:]:
        probe(*sys.argv[1:])
    else:
        main()

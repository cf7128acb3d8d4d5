"""PPO on the weapon level with MiniHack's arrays, which show the monster: does it still ask?

python experiments/query_glyphs.py [ROW ...]
"""

import sys
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from study import ENTRIES, RUNS, Study, print_row, row_of, spread

import loregym
from loregym.benchmark.entries import Entry, read_entry
from loregym.benchmark.jobs import Job
from loregym.benchmark.suites import Task, load_suite

OUT = RUNS / "query_glyphs"
FLAT = load_suite("weapon-query")[0]
# None is in the default pool. The packaged answers are right about each, so asking would pay.
NEW_MONSTERS = [
    *("pyrolisk", "hell hound pup", "baby red dragon", "fire elemental"),  # resist fire
    *("winter wolf", "baby white dragon", "orc mummy", "elf mummy"),  # resist cold
    *("warg", "large dog", "horse", "ogre", "owlbear", "plains centaur", "sasquatch", "python"),
]


def task(name: str, **env_arguments: Any) -> Task:
    """Return the weapon level's task with queries, under other env arguments."""
    return FLAT.model_copy(update={"name": name, "env_arguments": env_arguments})


GLYPHS = task("weapon-glyphs", observation_keys=["glyphs_crop", "blstats"])
ROWS = {
    "glyphs": row_of(GLYPHS, "ppo-env", 3, steps=61_440, checkpoints=6),
    "free movement": row_of(task("weapon-free", free_movement=True), "ppo-env", 1),
}


def play(policy: Any, pool: str | Sequence[str]) -> dict[str, float]:
    """Return the kills and queries of a test episode on this pool of monsters."""
    scores = loregym.evaluate(
        policy, FLAT.env, split="test", episodes=FLAT.episodes, per_episode=True, pool=pool
    )
    queries = fmean(episode["query_relevance"][1] for episode in scores["per_episode"])
    return {"return": scores["return"], "queries": queries}


def queries_in(entry: Entry) -> float:
    """Return the queries of a test episode, from the actions that the entry keeps."""
    query_action = 11 if entry.job.env_arguments.get("free_movement") else 4
    return fmean(actions.count(query_action) for actions in entry.evidence.actions)


def extra_figures(job: Job, entry: Entry) -> dict[str, Any]:
    """Count a run's queries, and play it on monsters that it never met."""
    return {"queries": queries_in(entry), "new": play(job.run_folder(OUT), NEW_MONSTERS)}


def print_table(results: dict) -> None:
    """Print each row that has results, beside the flat agent's entries and the scripted expert."""
    print_row("agent", "kills", "queries", "kills, new monsters", "queries, new monsters")
    flat = [read_entry(job.entry_path(ENTRIES)) for job in row_of(FLAT, "ppo-env", FLAT.seeds)]
    kills = spread(entry.scores["return"] for entry in flat)
    print_row("flat", kills, spread(map(queries_in, flat)), "", "")
    for row, by_seed in results.items():
        runs = by_seed.values()
        print_row(
            row,
            spread(run["test"]["return"] for run in runs),
            spread(run["queries"] for run in runs),
            spread(run["new"]["return"] for run in runs),
            spread(run["new"]["queries"] for run in runs),
        )
    for agent in ("expert", "try-and-see"):
        figures = [*play(agent, "default").values(), *play(agent, NEW_MONSTERS).values()]
        print_row(agent, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    study = Study("query_glyphs")
    study.run({row: ROWS[row] for row in sys.argv[1:] or ROWS}, OUT, extra_figures)
    print_table(study.results())

"""A small prompted language model beside random play, on the bandit, both query levels and PHEE.

python experiments/language_model.py [TASK ...]

A job that was killed goes on from its cached replies.
"""

import sys
from typing import Any

from study import Study, print_row, spread

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job, jobs_for, make_entrant
from loregym.benchmark.suites import load_suite

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
NAME = "smollm2-360m"
# The levels keep the default of sampling: the likeliest action may be a useless one, at every turn.
SETTINGS = {
    "corpses": {"temperature": 0},
    "weapon-query": {},
    "bestiary-query": {},
    "phee-1": {"temperature": 0, "max_tokens": 300},
}
AGENTS = (NAME, "random")
STUDY = Study("language_model")


def jobs(task: str, agent: str) -> list[Job]:
    """Return a row's jobs. The bandit's prompts recur, so it alone is played whole."""
    entrant = make_entrant("random")
    if agent == NAME:
        entrant = make_entrant("lm", NAME, settings={"model": MODEL, **SETTINGS[task]})
    seeds = 5 if task == "bestiary-query" else 3  # Its seeds are five splits.
    return jobs_for(load_suite(task), [entrant], seeds, subset=task != "corpses")


def cost(job: Job, entry: Entry) -> dict[str, Any]:
    """Return what a job took, and how its replies fared."""
    text_play = entry.text_play.model_dump() if entry.text_play else {}
    return {"cpu_seconds": entry.cpu_seconds, **text_play}


def print_table() -> None:
    """Print each task's score, with its spread over the seeds."""
    results = STUDY.results()
    print_row("task", "score", *AGENTS, "unreadable replies", "CPU minutes a seed")
    print_row(*["---"] * 6)
    for task in SETTINGS:
        score = load_suite(task)[0].score
        runs = {agent: results.get(f"{task}, {agent}", {}).values() for agent in AGENTS}
        scores = [spread(run["test"][score] for run in runs[agent]) for agent in AGENTS]
        unreadable = sum(run["unreadable_replies"] for run in runs[NAME])
        replies = sum(run["replies"] for run in runs[NAME])
        minutes = spread((run["cpu_seconds"] / 60 for run in runs[NAME]), 0)
        print_row(task, score, *scores, f"{unreadable} of {replies}", minutes)


if __name__ == "__main__":
    tasks = sys.argv[1:] or SETTINGS
    rows = {f"{task}, {agent}": jobs(task, agent) for task in tasks for agent in AGENTS}
    STUDY.run(rows, extra_figures=cost)
    print_table()

"""Score against the amount of demonstration, for cloning, GAIL, and GAIL started from cloning.

python experiments/imitation.py [TASK ...]

For one seed, all three methods get the same recorded episodes, network and test episodes. None has
a live expert or a gold flag. Run again, the script does only what `results/imitation/` lacks.
"""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from matplotlib.figure import Figure
from scipy import stats
from study import RESULTS, RUNS, Study, plot_mean_and_range, print_row, spread

import loregym
from loregym.storage import write_json
from loregym.wrappers import Demonstrations

Scores = dict[str, dict[str, dict[str, dict[str, float]]]]  # by method, episodes and seed
METHODS = ("cloning", "GAIL from cloning", "GAIL")


@dataclass(frozen=True)
class Task:
    """An env, with the expert that is recorded on it."""

    env_id: str
    score: str
    amounts: tuple[int, ...]  # of recorded episodes
    seeds: int = 5
    expert: Callable[[Any], int] | None = None  # by default the env's own
    stride: int = 1  # Only every so many steps of an episode are kept.
    test_episodes: int | None = None
    env_arguments: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # of every method
    gail_settings: Mapping[str, Any] = field(default_factory=dict)
    methods: tuple[str, ...] = METHODS


def balance(observation: Any) -> int:
    """Push CartPole's cart under the pole."""
    position, speed, angle, spin = observation
    return int(0.05 * position + 0.2 * speed + 3 * angle + spin > 0)


def swing(observation: Any) -> int:
    """Pump energy into Acrobot, by turning the elbow against the shoulder."""
    *_, shoulder_spin, elbow_spin = observation
    return 2 if elbow_spin > 2 * shoulder_spin else 0


SHORT = {"steps": 40_960, "checkpoints": 5, "dev_episodes": 8}
# The strides leave about 10 steps of a CartPole episode and 4 of an Acrobot one.
TASKS = {
    "weapon": Task("MiniHack-WeaponQuery-v0", "kills", (1, 3, 10)),
    "cartpole": Task("CartPole-v1", "return", (1, 4, 16), 5, balance, 50, 32, settings=SHORT),
    "acrobot": Task("Acrobot-v1", "return", (1, 4, 16), 5, swing, 20, 32, settings=SHORT),
    "phee": Task(
        "EventDetection-v0",
        "TC",
        (1, 10, 100, 1000),
        seeds=3,
        env_arguments={"corpus": "phee", "encoder": "intfloat/e5-small-v2"},
        settings={"checkpoints": 5},
        gail_settings={"steps": 51_200},
    ),
    # A clone of one episode varies so much that 5 seeds leave the lead uncertain.
    "weapon-10-seeds": Task("MiniHack-WeaponQuery-v0", "kills", (1,), 10, methods=METHODS[:2]),
}


def training_arguments(task: Task, method: str, demonstrations: Path) -> dict[str, Any]:
    """Return the arguments of `train` in which the methods differ."""
    settings = {**task.settings, "demonstrations": demonstrations}
    if method == "cloning":
        return {"agent": "bc", "settings": settings}
    settings |= task.gail_settings
    if method == "GAIL":
        settings |= {"cloning_updates": 0, "cloning_weight": 0}
    return {"agent": "ppo", "reward": "gail", "settings": settings}


def run_one(task: Task, method: str, recorded: Demonstrations, seed: int) -> dict[str, float]:
    """Train one method on these demonstrations, and score its best dev checkpoint on test."""
    folder = RUNS / "imitation" / f"{task.env_id}, {method}"
    shutil.rmtree(folder, ignore_errors=True)
    path = folder / "expert.safetensors"
    recorded.save(path)
    arguments = training_arguments(task, method, path)
    curve = loregym.train(
        task.env_id, folder / "run", seed=seed, env_arguments=task.env_arguments, **arguments
    )
    scores = loregym.evaluate(folder / "run", split="test", episodes=task.test_episodes)
    score = scores["TC"]["f1"] if task.score == "TC" else scores["return"]
    return {"test": round(score, 3), "cpu_seconds": curve[-1].cpu_seconds or 0.0}


def stored(name: str) -> Scores:
    """Return the results that a task has so far."""
    path = RESULTS / "imitation" / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def run_missing(name: str) -> None:
    """Run what a task's results lack, and store each run as it ends."""
    task = TASKS[name]
    results = stored(name)
    for method, episodes, seed in product(task.methods, task.amounts, range(task.seeds)):
        by_seed = results.setdefault(method, {}).setdefault(str(episodes), {})
        if str(seed) in by_seed:
            continue
        with gym.make(task.env_id, **task.env_arguments) as env:
            recorded = Demonstrations.record(env, episodes, task.expert, seed)
        by_seed[str(seed)] = run_one(task, method, recorded.subsampled(task.stride, seed), seed)
        print(name, method, episodes, seed, by_seed[str(seed)], flush=True)
        write_json(RESULTS / "imitation" / f"{name}.json", results)


def finished_tasks() -> Iterator[tuple[str, Task, dict[str, np.ndarray]]]:
    """Yield each task that has all its runs, with each method's scores: (seeds, amounts)."""
    for name, task in TASKS.items():
        results = stored(name)
        runs = [
            results.get(method, {}).get(str(episodes), {}).get(str(seed))
            for method, seed, episodes in product(task.methods, range(task.seeds), task.amounts)
        ]
        if all(runs):
            scores = np.reshape([run["test"] for run in runs], (len(task.methods), task.seeds, -1))
            yield name, task, dict(zip(task.methods, scores, strict=True))


def lead(scores: np.ndarray, rival: np.ndarray) -> str:
    """Return the mean difference over seeds, with its paired 95% interval."""
    differences = scores - rival
    margin = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    mean = differences.mean()
    return f"{mean:+.1f} ({mean - margin:+.1f} to {mean + margin:+.1f})"


def print_table() -> None:
    """Print a row for each task and amount."""
    _, *gails = METHODS
    print_row("task", "episodes", *METHODS, *(f"lead of {method}" for method in gails))
    for name, task, scores in finished_tasks():
        for column, episodes in enumerate(task.amounts):
            at_amount = {method: values[:, column] for method, values in scores.items()}
            means = [spread(at_amount.get(method, ()), 1) for method in METHODS]
            leads = [lead(at_amount[method], at_amount["cloning"]) for method in task.methods[1:]]
            print_row(f"{name}, {task.score}", episodes, *means, *leads)


def draw_curves(path: Path) -> None:
    """Save a panel for each of the first four tasks."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    for axes, (_, task, scores) in zip(panels, finished_tasks(), strict=False):
        for method, values in scores.items():
            plot_mean_and_range(axes, task.amounts, values, method)
        kept = f", 1 step in {task.stride}" if task.stride > 1 else ""
        axes.set(title=task.env_id, xlabel=f"recorded episodes{kept}", xscale="log")
        axes.set_ylabel(f"test {task.score} (mean and range)")
        axes.set_xticks(task.amounts, map(str, task.amounts))
        axes.minorticks_off()
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for task_name in sys.argv[1:] or TASKS:
        run_missing(task_name)
    print_table()
    draw_curves(Study("imitation").picture)

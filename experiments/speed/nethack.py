"""Time the weapon level against stock MiniHack on the same games, a cached query, and batches.

Both sides go through `gym.make` and pay for their resets. Stock MiniHack has its default
observations and is sent the keys that the weapon level sent for the querying expert's actions; it
skips --More-- by itself.

Batches are timed against one env by the clock, since they may use several cores. Run this on an
idle machine.
"""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np
from timing import keep, rates, seconds, with_speedups

import loregym
from loregym.wrappers import QueryAction

EPISODES = 40
ROUNDS = 9
QUERIES = 5000
ENV = "MiniHack-WeaponQuery-v0"
BATCH = 16
BATCH_STEPS = 250


@dataclass(frozen=True)
class Episode:
    """One game of the expert, as the level's actions and as NetHack's keys."""

    seed: int
    game_seed: int
    actions: list[int]
    keys: str
    last_map: np.ndarray | None  # None after a death, when nle blanks it


def record(seed: int) -> Episode:
    """Let the expert play an episode, and note the keys that reach the game."""
    env = gym.make(ENV)
    game = env.get_wrapper_attr("game")
    send = game.command
    commands = []

    def note_and_send(keys: str) -> str:
        commands.append(keys)
        return send(keys)

    game.command = note_and_send
    env.reset(seed=seed)
    game_seed = game.get_seeds()[0]
    actions = []
    done = False
    while not done:
        actions.append(env.get_wrapper_attr("expert_action")())
        _, _, terminated, truncated, _ = env.step(actions[-1])
        done = terminated or truncated
    env.close()
    last_map = None if game.over else game.glyphs
    return Episode(seed, game_seed, actions, "".join(commands), last_map)


def play_ours(env: gym.Env, episodes: list[Episode]) -> None:
    """Replay the episodes on the weapon level."""
    for episode in episodes:
        env.reset(seed=episode.seed)
        for action in episode.actions:
            env.step(action)


def play_stock(env: gym.Env, episodes: list[Episode]) -> None:
    """Replay the episodes on stock MiniHack, and check that each ends the same."""
    action_of = {chr(key): action for action, key in enumerate(env.unwrapped.actions)}
    for episode in episodes:
        env.unwrapped.seed(episode.game_seed, episode.game_seed, reseed=False)
        env.reset()
        for key in episode.keys:
            observation, _, died, _, _ = env.step(action_of[key])
        if episode.last_map is None:
            ends_the_same = died
        else:
            ends_the_same = np.array_equal(observation["glyphs"], episode.last_map)
        if not ends_the_same:
            raise RuntimeError(f"stock MiniHack played another game for seed {episode.seed}")


class Frozen(gym.Wrapper):
    """A level on which a step does nothing, so that only the query's own work is left to time."""

    def step(self, action: int) -> tuple:
        return self.observation, 0.0, False, False, {}

    def reset(self, **arguments: object) -> tuple:
        self.observation, info = self.env.reset(**arguments)
        while self.env.unwrapped.monster is None:
            self.observation, *_, info = self.env.step(self.env.unwrapped.expert_action())
        return self.observation, info


def ask(env: gym.Env) -> None:
    """Make the same query many times."""
    (query,) = env.get_wrapper_attr("query_actions")
    for _ in range(QUERIES):
        env._replies[0].clear()  # Each is then the first of its episode, which is the dearer kind.
        env.step(query)


def step_one(env: gym.Env) -> None:
    """Let the expert take as many steps on one env as it takes on a batch."""
    expert = env.get_wrapper_attr("expert_action")
    for _ in range(BATCH * BATCH_STEPS):
        _, _, terminated, truncated, _ = env.step(expert())
        if terminated or truncated:
            env.reset()


def step_batch(envs: Any, call: Callable[[str], Any]) -> None:
    """Let the expert step a batch, on each env of which `call` calls a method."""
    for _ in range(BATCH_STEPS):
        envs.step(np.asarray(call("expert_action")))


def batch_rates() -> dict[str, dict[str, float]]:
    """Return the steps a second of one env and of each kind of batch."""
    one = gym.make(ENV)
    one.reset(seed=0)
    works = {"gym.make": partial(step_one, one)}
    vectors = {"Gymnasium's SyncVectorEnv": gym.make_vec(ENV, BATCH, "sync")}
    venvs = {}
    for processes in (1, 2):
        vectors[f"gym.make_vec, {processes=}"] = gym.make_vec(ENV, BATCH, processes=processes)
        venv = loregym.make_vec_env(ENV, BATCH, 0, processes=processes)
        venvs[f"make_vec_env, {processes=}"] = venv
    for name, envs in vectors.items():
        envs.reset(seed=0)
        works[name] = partial(step_batch, envs, envs.call)
    for name, venv in venvs.items():
        venv.reset()
        works[name] = partial(step_batch, venv, venv.env_method)
    counted = {name: (work, BATCH * BATCH_STEPS) for name, work in works.items()}
    measured = rates(counted, ROUNDS, time.perf_counter)
    for envs in (one, *vectors.values(), *venvs.values()):
        envs.close()
    return with_speedups(measured, "gym.make")


def bestiary_rates() -> dict[str, dict[str, float]]:
    """Return the steps a CPU second of each query level's expert, with its resets."""
    envs = {env_id: gym.make(env_id) for env_id in (ENV, "MiniHack-BestiaryQuery-v0")}
    works = {}
    for env_id, env in envs.items():
        env.reset(seed=0)
        works[env_id] = (partial(step_one, env), BATCH * BATCH_STEPS)
    measured = rates(works, ROUNDS)
    for env in envs.values():
        env.close()
    return with_speedups(measured, ENV)


def main() -> None:
    """Time the rivals in turns, and keep the result."""
    ours = gym.make(ENV)
    stock = gym.make(
        "MiniHack-Navigation-Custom-v0",
        des_file=ours.get_wrapper_attr("level").des,
        character="rog-hum-cha-mal",
        actions=tuple(range(32, 127)),
        allow_all_yn_questions=True,
        fix_moon_phase=True,
    )
    frozen = QueryAction(Frozen(gym.make("MiniHack-Weapon-v0").unwrapped))
    frozen.reset(seed=0)
    episodes = [record(seed) for seed in range(EPISODES)]
    works = (
        partial(play_ours, ours, episodes),
        partial(play_stock, stock, episodes),
        partial(ask, frozen),
    )
    times = np.array([[seconds(work) for work in works] for _ in range(ROUNDS)])  # (rounds, works)
    our_times, stock_times, query_times = times.T
    for env in (ours, stock, frozen):
        env.close()

    steps = sum(len(episode.actions) for episode in episodes)
    speedups = stock_times / our_times
    result = {
        "episodes": EPISODES,
        "rounds": ROUNDS,
        "steps": steps,
        "keys": sum(len(episode.keys) for episode in episodes),
        "steps_per_cpu_second": round(steps / statistics.median(our_times)),
        "stock_steps_per_cpu_second": round(steps / statistics.median(stock_times)),
        "speedup": round(statistics.median(speedups), 2),
        "speedup_range": [round(min(speedups), 2), round(max(speedups), 2)],
        "cached_query_microseconds": round(statistics.median(query_times) / QUERIES * 1e6, 1),
        f"steps a second by the clock, one env and batches of {BATCH}": batch_rates(),
        "steps a CPU second, beside the Bestiary": bestiary_rates(),
        "versions": {name: version(name) for name in ("minihack", "nle", "gymnasium")},
    }
    keep("nethack", result)


if __name__ == "__main__":
    main()

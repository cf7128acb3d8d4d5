"""Time the weapon level against stock MiniHack on the same games, and time a cached query.

Both sides go through `gym.make` and pay for their resets. Stock MiniHack has its default observations and is
sent the keys that the weapon level sent for the querying expert's actions; it skips --More-- by itself.
"""

import statistics
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import gymnasium as gym
import numpy as np
from timing import keep, seconds

from loregym.wrappers import QueryAction

EPISODES, ROUNDS, QUERIES = 40, 9, 5000


@dataclass(frozen=True)
class Episode:
    seed: int
    game_seed: int
    actions: list[int]
    keys: str
    last_map: np.ndarray | None  # None after a death, when nle blanks it


def record(seed: int) -> Episode:
    env = gym.make("MiniHack-WeaponQuery-v0")
    game, commands, actions = env.get_wrapper_attr("game"), [], []
    send = game.command
    game.command = lambda keys: commands.append(keys) or send(keys)
    env.reset(seed=seed)
    game_seed, done = game.get_seeds()[0], False
    while not done:
        actions.append(env.get_wrapper_attr("expert_action")())
        done = any(env.step(actions[-1])[2:4])
    env.close()
    return Episode(seed, game_seed, actions, "".join(commands), None if game.over else game.glyphs)


def play_ours(env: gym.Env, episodes: list[Episode]) -> None:
    for episode in episodes:
        env.reset(seed=episode.seed)
        for action in episode.actions:
            env.step(action)


def play_stock(env: gym.Env, episodes: list[Episode]) -> None:
    action_of = {chr(key): action for action, key in enumerate(env.unwrapped.actions)}
    for episode in episodes:
        env.unwrapped.seed(episode.game_seed, episode.game_seed, reseed=False)
        env.reset()
        for key in episode.keys:
            observation, _, died, _, _ = env.step(action_of[key])
        if not (
            died
            if episode.last_map is None
            else np.array_equal(observation["glyphs"], episode.last_map)
        ):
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
    (query,) = env.get_wrapper_attr("query_actions")
    for _ in range(QUERIES):
        env._replies.clear()  # Each is then the first of its episode, which is the dearer kind.
        env.step(query)


def main() -> None:
    ours = gym.make("MiniHack-WeaponQuery-v0")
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
    our_times, stock_times, query_times = np.array(
        [[*map(seconds, works)] for _ in range(ROUNDS)]
    ).T
    for env in (ours, stock, frozen):
        env.close()

    steps, speedups = sum(len(episode.actions) for episode in episodes), stock_times / our_times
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
        "versions": {name: version(name) for name in ("minihack", "nle", "gymnasium")},
    }
    keep("nethack", result)


if __name__ == "__main__":
    main()

"""Playing a policy through a vector env, for its episodes' results or for a film."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from loregym.envs.family import EpisodeResult
from loregym.envs.infos import split_info
from loregym.evaluation.policies import Act
from loregym.storage import atomic

MAX_FRAMES = 300


def play(envs: VectorEnv, act: Act, count: int, seed: int) -> Iterator[EpisodeResult]:
    """The first `count` episodes, as they end. Env `i` plays episodes `i`, `i + num_envs`, ..."""
    observations, info = envs.reset(seed=seed)
    numbers = np.arange(envs.num_envs)  # of the episode that each env is playing
    returns = np.zeros(envs.num_envs)
    taken: list[list[Any]] = [[] for _ in numbers]
    ended = np.ones(envs.num_envs, bool)
    rewards = np.zeros(envs.num_envs)
    while numbers.min() < count:
        actions = act(observations, info, ended, rewards)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        returns += _true_rewards(rewards, info)
        for history, action in zip(taken, actions, strict=True):
            history.append(action)
        ended = terminated | truncated
        if not ended.any():
            continue
        final_infos = split_info(info.pop("final_info"), envs.num_envs)
        del info["final_obs"]
        for env in np.flatnonzero(ended):
            if numbers[env] < count:
                yield EpisodeResult(taken[env], float(returns[env]), final_infos[env])
            numbers[env] += envs.num_envs
            returns[env] = 0
            taken[env] = []


def _true_rewards(rewards: np.ndarray, info: dict[str, Any]) -> np.ndarray:
    """The env's own rewards, which a GAIL wrapper moves into `info`."""
    for step_info in (info, info.get("final_info", {})):
        if "true_reward" in step_info:
            rewards = np.where(step_info["_true_reward"], step_info["true_reward"], rewards)
    return rewards


def film(envs: Any, act: Act, seed: int, path: Path) -> None:
    """Save the start of one episode as a GIF. `envs` holds one env, with next-step autoreset."""
    from PIL import Image

    def frame() -> Image.Image:
        return Image.fromarray(envs.render()[0]).quantize(method=Image.Quantize.FASTOCTREE)

    observations, info = envs.reset(seed=seed)
    frames = [frame()]
    ended = False
    rewards = np.zeros(1)
    while not ended and len(frames) < MAX_FRAMES:
        actions = act(observations, info, np.array([len(frames) == 1]), rewards)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        ended = terminated[0] or truncated[0]
        frames.append(frame())
    milliseconds = 1000 / envs.metadata.get("render_fps", 4)
    with atomic(path) as scratch:
        frames[0].save(
            scratch, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
        )

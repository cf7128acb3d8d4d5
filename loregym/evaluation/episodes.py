"""Playing a policy through a vector env: for its episodes' outcomes, or for a film."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from loregym.envs.making import split_info
from loregym.evaluation.policies import Act
from loregym.storage import atomic

MAX_FRAMES = 300


def play(envs: Any, act: Act, episodes: int, seed: int) -> Iterator[tuple[float, dict[str, Any]]]:
    """The return and last info of each episode. Env `i` plays episodes `i`, `i + num_envs` and so on."""
    observations, info = envs.reset(seed=seed)
    playing, returns = np.arange(envs.num_envs), np.zeros(envs.num_envs)
    over = np.ones(envs.num_envs, bool)
    while playing.min() < episodes:
        observations, rewards, terminated, truncated, info = envs.step(
            act(observations, info, over)
        )
        returns += rewards
        if (over := terminated | truncated).any():
            finals = split_info(info.pop("final_info"), envs.num_envs)
            del info["final_obs"]
            for env in np.flatnonzero(over & (playing < episodes)):
                yield float(returns[env]), finals[env]
            playing[over] += envs.num_envs
            returns[over] = 0


def film(envs: Any, act: Act, seed: int, path: Path) -> None:
    """Save the start of one episode as a GIF. `envs` holds one env, with next-step autoreset."""
    from PIL import Image

    observations, info = envs.reset(seed=seed)
    frames, over = [], False
    while True:
        frames.append(Image.fromarray(envs.render()[0]).quantize(method=Image.Quantize.FASTOCTREE))
        if over or len(frames) == MAX_FRAMES:
            break
        observations, _, terminated, truncated, info = envs.step(
            act(observations, info, np.array([len(frames) == 1]))
        )
        over = terminated[0] or truncated[0]
    duration = 1000 / envs.metadata.get("render_fps", 4)
    with atomic(path) as scratch:
        frames[0].save(
            scratch, "GIF", save_all=True, append_images=frames[1:], duration=duration, loop=0
        )

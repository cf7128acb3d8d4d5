"""The demonstrations that a run is given, checked against the env that it trains on."""

from contextlib import closing
from dataclasses import replace

import gymnasium as gym
import numpy as np

from loregym.agents.interfaces import TrainingConfig
from loregym.envs.family import Family
from loregym.envs.registry import family_of_env, make_envs, member_envs
from loregym.errors import LoregymError
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.states import StateReader

_TOLERANCE = 0.01  # An encoder's features are rounded differently on another machine.


def run_demonstrations(config: TrainingConfig, episodes: int | None = None) -> Demonstrations:
    """Load the run's `demonstrations`, or their first `episodes`, if it may learn from them."""
    path = config.settings.demonstrations
    recorded = Demonstrations.load(path)
    with closing(make_envs(config.env, 1, **config.env_arguments)) as envs:
        env = member_envs(envs)[0]
        try:
            return _fitted(recorded.first(episodes) if episodes else recorded, env)
        except LoregymError as error:
            raise LoregymError(f"{path}: {error}") from error


def without_heads(recorded: Demonstrations) -> Demonstrations:
    """Put every step under head 0, for a reader that needs no discriminator's heads."""
    return replace(recorded, heads=np.zeros(len(recorded.actions), np.int64))


def _fitted(recorded: Demonstrations, env: gym.Env) -> Demonstrations:
    without_heads(recorded).checked(StateReader(env))
    origin = recorded.origin
    if origin is None:
        return recorded
    origin.check_trains_on(env)
    is_another_tools = origin.features is None
    has_seeds = bool(origin.starts) and origin.starts[0].seed is not None
    if is_another_tools and has_seeds and family_of_env(env) != Family():
        return _replayed(recorded, env)
    return recorded


def _replayed(recorded: Demonstrations, env: gym.Env) -> Demonstrations:
    """Play another tool's episodes again in the run's env, from their seeds and actions.

    That shows that they have its features and its split, and gives their masks and heads.
    """
    origin = recorded.origin
    assert origin and recorded.episode_lengths is not None
    reader = StateReader(env)
    steps = zip(recorded.observations, recorded.actions.tolist(), strict=True)
    masks = []
    heads = []
    for number, start in enumerate(origin.starts):
        observation, _ = env.reset(seed=start.seed, options=start.options)
        over = False
        for step in range(recorded.episode_lengths[number]):
            expected, action = next(steps)
            state = None if over else reader.read(observation)
            if state is None or not _same(state.observations[0], expected):
                raise LoregymError(
                    f"episode {number} differs at step {step} when its seed and actions are played "
                    "in this run's training env, so it may have other features or be held out; "
                    "train with the env arguments of the recording, or use `loregym record`"
                )
            masks.append(state.masks[0])
            heads.append(state.heads[0])
            observation, _, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
    return replace(recorded, masks=np.array(masks), heads=np.array(heads))


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, _TOLERANCE, _TOLERANCE)

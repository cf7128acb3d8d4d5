"""The wrappers through which episodes are recorded."""

from collections import defaultdict
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from loregym.errors import LoregymError
from loregym.wrappers.origin import Origin, Start, current_window, extraction_task
from loregym.wrappers.states import StateReader


class Recorder(gym.Wrapper):
    """Keeps each finished episode of a single env, as the fields of `Demonstrations`."""

    def __init__(self, env: gym.Env) -> None:
        if not isinstance(env, gym.Env):
            raise LoregymError(f"recording needs an env from gym.make, not a {type(env).__name__}")
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise LoregymError(f"recording needs Discrete actions, not {env.action_space}")
        super().__init__(env)
        self._reader = StateReader(env)
        self._episodes: list[dict[str, Any]] = []
        self._starts: list[Start] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._start = Start.of(seed, options, current_window(self.env))
        self._steps: dict[str, list[Any]] = defaultdict(list)
        self._keep_state(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps["actions"].append(int(action))
        self._steps["rewards"].append(float(info.get("true_reward", reward)))
        if terminated or truncated:
            self._keep_episode(observation, terminated, truncated, info)
        else:
            self._keep_state(observation)
        return observation, reward, terminated, truncated, info

    def fields(self, agent: str) -> dict[str, Any]:
        """Return the arguments of `Demonstrations`, for the episodes that have ended."""
        arrays = {
            name: np.concatenate([episode[name] for episode in self._episodes])
            for name in self._episodes[0]
        }
        return arrays | {"origin": Origin.of(self.env, agent, self._starts)}

    def _keep_state(self, observation: Any) -> None:
        state = self._reader.read(observation)
        self._steps["observations"].append(state.observations[0])
        self._steps["masks"].append(state.masks[0])
        self._steps["heads"].append(state.heads[0])

    def _keep_episode(
        self, observation: Any, terminated: bool, truncated: bool, info: dict[str, Any]
    ) -> None:
        # An env need not answer `action_masks()` once its episode is over.
        mask = info.get("action_mask", np.ones(self._reader.action_count))
        flat = gym.spaces.flatten(self.observation_space, observation)
        episode = {name: np.array(values) for name, values in self._steps.items()}
        episode["episode_lengths"] = np.array([len(episode["actions"])])
        episode["terminated"] = np.array([terminated], bool)
        episode["truncated"] = np.array([truncated], bool)
        episode["final_observations"] = np.array([flat], np.float32)
        episode["final_masks"] = np.array([mask], bool)
        self._episodes.append(episode)
        self._starts.append(self._start)


class WithoutRepeats(gym.Wrapper):
    """On a corpus, plays all windows in a random order before any comes again.

    It changes nothing on other envs, or with `shuffle=False`.
    """

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        task = extraction_task(env)
        self._window_count = len(task.windows) if task and task.arguments.shuffle else 0
        self._rng = np.random.default_rng()
        self._waiting: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
            self._waiting = []
        if self._window_count and not options:
            self._waiting = self._waiting or self._rng.permutation(self._window_count).tolist()
            options = {"window": self._waiting.pop()}
        return self.env.reset(seed=seed, options=options)

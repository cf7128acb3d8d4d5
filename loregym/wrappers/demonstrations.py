"""Recorded states with an expert's action in each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from loregym.errors import LoregymError
from loregym.storage import FilePath, atomic
from loregym.wrappers.states import LabelledStates, StateReader

FORMAT = "loregym demonstrations 1"


@dataclass(frozen=True)
class Demonstrations:
    """The states of an expert's episodes, and the action that it took in each."""

    observations: NDArray[np.float32]  # (steps, width), flattened as by gymnasium.spaces.flatten
    actions: NDArray[np.int64]
    masks: NDArray[np.bool_] | None = None  # (steps, actions); all legal if left out
    heads: NDArray[np.int64] | None = None  # needed for an env that names discriminator heads

    @classmethod
    def record(
        cls, env: gym.Env, episodes: int, policy: Callable[[Any], int] | None = None, seed: int = 0
    ) -> "Demonstrations":
        """Play `policy(observation)`, or else the env's own expert."""
        reader = StateReader(env)
        if policy is None and not reader.has_expert:
            raise LoregymError("the env has no expert_action(), so give a policy to record")
        if episodes < 1:
            raise LoregymError(f"cannot record {episodes} episodes")
        act = policy or (lambda _: env.get_wrapper_attr("expert_action")())
        states = []
        actions = []
        for episode in range(episodes):
            observation, _ = env.reset(seed=None if episode else seed)
            over = False
            while not over:
                states.append(reader.read(observation))
                actions.append(int(act(observation)))
                observation, _, terminated, truncated, _ = env.step(actions[-1])
                over = terminated or truncated
        observations, masks, heads = map(np.concatenate, zip(*states, strict=True))
        return cls(observations, np.array(actions, np.int64), masks, heads)

    def save(self, path: FilePath) -> None:
        arrays = {
            name: np.ascontiguousarray(array)
            for name, array in vars(self).items()
            if array is not None
        }
        with atomic(Path(path)) as scratch:
            save_file(arrays, scratch, {"format": FORMAT})

    @classmethod
    def load(cls, path: FilePath) -> "Demonstrations":
        try:
            with safe_open(path, "numpy") as file:
                if (file.metadata() or {}).get("format") != FORMAT:
                    raise LoregymError(f"{path} is not in the format {FORMAT!r}")
            return cls(**load_file(path))
        except (OSError, SafetensorError) as error:
            raise LoregymError(f"cannot read the demonstrations {path}: {error}") from error

    def checked(self, reader: StateReader) -> LabelledStates:
        """These demonstrations as a discriminator reads them, if they fit the env of `reader`."""
        if self.heads is None and reader.head_count > 1:
            raise LoregymError(
                "this env names discriminator heads, so its demonstrations need `heads`"
            )
        actions = np.asarray(self.actions, np.int64).ravel() - reader.first_action
        steps = len(actions)
        width = gym.spaces.flatdim(reader.space)
        count = reader.action_count
        masks = np.ones((steps, count), bool) if self.masks is None else self.masks
        heads = np.asarray(np.zeros(steps) if self.heads is None else self.heads, np.int64)

        shapes = (np.shape(self.observations), np.shape(masks), heads.shape)
        if not steps or shapes != ((steps, width), (steps, count), (steps,)):
            raise LoregymError(
                f"the demonstrations have {steps} actions, with observations, masks and heads of "
                f"shapes {shapes}, but the env has observations of width {width} "
                f"and {count} actions"
            )
        known_actions = 0 <= actions.min() <= actions.max() < count
        known_heads = 0 <= heads.min() <= heads.max() < reader.head_count
        if not (known_actions and known_heads):
            raise LoregymError(
                "the demonstrations hold an action or a head that the env does not have"
            )
        observations = np.asarray(self.observations, np.float32)
        return LabelledStates(observations, np.asarray(masks, bool), heads, actions, None)

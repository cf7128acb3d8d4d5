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
from loregym.wrappers.states import StateReader

FORMAT = "loregym demonstrations 1"


@dataclass(frozen=True)
class Demonstrations:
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
        if policy is None and reader.expert_action is None:
            raise LoregymError("the env has no expert_action(), so give a policy to record")
        if episodes < 1:
            raise LoregymError(f"cannot record {episodes} episodes")
        states, actions = [], []
        for episode in range(episodes):
            observation, _ = env.reset(seed=None if episode else seed)
            over = False
            while not over:
                states.append(reader.read(observation))
                actions.append(
                    int(policy(observation) if policy else env.get_wrapper_attr("expert_action")())
                )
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

    def completed(self, reader: StateReader) -> tuple[NDArray[Any], ...]:
        """Observations, masks, heads and actions counted from 0, once checked against an env."""
        actions = np.asarray(self.actions, np.int64).ravel() - reader.first_action
        steps, width = len(actions), gym.spaces.flatdim(reader.space)
        masks = (
            np.ones((steps, reader.actions), bool)
            if self.masks is None
            else np.asarray(self.masks, bool)
        )
        if self.heads is None and reader.head_count > 1:
            raise LoregymError(
                "this env names discriminator heads, so its demonstrations need `heads`"
            )
        heads = (
            np.zeros(steps, np.int64) if self.heads is None else np.asarray(self.heads, np.int64)
        )
        shapes = (np.shape(self.observations), masks.shape, heads.shape)
        if not steps or shapes != ((steps, width), (steps, reader.actions), (steps,)):
            raise LoregymError(
                f"the demonstrations have {steps} actions, with observations, masks and heads of shapes "
                f"{shapes}, but the env has observations of width {width} and {reader.actions} actions"
            )
        if not (
            0 <= actions.min() <= actions.max() < reader.actions
            and 0 <= heads.min() <= heads.max() < reader.head_count
        ):
            raise LoregymError(
                "the demonstrations hold an action or a head that the env does not have"
            )
        return np.asarray(self.observations, np.float32), masks, heads, actions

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
    """The states of an expert's episodes and its action in each, for a GAIL reward.

    Attributes:
        observations: (steps, width), flattened as by `gymnasium.spaces.flatten`.
        actions: (steps,).
        masks: The legal actions: (steps, actions). All are legal if it is left out.
        heads: The discriminator's head for each step. Only an env that names heads needs it.
    """

    observations: NDArray[np.float32]
    actions: NDArray[np.int64]
    masks: NDArray[np.bool_] | None = None
    heads: NDArray[np.int64] | None = None

    @classmethod
    def record(
        cls, env: gym.Env, episodes: int, policy: Callable[[Any], int] | None = None, seed: int = 0
    ) -> "Demonstrations":
        """Play some episodes, and keep their states and actions.

        Args:
            env: A single env with `Discrete` actions.
            episodes: How many to play.
            policy: A function from an observation to an action; by default the env's own expert.
            seed: The seed of the first reset.
        """
        reader = StateReader(env)
        if policy is None and not reader.has_expert:
            raise LoregymError("the env has no expert_action(), so give a policy to record")
        if episodes < 1:
            raise LoregymError(f"cannot record {episodes} episodes")
        states = []
        actions = []
        for episode in range(episodes):
            observation, _ = env.reset(seed=None if episode else seed)
            over = False
            while not over:
                states.append(reader.read(observation))
                if policy is None:
                    action = int(env.get_wrapper_attr("expert_action")())
                else:
                    action = int(policy(observation))
                actions.append(action)
                observation, _, terminated, truncated, _ = env.step(action)
                over = terminated or truncated
        observations, masks, heads = map(np.concatenate, zip(*states, strict=True))
        return cls(observations, np.array(actions, np.int64), masks, heads)

    def save(self, path: FilePath) -> None:
        """Write these demonstrations as a safetensors file."""
        arrays = {
            name: np.ascontiguousarray(array)
            for name, array in vars(self).items()
            if array is not None
        }
        with atomic(Path(path)) as scratch:
            save_file(arrays, scratch, {"format": FORMAT})

    @classmethod
    def load(cls, path: FilePath) -> "Demonstrations":
        """Read a file that `save` wrote."""
        try:
            with safe_open(path, "numpy") as file:
                if (file.metadata() or {}).get("format") != FORMAT:
                    raise LoregymError(f"{path} is not in the format {FORMAT!r}")
            return cls(**load_file(path))
        except (OSError, SafetensorError) as error:
            raise LoregymError(f"cannot read the demonstrations {path}: {error}") from error

    def checked(self, reader: StateReader) -> LabelledStates:
        """Return these as a discriminator reads them, if they fit the env of `reader`."""
        if self.heads is None and reader.head_count > 1:
            raise LoregymError(
                "this env names discriminator heads, so its demonstrations need `heads`"
            )
        actions = np.asarray(self.actions, np.int64).ravel() - reader.first_action
        steps = len(actions)
        width = gym.spaces.flatdim(reader.space)
        count = reader.action_count
        masks = np.ones((steps, count), bool) if self.masks is None else self.masks
        heads = np.zeros(steps, np.int64)
        if self.heads is not None:
            heads = np.asarray(self.heads, np.int64)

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

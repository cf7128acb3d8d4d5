"""Recorded episodes, for the GAIL reward, for cloning and for offline RL."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from loregym.errors import LoregymError, validating
from loregym.storage import FilePath, atomic
from loregym.wrappers.members import first_env
from loregym.wrappers.minari_datasets import find_dataset, read_dataset, write_dataset
from loregym.wrappers.origin import Origin
from loregym.wrappers.recorder import Recorder
from loregym.wrappers.states import LabelledStates, StateReader

FORMAT = "loregym demonstrations 2"
_READABLE_FORMATS = ("loregym demonstrations 1", FORMAT)


class _Layout(NamedTuple):
    """How an array of `Demonstrations` is stored."""

    dtype: type
    dimensions: tuple[str, ...]


_ARRAYS = {
    "actions": _Layout(np.int64, ("steps",)),
    "observations": _Layout(np.float32, ("steps", "width")),
    "masks": _Layout(np.bool_, ("steps", "actions")),
    "heads": _Layout(np.int64, ("steps",)),
    "rewards": _Layout(np.float64, ("steps",)),
    "episode_lengths": _Layout(np.int64, ("episodes",)),
    "terminated": _Layout(np.bool_, ("episodes",)),
    "truncated": _Layout(np.bool_, ("episodes",)),
    "final_observations": _Layout(np.float32, ("episodes", "width")),
    "final_masks": _Layout(np.bool_, ("episodes", "actions")),
}


@dataclass(frozen=True)
class Demonstrations:
    """The states of some episodes, one episode after another, and the action taken in each.

    Imitation needs only `observations` and `actions`. `record` fills in all the rest.

    Attributes:
        observations: (steps, width), flattened as by `gymnasium.spaces.flatten`.
        actions: (steps,).
        masks: The legal actions: (steps, actions). All are legal if it is left out.
        heads: The discriminator's head for each step. Only an env that names heads needs it.
        rewards: The env's own reward for each step.
        episode_lengths: How many of the steps belong to each episode: (episodes,).
        terminated: Whether each episode reached an end of the task: (episodes,).
        truncated: Whether each was cut short, as by a time limit: (episodes,).
        final_observations: What each episode's last step returned: (episodes, width).
        final_masks: The legal actions there: (episodes, actions).
        stride: 1 if the episodes are whole, or k if only every k-th step was kept.
        origin: The env, split, seeds and features on which they were recorded.
    """

    observations: NDArray[np.float32]
    actions: NDArray[np.int64]
    masks: NDArray[np.bool_] | None = None
    heads: NDArray[np.int64] | None = None
    rewards: NDArray[np.float64] | None = None
    episode_lengths: NDArray[np.int64] | None = None
    terminated: NDArray[np.bool_] | None = None
    truncated: NDArray[np.bool_] | None = None
    final_observations: NDArray[np.float32] | None = None
    final_masks: NDArray[np.bool_] | None = None
    stride: int = 1
    origin: Origin | None = None

    @classmethod
    def record(
        cls, env: gym.Env, episodes: int, policy: Callable[[Any], int] | None = None, seed: int = 0
    ) -> Self:
        """Play some episodes, and keep them.

        Args:
            env: A single env with `Discrete` actions.
            episodes: How many to play.
            policy: A function from an observation to an action; by default the env's own expert.
            seed: The seed of the first reset.
        """
        recorder = Recorder(env)
        if policy is None and not env.has_wrapper_attr("expert_action"):
            raise LoregymError("the env has no expert_action(), so give a policy to record")
        if episodes < 1:
            raise LoregymError(f"cannot record {episodes} episodes")
        act = policy or (lambda _: env.get_wrapper_attr("expert_action")())
        for episode in range(episodes):
            observation, _ = recorder.reset(seed=None if episode else seed)
            over = False
            while not over:
                observation, _, terminated, truncated, _ = recorder.step(int(act(observation)))
                over = terminated or truncated
        return cls(**recorder.fields("expert" if policy is None else "a function"))

    def first(self, episodes: int) -> Self:
        """Return the first so many episodes."""
        lengths = self._lengths()
        if not 1 <= episodes <= len(lengths):
            raise LoregymError(f"cannot take the first {episodes} of {len(lengths)} episodes")
        rows = {"steps": lengths[:episodes].sum(), "episodes": episodes}
        changes: dict[str, Any] = {
            name: array[: rows[_ARRAYS[name].dimensions[0]]]
            for name, array in self._arrays().items()
        }
        if self.origin:
            starts = self.origin.starts[:episodes]
            changes["origin"] = self.origin.model_copy(update={"starts": starts})
        return replace(self, **changes)

    def subsampled(self, stride: int, seed: int = 0) -> Self:
        """Return every `stride`-th step of each episode, as in Ho and Ermon (2016).

        Each episode starts at a random one of its first `stride` steps, which `seed` picks.
        """
        if stride < 1:
            raise LoregymError(f"the stride must be at least 1, not {stride}")
        lengths = self._lengths()
        ends = lengths.cumsum()
        rng = np.random.default_rng(seed)
        offsets = (rng.random(len(lengths)) * np.minimum(stride, lengths)).astype(np.int64)
        starts = ends - lengths + offsets
        kept = [np.arange(start, end, stride) for start, end in zip(starts, ends, strict=True)]
        rows = np.concatenate(kept)
        changes: dict[str, Any] = {
            name: array[rows]
            for name, array in self._arrays().items()
            if _ARRAYS[name].dimensions[0] == "steps"
        }
        changes["episode_lengths"] = np.array([len(steps) for steps in kept])
        return replace(self, **changes, stride=self.stride * stride)

    def save(self, path: FilePath) -> None:
        """Write these demonstrations as a safetensors file."""
        arrays = self._arrays()
        metadata = {"format": FORMAT, "stride": str(self.stride)}
        if self.origin:
            metadata["origin"] = self.origin.model_dump_json(exclude_defaults=True)
        with atomic(Path(path)) as scratch:
            save_file(arrays, scratch, metadata)

    def save_minari(self, folder: FilePath, env: gym.Env) -> str:
        """Write these episodes as a Minari dataset of `env`, and return the dataset's id.

        A dataset that is already in the folder is replaced.
        """
        arrays = self._arrays()
        missing = _ARRAYS.keys() - arrays.keys() - {"masks", "final_masks", "heads"}
        if missing or self.stride != 1:
            fault = f"have no `{min(missing)}`" if missing else "are subsampled"
            raise LoregymError(f"a Minari dataset holds whole episodes, and these {fault}")
        self.checked(StateReader(env))
        return write_dataset(Path(folder), arrays, self.origin, env)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a file that `save` wrote, or a Minari dataset by its folder or its id."""
        try:
            dataset = find_dataset(path)
            loaded = cls(**(read_dataset(dataset) if dataset else _read_file(path)))
            arrays: dict[str, Any] = loaded._arrays()
        except (OSError, SafetensorError, TypeError, ValueError) as error:
            raise LoregymError(f"cannot read the demonstrations {path}: {error}") from error
        return replace(loaded, **arrays)

    def _lengths(self) -> NDArray[np.int64]:
        if self.episode_lengths is None:
            raise LoregymError(
                "these demonstrations do not say where their episodes end; record them again, "
                "or give episode_lengths"
            )
        return np.asarray(self.episode_lengths)

    def _arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that are there, in their stored types, if they agree in size."""
        arrays = {}
        sizes: dict[str, int] = {}
        for name, (dtype, dimensions) in _ARRAYS.items():
            if getattr(self, name) is None:
                continue
            array = _converted(name, getattr(self, name), dtype)
            if name == "actions":
                array = array.ravel()  # SB3 keeps them as a column.
            sizes = dict(zip(dimensions, array.shape, strict=False)) | sizes
            wanted = tuple(sizes.get(dimension, dimension) for dimension in dimensions)
            if array.shape != wanted:
                raise LoregymError(
                    f"`{name}` has the shape {array.shape}, but ({', '.join(dimensions)}) "
                    f"is {wanted}"
                )
            arrays[name] = array
        lengths = arrays.get("episode_lengths")
        if lengths is not None and (lengths.sum() != sizes["steps"] or (lengths < 1).any()):
            raise LoregymError(
                f"`episode_lengths` must be positive and add up to the {sizes['steps']} steps"
            )
        return arrays

    def checked(self, reader: StateReader) -> LabelledStates:
        """Return these as a discriminator reads them, if they fit the env of `reader`."""
        if self.origin:
            with first_env(reader.env) as env:
                self.origin.check_fits(env)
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


def _converted(name: str, values: Any, dtype: type) -> NDArray[Any]:
    """Return an array of that type. Only floats may be rounded on the way."""
    given = np.asarray(values)
    with np.errstate(invalid="ignore", over="ignore"):
        array: NDArray[Any] = np.ascontiguousarray(given, dtype)
    wrong = ~np.isfinite(array) if array.dtype.kind == "f" else array != given
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0].tolist())
        raise LoregymError(f"`{name}` has the value {given[place]} in row {place[0]}")
    return array


def _read_file(path: FilePath) -> dict[str, Any]:
    """Return the arguments of `Demonstrations` that a safetensors file holds."""
    if not Path(path).exists():
        raise LoregymError("there is no such file, and no such Minari dataset")
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    if metadata.get("format") not in _READABLE_FORMATS:
        raise LoregymError(
            f"its format is {metadata.get('format')!r}, and this release reads up to {FORMAT!r}"
        )
    fields: dict[str, Any] = load_file(path)
    unknown = fields.keys() - _ARRAYS.keys()
    if unknown:
        raise LoregymError(f"it has the unknown array `{min(unknown)}`")
    missing = {"observations", "actions"} - fields.keys()
    if missing:
        raise LoregymError(f"it has no `{min(missing)}`")
    fields["stride"] = int(metadata.get("stride", 1))
    if "origin" in metadata:
        with validating("wrong origin:"):
            fields["origin"] = Origin.model_validate_json(metadata["origin"])
    return fields

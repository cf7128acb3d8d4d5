"""The extraction env for `gym.make_vec`: many episodes stepped together in numpy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from loregym.envs.checks import ResetNeeded, checked_action, checked_count
from loregym.envs.events.batch import ON_PATH
from loregym.envs.events.family import EXTRACTION
from loregym.envs.events.task import ExtractionTask
from loregym.envs.rendering import METADATA
from loregym.errors import LoregymError


class ExtractionVectorEnv(VectorEnv):
    """Plays as a `SyncVectorEnv` of `ExtractionEnv`s would, but faster.

    It takes the arguments of `ExtractionEnv`, and its methods give a result for each env.
    `autoreset_mode` is any of Gymnasium's three. With `shuffle=False`, env `i` plays windows `i`,
    `i + num_envs` and so on.
    """

    family = EXTRACTION

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        self.num_envs = checked_count("num_envs", num_envs)
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self._mode}
        task = ExtractionTask(num_envs, **arguments)
        self.task = task
        self.single_observation_space = task.observer.space
        self.single_action_space = task.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.action_names = task.action_names
        self.discriminator_heads = len(task.head_actions)
        self.discriminator_actions = task.head_actions
        self.render_mode = task.arguments.render_mode
        self._rngs: dict[int, np.random.Generator] = {}
        self._waiting: list[int] = []  # envs whose episode is over

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Start an episode in each env, or in those that `options["reset_mask"]` flags."""
        options = dict(options or {})
        reset_mask = options.pop("reset_mask", np.ones(self.num_envs, bool))
        chosen = self._checked_mask(reset_mask)
        envs = chosen.nonzero()[0].tolist()
        seeds = self._seeds(seed)
        super().reset(seed=seeds[0])
        for env in envs:
            if seeds[env] is not None or env not in self._rngs:
                self._rngs[env], _ = np_random(seeds[env])
                self.task.rewind(env)
            self._begin(env, options)
        self._waiting = [env for env in self._waiting if not chosen[env]]
        observations = self._observe()
        return observations, self._text_info(envs) | self._shared_info(chosen)

    def step(self, actions: Any) -> tuple[NDArray[np.float32], Any, Any, Any, dict[str, Any]]:
        """Make the current decision of each env."""
        if self._waiting and self._mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"the episode of env {self._waiting[0]} is over; "
                "call reset(options={'reset_mask': terminated})"
            )
        rewards, ended = self._play(self._checked_actions(actions))
        terminated = np.zeros(self.num_envs, bool)
        terminated[ended] = True
        if self._mode is AutoresetMode.SAME_STEP:
            info = self._final_info(ended, terminated) if ended else {}
            restarted = ended
        else:
            info = self._outcomes(ended)
            restarted = self._waiting
            self._waiting = ended
            rewards[restarted] = 0
        for env in restarted:
            self._begin(env)
        observations = self._observe()
        info |= self._text_info(range(self.num_envs))
        info |= self._shared_info(np.ones(self.num_envs, bool))
        truncated = np.zeros(self.num_envs, bool)
        return observations, rewards, terminated, truncated, info

    # A subclass that adds actions, as asking does, overrides these five and `_observe`.

    def _begin(self, env: int, options: dict[str, Any] | None = None) -> None:
        self.task.begin(env, self._rngs[env], options)

    def _play(self, actions: NDArray[np.int64]) -> tuple[NDArray[np.float64], list[int]]:
        return self.task.step(actions)

    def _shared_info(self, flagged: NDArray[np.bool_]) -> dict[str, Any]:
        """Return what every step's `info` has, for the flagged envs."""
        masks = self.action_masks()
        masks[~flagged] = False
        return {"action_mask": masks, "_action_mask": flagged.copy()}

    def _outcome(self, env: int) -> dict[str, Any]:
        return self.task.outcome(env)

    def _text(self, env: int) -> dict[str, Any]:
        return self.task.text_info(env)

    def _seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Sequence):
            return [seed + env for env in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise LoregymError(f"expected a seed for each of {self.num_envs} envs, not {len(seed)}")
        return seed

    def _checked_mask(self, reset_mask: Any) -> NDArray[np.bool_]:
        mask = np.array(reset_mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise LoregymError(
                f"reset_mask must have a bool for each of {self.num_envs} envs, "
                f"not {mask.dtype} values of shape {mask.shape}"
            )
        if not (mask.all() or self.task.batch.episodes):
            raise ResetNeeded("the first reset must be of all envs; leave out reset_mask")
        return mask

    def _checked_actions(self, actions: Any) -> NDArray[np.int64]:
        given = np.asarray(actions)
        count = len(self.action_names)
        if given.shape != (self.num_envs,):
            raise LoregymError(
                f"expected one action for each of {self.num_envs} envs, not shape {given.shape}"
            )
        if given.dtype.kind not in "iu" or not 0 <= given.min() <= given.max() < count:
            return np.array([checked_action(action, count) for action in given.tolist()])
        return given.astype(np.int64, copy=False)

    def _final_info(self, ended: list[int], terminated: NDArray[np.bool_]) -> dict[str, Any]:
        """Return what same-step autoreset reports of the episodes that ended."""
        final = self._outcomes(ended) | self._text_info(ended) | self._shared_info(terminated)
        final["action_mask"][:, 1:] = False  # Only action 0 is left.
        shape: Any = self.single_observation_space.shape
        zeros = {env: {"final_obs": np.zeros(shape, np.float32)} for env in ended}
        info = self._gather(zeros)
        info["final_info"] = final
        info["_final_info"] = terminated.copy()
        return info

    def _observe(self) -> NDArray[np.float32]:  # (envs, width)
        self.task.batch.refresh()
        observations = self.task.observer.observe(self.task.batch)
        observations[self._waiting] = 0
        return observations

    def _outcomes(self, envs: Sequence[int]) -> dict[str, Any]:
        return self._gather({env: self._outcome(env) for env in envs})

    def _text_info(self, envs: Sequence[int]) -> dict[str, Any]:
        if not self.task.arguments.text:
            return {}
        return self._gather({env: self._text(env) for env in envs})

    def _gather(self, infos: dict[int, dict[str, Any]]) -> dict[str, Any]:
        """Put infos in Gymnasium's layout, as its `_add_info` is too slow for a step."""
        gathered: dict[str, Any] = {}
        for env, info in infos.items():
            for key, value in info.items():
                if key not in gathered:
                    empty = 0.0 if isinstance(value, float) else None
                    gathered[key] = np.full(self.num_envs, empty)
                    gathered[f"_{key}"] = np.zeros(self.num_envs, bool)
                gathered[key][env] = value
                gathered[f"_{key}"][env] = True
        return gathered

    def render(self) -> tuple[Any, ...]:
        """Show each env's episode."""
        return tuple(self.task.render(env) for env in range(self.num_envs))

    def action_masks(self) -> NDArray[np.bool_]:
        """Flag the legal actions: (envs, actions)."""
        return self.task.started().masks.copy()

    def expert_action(self) -> NDArray[np.int64]:
        """Return each env's best action by the gold annotations."""
        return self.task.started().expert.copy()

    def discriminator_head(self) -> NDArray[np.int64]:
        """Return the head of a GAIL discriminator that judges each decision."""
        return self.task.started().heads()

    def teaches_discriminator(self) -> NDArray[np.bool_]:
        """Tell for each env whether the expert's action is one to learn from."""
        return self.task.started().teaching()

    def on_expert_path(self) -> NDArray[np.bool_]:
        """Tell for each env whether the expert's episode has its decision."""
        return self.task.started().now[:, ON_PATH].astype(bool)

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Return a method's result, or an attribute, for each env, as `SyncVectorEnv` does."""
        member = getattr(self, name)
        if callable(member):
            return member(*args, **kwargs)
        return (member,) * self.num_envs

    def get_attr(self, name: str) -> Any:
        """Return an attribute once for each env."""
        return self.call(name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Return an attribute, as a single env's method of this name does."""
        return getattr(self, name)

"""Where `bc` and `dagger` get their examples: from a recording, or from the env's live expert."""

import zlib
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from loregym.agents.interfaces import Tensors
from loregym.agents.sb3.cloning import legal_logits
from loregym.errors import UnusableRunError
from loregym.wrappers.states import LabelledStates, StateReader

MEMORY_BYTES = 2**28  # of observations. Past it, a new example replaces the oldest.


class Teacher(Protocol):
    """A source of states with the expert's action in each."""

    returns: list[float]  # of the episodes that were played since it was last cleared

    def examples(self, steps: int, expert_share: float) -> LabelledStates:
        """All that there is to learn from, once the run has come to `steps`."""

    def state(self) -> Tensors:
        """What `restore` needs."""

    def restore(self, state: Tensors) -> None:
        """Go on from a stored `state`."""


class Recording:
    """Teaches from a fixed set of examples."""

    def __init__(self, states: LabelledStates) -> None:
        self.returns: list[float] = []
        self.states = states
        self._checksum = 0
        for column in (states.observations, states.masks, states.expert_actions):
            self._checksum = zlib.crc32(np.ascontiguousarray(column).data, self._checksum)

    def examples(self, steps: int, expert_share: float) -> LabelledStates:
        return self.states

    def state(self) -> Tensors:
        return {"checksum": torch.tensor(self._checksum)}

    def restore(self, state: Tensors) -> None:
        if int(state["checksum"]) != self._checksum:
            raise UnusableRunError(
                "cannot resume: the demonstrations have changed; put them back, or train into a "
                "new folder"
            )


class LiveExpert:
    """Plays the envs, and keeps the expert's action for each state that is reached.

    The expert takes the share `expert_share` of the actions, and `policy` samples the others.
    """

    def __init__(self, venv: VecEnv, policy: BasePolicy, seed: int, total_steps: int) -> None:
        self.returns: list[float] = []
        self._venv = VecMonitor(venv)
        self._reader = StateReader(venv)
        self._policy = policy
        self._taken: list[NDArray[np.int64]] = []  # (envs,) for each step so far
        self._stored = 0
        venv.seed(seed)
        self._observations = self._venv.reset()

        first = self._labelled()
        fitting = MEMORY_BYTES // first.observations[0].nbytes
        self._memory = first.blank(max(min(total_steps, fitting), venv.num_envs))

    def examples(self, steps: int, expert_share: float) -> LabelledStates:
        while self._stored < steps:
            states = self._remember()
            self._step(self._choose(states, expert_share))
        filled: list[Any] = [
            None if column is None else column[: self._stored] for column in self._memory
        ]
        return LabelledStates(*filled)

    def state(self) -> Tensors:
        # The actions alone give the memory again, and take a thousandth of its room.
        return {"actions": torch.from_numpy(np.array(self._taken, np.int32))}

    def restore(self, state: Tensors) -> None:
        for actions in state["actions"].long().numpy():
            self._remember()
            self._step(actions)

    def _labelled(self) -> LabelledStates:
        states = self._reader.read(self._observations)
        labels = self._reader.ask_expert(with_flags=False)
        return LabelledStates(*states, labels.actions, None)

    def _remember(self) -> LabelledStates:
        states = self._labelled()
        self._memory.put((self._stored + np.arange(states.size)) % self._memory.size, states)
        self._stored += states.size
        return states

    @torch.no_grad()
    def _choose(self, states: LabelledStates, expert_share: float) -> NDArray[np.int64]:
        assert states.expert_actions is not None
        if expert_share == 1:
            return states.expert_actions
        logits = legal_logits(self._policy, states.observations, states.masks).cpu()
        sampled = torch.multinomial(logits.softmax(1), 1)[:, 0].numpy()
        by_expert = torch.rand(states.size).numpy() < expert_share
        return np.where(by_expert, states.expert_actions, sampled)

    def _step(self, actions: NDArray[np.int64]) -> None:
        self._observations, _, ended, infos = self._venv.step(actions)
        self._taken.append(actions)
        self.returns += [float(infos[env]["episode"]["r"]) for env in np.flatnonzero(ended)]

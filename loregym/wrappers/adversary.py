"""Pays an agent from a discriminator, and trains that discriminator on what the agent does."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatdim
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt

from loregym.devices import Device, Precision, choose_device, to_device
from loregym.envs.checks import ResetNeeded
from loregym.errors import LoregymError, validating
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.objective import DiscriminatorBatch, DiscriminatorTrainer, Objective
from loregym.wrappers.states import Chosen, EnvStates, ExpertLabels, LabelledStates, StateReader


class GAILSettings(BaseModel):
    """The keyword arguments of the GAIL wrappers."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    objective: Objective = "steady"  # "paper" is the objective as printed
    hidden: tuple[PositiveInt, ...] = (256, 128)
    dropout: float = Field(0.0, ge=0, lt=1)
    learning_rate: NonNegativeFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    batch_size: PositiveInt = 256
    # This counts the transitions of all envs. One step of them trains at most once.
    train_every: PositiveInt = 32
    gradient_steps: PositiveInt = 1
    memory: PositiveInt = 8192  # the latest transitions, from which batches are drawn
    seed: int = 0
    device: Device = "auto"
    precision: Precision = "auto"


class Payment(NamedTuple):
    """What each env earns for a step, and what a replay buffer needs to work that out again."""

    rewards: NDArray[np.float32]
    heads: NDArray[np.int64]
    ceilings: NDArray[np.int64]


class Adversary:
    """The agent's opponent in GAIL: a discriminator, its trainer and its memory of states.

    Every GAIL wrapper holds one. Each step calls `before_step`, `reward` and then `observe`.

    The env's expert, and all that the env knows from gold labels, is read in `before_step` alone,
    and only while the discriminator trains without demonstrations.
    """

    def __init__(
        self,
        reader: StateReader,
        demonstrations: Demonstrations | None,
        discriminator: Discriminator | None,
        training: bool,
        **arguments: Any,
    ) -> None:
        with validating("wrong GAIL setting"):
            settings = GAILSettings(**arguments)
        self.settings = settings
        if not isinstance(demonstrations, Demonstrations | None):
            raise LoregymError(
                f"expected Demonstrations, not {demonstrations!r}; see Demonstrations.load"
            )
        if discriminator is None and not training:
            raise LoregymError(
                "a frozen wrapper would pay from random weights; give it a trained discriminator="
            )
        self.reader = reader
        self._demonstrations = demonstrations.checked(reader) if demonstrations else None
        self.training = training
        self.discriminator = _fitting_discriminator(discriminator, reader, settings)
        self.trainer = DiscriminatorTrainer(
            self.discriminator, settings.objective, settings.learning_rate, settings.weight_decay
        )
        self._has_dropout = any(
            isinstance(layer, torch.nn.Dropout) and layer.p for layer in self.discriminator.trunk
        )
        self._running: Chosen = None
        self._states: EnvStates | None = None
        self._labels: ExpertLabels | None = None
        self._memory: LabelledStates | None = None
        self.restart(settings.seed)

    @property
    def training(self) -> bool:
        """Whether the discriminator learns from the steps."""
        return self._training

    @training.setter
    def training(self, value: bool) -> None:
        if value and not self._demonstrations and not self.reader.has_expert:
            raise LoregymError(
                "the env has no expert_action(), so a GAIL reward needs demonstrations="
            )
        self._training = value

    def restart(self, seed: int) -> None:
        """Forget all transitions, so that only the weights and the seed decide what follows."""
        self._rng = np.random.default_rng(seed)
        self._remembered = 0  # transitions in all
        self._new: list[LabelledStates] = []  # those since the discriminator last trained
        self._new_count = 0

    def observe(self, observations: Any, running: Chosen = None) -> None:
        """Take note of the states in which the agent is to act.

        Only the `running` envs count in the next step. The others, whose episodes are over, are
        asked nothing, earn 0 and teach nothing.
        """
        self._running = running
        self._states = self.reader.read(observations, running)

    def before_step(self) -> None:
        """Ask the live expert about the current states, if it is the teacher."""
        if self._states is None:
            raise ResetNeeded("call reset() on the GAIL wrapper before step()")
        self._labels = None
        if self._training and not self._demonstrations:
            steady = self.settings.objective == "steady"
            self._labels = self.reader.ask_expert(steady, self._running)

    def reward(self, actions: Any, terminated: Any, truncated: Any) -> Payment:
        """Pay each env for its action, and learn from the step. All three have a value an env."""
        actions = self.reader.counted_from_0(actions)
        terminated = np.array(terminated, bool)
        truncated = np.array(truncated, bool)
        running = self._running
        if running is None:
            return self._pay(actions, terminated, truncated)
        count = len(actions)
        payment = Payment(np.zeros(count, np.float32), *np.zeros((2, count), np.int64))
        if len(running):
            earned = self._pay(actions[running], terminated[running], truncated[running])
            for column, values in zip(payment, earned, strict=True):
                column[running] = values
        return payment

    def _pay(
        self,
        actions: NDArray[np.int64],
        terminated: NDArray[np.bool_],
        truncated: NDArray[np.bool_],
    ) -> Payment:
        """Do as `reward` does, for the running envs."""
        assert self._states is not None
        observations, masks, heads = self._states
        labels = self._labels
        # The expert's action earns more than 0, so states that only a mistake leads to must not.
        on_path = labels.on_path if labels else 1
        legal = masks[np.arange(len(actions)), actions]
        ceilings = np.where(legal, on_path, -1)
        rewards = self.discriminator.reward(observations, heads, actions, ceilings)

        expert_actions = labels.actions if labels else None
        played = LabelledStates(*self._states, expert_actions, actions, terminated, truncated)
        if labels:
            self._learn(played.select(labels.teaching))
        elif self._training and self._demonstrations:
            self._learn(played)
        return Payment(rewards, heads, ceilings)

    def _learn(self, transitions: LabelledStates) -> None:
        """Keep these transitions, and train if enough are new."""
        if transitions.size:
            self._new.append(transitions)
            self._new_count += transitions.size
        if self._new_count < self.settings.train_every:
            return
        memory = self._remember(LabelledStates.joined(self._new))
        self._new = []
        self._new_count = 0
        filled = min(self._remembered, memory.size)
        for _ in range(self.settings.gradient_steps):
            self._train(self._sample(memory, filled))

    def _remember(self, transitions: LabelledStates) -> LabelledStates:
        """Write these transitions over the oldest in the memory, and return the memory."""
        if self._memory is None:
            self._memory = transitions.blank(max(self.settings.memory, self.reader.env_count))
        rows = (self._remembered + np.arange(transitions.size)) % self._memory.size
        self._memory.put(rows, transitions)
        self._remembered += transitions.size
        return self._memory

    def _train(self, played: LabelledStates) -> None:
        device = self.discriminator.scale.device
        self.discriminator.fit_scale(to_device(played.observations, device))
        samples = [played]
        if self._demonstrations:
            samples.append(self._sample(self._demonstrations, self._demonstrations.size))
        if self._has_dropout:  # Switching modes takes as long as a small layer.
            self.discriminator.train()
        with torch.enable_grad():
            self.trainer.step(self._batches(samples), self.settings.batch_size)
        if self._has_dropout:
            self.discriminator.eval()

    def _sample(self, transitions: LabelledStates, filled: int) -> LabelledStates:
        """Draw a batch from the first `filled` transitions."""
        return transitions.select(self._rng.integers(filled, size=self.settings.batch_size))

    def _batches(self, samples: list[LabelledStates]) -> list[DiscriminatorBatch]:
        """Return each sample with its logits, for which the network runs once."""
        device = self.discriminator.scale.device
        observations = np.concatenate([sample.observations for sample in samples])
        heads = np.concatenate([sample.heads for sample in samples])
        all_logits = self.discriminator(to_device(observations, device), heads)
        sizes = [sample.size for sample in samples]
        batches = []
        for sample, logits in zip(samples, all_logits.split(sizes), strict=True):
            actions = (sample.expert_actions, sample.agent_actions)
            expert, agent = (None if one is None else to_device(one, device) for one in actions)
            legal = to_device(sample.masks, device)
            batches.append(DiscriminatorBatch(logits, legal, expert, agent))
        return batches


def _fitting_discriminator(
    given: Discriminator | None, reader: StateReader, settings: GAILSettings
) -> Discriminator:
    """Return the given discriminator, once checked against the env, or a new one."""
    shape = (flatdim(reader.space), reader.action_count, reader.head_count)
    if given is None:
        # The seed decides the first weights, and leaves the agent's random numbers alone.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            new = Discriminator(
                *shape, settings.hidden, settings.dropout, settings.precision, reader.head_actions
            )
        return new.to(choose_device(settings.device))
    if given.shape != shape:
        raise LoregymError(
            f"the discriminator has width, actions and heads {given.shape}, and the env {shape}"
        )
    return given

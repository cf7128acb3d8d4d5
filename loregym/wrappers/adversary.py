"""Pays an agent from a discriminator, and trains that discriminator on what the agent does."""

from typing import Any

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
from loregym.wrappers.states import EnvStates, ExpertLabels, LabelledStates, StateReader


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


class Adversary:
    """The agent's opponent in GAIL: a discriminator, its trainer and its memory of states.

    Both GAIL wrappers hold one. Each step calls `before_step`, `reward` and then `observe`.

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
        self._seen = 0  # transitions in all, and since the discriminator last trained
        self._untrained = 0

    def observe(self, observations: Any) -> None:
        """Take note of the states in which the agent is to act."""
        self._states = self.reader.read(observations)

    def before_step(self) -> None:
        """Ask the live expert about the current states, if it is the teacher."""
        if self._states is None:
            raise ResetNeeded("call reset() on the GAIL wrapper before step()")
        self._labels = None
        if self.training and not self._demonstrations:
            steady = self.settings.objective == "steady"
            self._labels = self.reader.ask_expert(with_flags=steady)

    def reward(
        self, actions: Any, true_rewards: Any, infos: list[dict[str, Any]]
    ) -> NDArray[np.float32]:
        """Return the learned reward for each env's action, and learn from the step.

        `infos` gain `true_reward`, and `gail_state`: the head and the ceiling with which a replay
        buffer can work the reward out again.
        """
        assert self._states is not None
        observations, masks, heads = self._states
        actions = np.asarray(actions, np.int64).reshape(-1) - self.reader.first_action
        # The expert's action earns more than 0, so states that only a mistake leads to must not.
        on_path = self._labels.on_path if self._labels else 1
        legal = masks[np.arange(len(actions)), actions]
        ceilings = np.where(legal, on_path, -1)
        rewards = self.discriminator.reward(observations, heads, actions, ceilings)

        gail_states = zip(heads.tolist(), ceilings.tolist(), strict=True)
        for info, true_reward, gail_state in zip(infos, true_rewards, gail_states, strict=True):
            info["true_reward"] = float(true_reward)
            info["gail_state"] = gail_state
        if self._labels:
            labelled = LabelledStates(*self._states, self._labels.actions, actions)
            self._learn(labelled.select(self._labels.teaching))
        elif self.training and self._demonstrations:
            self._learn(LabelledStates(*self._states, None, actions))
        return rewards

    def _learn(self, transitions: LabelledStates) -> None:
        """Remember these transitions, and train if enough are new."""
        settings = self.settings
        if self._memory is None:
            self._memory = transitions.blank(max(settings.memory, self.reader.env_count))
        capacity = self._memory.size
        rows = (self._seen + np.arange(transitions.size)) % capacity
        self._memory.put(rows, transitions)
        self._seen += transitions.size
        self._untrained += transitions.size
        if self._untrained < settings.train_every:
            return
        self._untrained = 0
        filled = min(self._seen, capacity)
        for _ in range(settings.gradient_steps):
            self._train(self._sample(self._memory, filled))

    def _train(self, played: LabelledStates) -> None:
        samples = [played]
        if self._demonstrations:
            samples.append(self._sample(self._demonstrations, self._demonstrations.size))
        if self._has_dropout:  # Switching modes takes as long as a small layer.
            self.discriminator.train()
        with torch.enable_grad():
            batches = [self._batch(sample) for sample in samples]
            self.trainer.step(batches, self.settings.batch_size)
        if self._has_dropout:
            self.discriminator.eval()

    def _sample(self, transitions: LabelledStates, filled: int) -> LabelledStates:
        """Draw a batch from the first `filled` transitions, in the order of its heads."""
        rows = self._rng.integers(filled, size=self.settings.batch_size)
        by_head = transitions.heads[rows].argsort(kind="stable")
        return transitions.select(rows[by_head])

    def _batch(self, sample: LabelledStates) -> DiscriminatorBatch:
        device = self.discriminator.scale.device
        observations = to_device(sample.observations, device)
        expert_actions = None
        if sample.expert_actions is not None:
            expert_actions = to_device(sample.expert_actions, device)
        agent_actions = None
        if sample.agent_actions is not None:
            agent_actions = to_device(sample.agent_actions, device)
            self.discriminator.fit_scale(observations)
        logits = self.discriminator(observations, sample.heads)
        legal = to_device(sample.masks, device)
        return DiscriminatorBatch(logits, legal, expert_actions, agent_actions)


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

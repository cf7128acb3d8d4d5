"""Pays an agent from a discriminator, and trains that discriminator on what the agent does."""

import math
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatdim
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt

from loregym.devices import Device, Precision, choose_device, to_device
from loregym.envs.checks import ResetNeeded
from loregym.errors import LoregymError, validating
from loregym.linear import twice_differentiable
from loregym.wrappers import occupancy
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
    gradient_penalty: NonNegativeFloat = 5.0  # divided by the root of the demonstrations' steps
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
        self.demonstrations = demonstrations.checked(reader) if demonstrations else None
        self.training = training
        self.discriminator = _fitting_discriminator(discriminator, reader, settings)
        self.trainer = DiscriminatorTrainer(
            self.discriminator, settings.objective, settings.learning_rate, settings.weight_decay
        )
        self._compares_occupancies = bool(demonstrations) and settings.objective == "steady"
        self._expert_rate = occupancy.termination_rate(demonstrations) if demonstrations else None
        if training and not self._compares_occupancies:
            self.discriminator.absorbing_logit = None
        elif training and self.discriminator.absorbing_logit is None:
            self.discriminator.absorbing_logit = self.discriminator.scale.new_zeros(())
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
        if value and not self.demonstrations and not self.reader.has_expert:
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
        if self._training and not self.demonstrations:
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
            columns: Any = payment
            for column, values in zip(columns, earned, strict=True):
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
        elif self._training and self.demonstrations:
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
        if self._has_dropout:  # Switching modes takes as long as a small layer.
            self.discriminator.train()
        with torch.enable_grad():
            for _ in range(self.settings.gradient_steps):
                played = self._sample(memory, filled)
                if self._compares_occupancies:
                    self._train_on_occupancies(played, _ending_rate(memory, filled))
                else:
                    self._train(played)
        if self._has_dropout:
            self.discriminator.eval()

    def _remember(self, transitions: LabelledStates) -> LabelledStates:
        """Write these transitions over the oldest in the memory, and return the memory."""
        if self._memory is None:
            self._memory = transitions.blank(max(self.settings.memory, self.reader.env_count))
        rows = (self._remembered + np.arange(transitions.size)) % self._memory.size
        self._memory.put(rows, transitions)
        self._remembered += transitions.size
        return self._memory

    def _train(self, played: LabelledStates) -> None:
        samples = self._with_demonstrations(played)
        batches = self._batches(samples, self._observations(samples))
        self.trainer.step(batches, self.settings.batch_size)

    def _train_on_occupancies(self, played: LabelledStates, agent_rate: float) -> None:
        """Train with a gradient penalty, and measure the absorbing state's logit."""
        assert self.demonstrations is not None
        samples = self._with_demonstrations(played)
        weight = self.settings.gradient_penalty / math.sqrt(self.demonstrations.size)
        observations = self._observations(samples).requires_grad_(weight > 0)
        with twice_differentiable() if weight else nullcontext():
            agent, expert = self._batches(samples, observations)
        assert agent.agent_actions is not None and expert.expert_actions is not None
        agent_logits = agent.logits.gather(1, agent.agent_actions[:, None])
        expert_logits = expert.logits.gather(1, expert.expert_actions[:, None])
        taken_logits = torch.cat([agent_logits, expert_logits])
        penalty = weight * occupancy.gradient_penalty(taken_logits, observations) if weight else 0
        self.trainer.step([agent, expert], self.settings.batch_size, penalty)
        usual_logit = agent_logits.detach().mean()
        absorbing = occupancy.absorbing_logit(usual_logit, self._expert_rate, agent_rate)
        self.discriminator.absorbing_logit = absorbing

    def _with_demonstrations(self, played: LabelledStates) -> list[LabelledStates]:
        """Return the agent's batch, and a batch of any demonstrations."""
        if not self.demonstrations:
            return [played]
        return [played, self._sample(self.demonstrations, self.demonstrations.size)]

    def _sample(self, transitions: LabelledStates, filled: int) -> LabelledStates:
        """Draw a batch from the first `filled` transitions."""
        return transitions.select(self._rng.integers(filled, size=self.settings.batch_size))

    def _observations(self, samples: list[LabelledStates]) -> torch.Tensor:
        """Return all the samples' observations, once the discriminator's scale fits them."""
        joined = np.concatenate([sample.observations for sample in samples])
        observations = to_device(joined, self.discriminator.scale.device)
        self.discriminator.fit_scale(observations)
        return observations

    def _batches(
        self, samples: list[LabelledStates], observations: torch.Tensor
    ) -> list[DiscriminatorBatch]:
        """Return each sample with its logits, for which the network runs once."""
        device = observations.device
        heads = np.concatenate([sample.heads for sample in samples])
        all_logits = self.discriminator(observations, heads)
        sizes = [sample.size for sample in samples]
        batches = []
        for sample, logits in zip(samples, all_logits.split(sizes), strict=True):
            actions = (sample.expert_actions, sample.agent_actions)
            expert, agent = (None if one is None else to_device(one, device) for one in actions)
            legal = to_device(sample.masks, device)
            batches.append(DiscriminatorBatch(logits, legal, expert, agent))
        return batches


def _ending_rate(memory: LabelledStates, filled: int) -> float:
    """Return the share of the agent's steps that end an episode, counting one that is under way."""
    assert memory.terminated is not None and memory.truncated is not None
    ends = np.count_nonzero(memory.terminated[:filled] | memory.truncated[:filled])
    return (int(ends) + 1) / filled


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

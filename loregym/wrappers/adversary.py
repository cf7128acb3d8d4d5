"""Pays an agent from a discriminator, and trains that discriminator on what the agent does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt

from loregym.devices import Device, Precision, choose_device, to_device
from loregym.errors import LoregymError, validating
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.discriminator import Discriminator, Objective, agent_loss, expert_loss
from loregym.wrappers.states import StateReader, States


class GAILSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    objective: Objective = (
        "steady"  # "paper" is the objective as printed, with no ceiling off the expert's path
    )
    hidden: tuple[PositiveInt, ...] = (256, 128)
    dropout: float = Field(0.0, ge=0, lt=1)
    learning_rate: NonNegativeFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    batch_size: PositiveInt = 256
    train_every: PositiveInt = (
        32  # transitions, summed over envs; a step of all envs trains at most once
    )
    gradient_steps: PositiveInt = 1
    memory: PositiveInt = 8192  # the latest transitions, from which batches are drawn
    seed: int = 0
    device: Device = "auto"
    precision: Precision = "auto"


class Adversary:
    """Call `observe` in each new state, then `reward` with the actions taken there."""

    def __init__(
        self,
        reader: StateReader,
        demonstrations: Demonstrations | None,
        discriminator: Discriminator | None,
        training: bool,
        **settings: Any,
    ) -> None:
        with validating("wrong GAIL setting"):
            self.settings = given = GAILSettings(**settings)
        if training and demonstrations is None and reader.expert_action is None:
            raise LoregymError(
                "the env has no expert_action(), so a GAIL reward needs demonstrations="
            )
        if not isinstance(demonstrations, Demonstrations | None):
            raise LoregymError(
                f"expected Demonstrations, not {demonstrations!r}; see Demonstrations.load"
            )
        if discriminator is None and not training:
            raise LoregymError(
                "a frozen wrapper would pay from random weights; give it a trained discriminator="
            )
        shape = (flatdim(reader.space), reader.actions, reader.head_count)
        if discriminator and discriminator.shape != shape:
            raise LoregymError(
                f"the discriminator has width, actions and heads {discriminator.shape}, and the env {shape}"
            )
        self.reader, self.training = reader, training
        if discriminator is None:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(given.seed)
                discriminator = Discriminator(*shape, given.hidden, given.dropout, given.precision)
            discriminator.to(choose_device(given.device))
        self.discriminator = discriminator
        self._has_dropout = any(
            isinstance(part, torch.nn.Dropout) and part.p for part in discriminator.trunk
        )
        self.optimizer = torch.optim.AdamW(
            discriminator.parameters(),
            given.learning_rate,
            weight_decay=given.weight_decay,
            fused=True,
        )
        self._demonstrations = demonstrations and demonstrations.completed(reader)
        self._memory: list[NDArray[Any]] = []
        self.restart(given.seed)

    def restart(self, seed: int) -> None:
        """Forget the remembered transitions, so that only the weights and the seed decide what follows."""
        self._rng = np.random.default_rng(seed)
        self._seen = self._untrained = 0

    def scale_learning_rate(self, share: float) -> None:
        """Train at this share of the learning rate in the settings."""
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate * share

    def observe(self, observations: Any) -> None:
        reader = self.reader
        self._states = reader.read(observations)
        count = len(self._states.heads)
        self._expert = np.zeros(count, np.int64)
        if self._demonstrations is None and reader.expert_action:
            self._expert = np.array(reader.expert_action(), np.int64) - reader.first_action
        self._ceilings, self._teaching = np.ones(count, np.float32), np.ones(count, bool)
        if self.settings.objective == "steady":
            # The expert's action earns more than 0, so states that only a mistake leads to must not pay.
            if reader.on_expert_path:
                self._ceilings = np.array(reader.on_expert_path(), np.float32)
            if reader.teaches_discriminator:
                self._teaching = np.array(reader.teaches_discriminator(), bool)

    def reward(
        self, actions: Any, true_rewards: Any, infos: list[dict[str, Any]]
    ) -> NDArray[np.float32]:
        """The learned rewards. `infos` gain the true ones, and what a replay buffer needs to pay afresh."""
        states = self._states
        actions = np.asarray(actions, np.int64).reshape(-1) - self.reader.first_action
        ceilings = np.where(states.masks[np.arange(len(actions)), actions], self._ceilings, -1)
        rewards = self.discriminator.reward(states.observations, states.heads, actions, ceilings)
        kept = zip(states.heads.tolist(), ceilings.tolist(), strict=True)
        for info, true, state in zip(infos, true_rewards, kept, strict=True):
            info["true_reward"], info["gail_state"] = true, state
        if self.training:
            self._remember(states, actions)
            if self._untrained >= self.settings.train_every:
                self._untrained = 0
                for _ in range(self.settings.gradient_steps):
                    self._train()
        return rewards

    def _remember(self, states: States, actions: NDArray[np.int64]) -> None:
        columns: tuple[NDArray[Any], ...] = (*states, self._expert, actions)
        if not self._memory:
            size = max(self.settings.memory, len(actions))
            self._memory = [np.zeros((size, *column.shape[1:]), column.dtype) for column in columns]
        kept = self._teaching.nonzero()[0]
        places = (self._seen + np.arange(len(kept))) % len(self._memory[0])
        for store, column in zip(self._memory, columns, strict=True):
            store[places] = column if len(kept) == len(column) else column[kept]
        self._seen += len(kept)
        self._untrained += len(kept)

    def _train(self) -> None:
        discriminator, objective = self.discriminator, self.settings.objective
        observations, masks, heads, expert, agent = self._sample(
            self._memory, min(self._seen, len(self._memory[0]))
        )
        discriminator.fit_scale(observations)
        if self._has_dropout:  # Switching modes takes as long as a small layer.
            discriminator.train()
        with torch.enable_grad():
            logits = discriminator(observations, heads)
            if self._demonstrations and objective == "steady":
                # No positive balances the negative in the agent's own states. So it only moves odds between
                # actions: if every unfamiliar state cost, the agent would learn to end the episode.
                logits = logits.log_softmax(1)
            loss = agent_loss(logits, agent, objective)
            if self._demonstrations:
                observations, masks, heads, expert = self._sample(
                    self._demonstrations, len(self._demonstrations[0])
                )
                logits = discriminator(observations, heads)
            self.optimizer.zero_grad()
            (loss + expert_loss(logits, expert, masks, objective)).mean().backward()
        self.optimizer.step()
        if self._has_dropout:
            discriminator.eval()

    def _sample(self, columns: Sequence[NDArray[Any]], filled: int) -> list[Any]:
        """A batch of observations, masks, heads and actions, in the order of its heads."""
        rows = self._rng.integers(filled, size=self.settings.batch_size)
        rows = rows[columns[2][rows].argsort(kind="stable")]
        batch: list[Any] = [column[rows] for column in columns]
        device = self.discriminator.scale.device
        return [part if i == 2 else to_device(part, device) for i, part in enumerate(batch)]

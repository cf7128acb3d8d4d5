"""The extractors' training. An epoch depends only on the weights before it and on its seed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loregym.agents.extractors.batches import (
    Answers,
    Decisions,
    Floats,
    LabelledBatch,
    TrainingBatch,
    labelled_batches,
)
from loregym.agents.extractors.decoding import exploring_noise
from loregym.agents.extractors.discriminator import WindowDiscriminator
from loregym.agents.extractors.epochs import Epochs
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.losses import decision_losses
from loregym.agents.extractors.network import texts_of
from loregym.agents.extractors.optimizer import MAX_GRAD_NORM, AveragingOptimizer
from loregym.agents.extractors.partial_labels import PartialLabels
from loregym.agents.extractors.settings import ExtractorSettings
from loregym.agents.interfaces import FrozenParts, Learner
from loregym.agents.rollouts import Rollout, new_rollouts, replay
from loregym.agents.weights import (
    frozen_state,
    load_state,
    narrowed,
    prefixed,
    state_of,
    unprefixed,
)
from loregym.corpora.annotations import Window
from loregym.corpora.answers import Answer
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Kind
from loregym.envs.events.expert import Expert
from loregym.errors import LoregymError
from loregym.heap import trim_heap
from loregym.wrappers.objective import DiscriminatorBatch, DiscriminatorTrainer, gail_reward

WARM_UP = 0.05  # The learning rates rise over this share of the run.
SENTENCE_TOKENS = 25  # A loss is the mean for this many tokens.


class Trainer(Learner):
    """Trains an extractor on whole windows, from the reward `gail`, `env` or `supervised`.

    Its methods take windows by their `indices` in `windows`.
    """

    def __init__(
        self,
        extractor: Extractor,
        settings: ExtractorSettings,
        windows: Sequence[Window],
        reward: str,
    ) -> None:
        if reward not in ("gail", "env", "supervised"):
            raise LoregymError(f"an extractor cannot learn from the reward {reward!r}")
        self.policy = extractor
        self.settings = settings
        self.reward = reward
        self.windows = [window for window in windows if window.tokens]
        self.experts = [Expert(extractor.process, window) for window in self.windows]
        self.texts = texts_of(extractor.process, self.windows)
        self._epochs = Epochs(self.windows, settings, sees_gold=reward == "supervised")
        self._rng = np.random.default_rng(0)  # Each epoch has one from its own seed.
        self.steps = 0  # counts decisions
        self.done = 0  # counts windows, as `total` does
        self.total = settings.epochs * self._epochs.size

        network = extractor.network
        encoder_rate = getattr(settings, "encoder_learning_rate", 0.0)
        self._optimizer = AveragingOptimizer(
            network, settings.learning_rate, encoder_rate, settings.averaging
        )
        self._partial_labels: PartialLabels | None = None
        self.discriminator: WindowDiscriminator | None = None
        if reward == "gail":
            self._add_discriminator()

    def _add_discriminator(self) -> None:
        network = self.policy.network
        spec = self.policy.spec
        gail = self.settings.gail
        width = network.frozen_features(self.texts[:1])[0].shape[1]
        discriminator = WindowDiscriminator(
            self.policy.process, gail, spec.words, width, spec.radius, self.settings.unseen_penalty
        )
        self.discriminator = discriminator.to(next(network.parameters()).device)
        self._discriminator_trainer = DiscriminatorTrainer(
            self.discriminator, gail.objective, gail.learning_rate, max_grad_norm=MAX_GRAD_NORM
        )

    def add_answers(self, answers: Sequence[Answer]) -> None:
        """Learn from each answer too, about as often as from each window."""
        self._partial_labels = PartialLabels(self.policy, self.settings, answers)

    def train_to_checkpoint(self, seed: int, tick: Callable[[], None]) -> float:
        """Train for an epoch, and return the mean of the env's own return."""
        torch.manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        if self.discriminator and not self.done:
            self.pretrain_discriminator(tick)
        total_return = 0.0
        with self._optimizer.training():
            for indices in self._epochs.batches(self._rng):
                trim_heap()
                total_return += self._update(indices)
                self.done += len(indices)
                tick()
        return total_return / self._epochs.size

    def pretrain_discriminator(self, tick: Callable[[], None] = lambda: None) -> None:
        """Give the discriminator its head start on the expert's episodes."""
        for _ in range(self.settings.gail.head_start):
            for indices in self._epochs.batches(self._rng):
                rollouts = self.demonstrations(indices)
                labelled = self.label(indices, rollouts)
                self._train_discriminator(indices, rollouts, labelled, by_agent=False)
                tick()

    def demonstrations(self, indices: Sequence[int]) -> list[Rollout]:
        """Return the expert's rollouts on these windows."""
        return [replay(self.experts[i].episode) for i in indices]

    def label(self, indices: Sequence[int], rollouts: Sequence[Rollout]) -> list[LabelledBatch]:
        """Return the decisions of these rollouts in batches, with the expert's labels."""
        return labelled_batches(rollouts, [self.experts[i] for i in indices])

    def discriminator_logits(
        self, indices: Sequence[int], rollouts: Sequence[Rollout], batches: Sequence[TrainingBatch]
    ) -> list[Tensor]:
        """Return the logits of D for each batch of these rollouts: (decisions, actions)."""
        assert self.discriminator is not None
        texts = [self.texts[i] for i in indices]
        features = self.policy.network.frozen_features(texts)
        found = [rollout.episode.found for rollout in rollouts]
        return self.discriminator(texts, features, found, batches)

    def _update(self, indices: Sequence[int]) -> float:
        """Play these windows and take a gradient step. Return the sum of the env's rewards."""
        network = self.policy.network
        settings = self.settings
        rollouts, encoding = self._play(indices)
        labelled = self.label(indices, rollouts)
        if not labelled:
            return 0.0
        all_rewards = self._rewards(indices, rollouts, labelled)

        losses_to_sum = []
        env_return = 0.0
        for (batch, labels), rewards in zip(labelled, all_rewards, strict=True):
            kind = batch.decisions.kind
            scores = network.scores(encoding, batch.decisions, batch.previous)
            losses = decision_losses(
                settings.rule(kind), scores, batch, rewards, settings.gamma, settings.ent_coef
            )
            weights = self._loss_weights(indices, batch.decisions)
            if not self.discriminator:  # Under GAIL, the flag picks the discriminator's states.
                weights *= labels.teaching
            losses_to_sum.append((losses * network.tensor(weights)).sum())
            self.steps += batch.decisions.count
            env_rewards = feedback.decision_rewards(batch.actions, labels.actions, labels.on_path)
            env_return += float(env_rewards.sum())
        if self._partial_labels:
            share = len(indices) / len(self.windows)
            losses_to_sum += self._partial_labels.draw_losses(share, self._rng)

        loss = torch.stack(losses_to_sum).sum() * SENTENCE_TOKENS / settings.batch_tokens
        # Early on, the mean of the weights reaches back over only a tenth of the run so far.
        newest_share = len(indices) / (len(indices) + self.done / 10)
        self._optimizer.step(loss, self._rate_share(len(indices)), newest_share)
        return env_return

    def _play(self, indices: Sequence[int]) -> tuple[list[Rollout], Any]:
        """The episodes to learn from, and the network's encoding of their windows."""
        if self.reward != "supervised":
            rollouts = new_rollouts(self.policy.process, [self.windows[i] for i in indices])
            return rollouts, self.policy.roll_out(rollouts, self._explore)
        network = self.policy.network
        rollouts = self.demonstrations(indices)
        encoding = network.encode([self.texts[i] for i in indices])
        found = [rollout.episode.found for rollout in rollouts]
        return rollouts, network.encode_triggers(encoding, found)

    def _rewards(
        self, indices: Sequence[int], rollouts: Sequence[Rollout], labelled: Sequence[LabelledBatch]
    ) -> list[Tensor]:
        """For each batch, the reward of each action. Under GAIL, the discriminator trains too."""
        if self.discriminator:
            self._discriminator_trainer.scale_learning_rate(self._rate_share(len(indices)))
            all_logits = self._train_discriminator(indices, rollouts, labelled, by_agent=True)
            return [gail_reward(logits) for logits in all_logits]
        action_count = len(self.policy.process.actions.names)
        tensor = self.policy.network.tensor
        return [tensor(labels.rewards(action_count)) for _, labels in labelled]

    def _train_discriminator(
        self,
        indices: Sequence[int],
        rollouts: Sequence[Rollout],
        labelled: Sequence[LabelledBatch],
        by_agent: bool,
    ) -> list[Tensor]:
        """Take one gradient step, and return the logits from before it."""
        assert self.discriminator is not None
        tensor = self.discriminator.tensor
        self.discriminator.train()
        played = [batch for batch, _ in labelled]
        all_logits = self.discriminator_logits(indices, rollouts, played)
        batches = []
        for logits, (batch, labels) in zip(all_logits, labelled, strict=True):
            weights = self._loss_weights(indices, batch.decisions)
            if self.settings.gail.objective == "steady":
                weights *= labels.teaching
            batches.append(
                DiscriminatorBatch(
                    logits,
                    legal=tensor(batch.legal),
                    expert_actions=tensor(labels.actions),
                    agent_actions=tensor(batch.actions) if by_agent else None,
                    weights=tensor(weights),
                )
            )
        if batches:
            sentences = self.settings.batch_tokens / SENTENCE_TOKENS
            self._discriminator_trainer.step(batches, sentences)
        return all_logits

    def _loss_weights(self, indices: Sequence[int], decisions: Decisions) -> Floats:
        """The weight in the loss of each decision on these windows."""
        of_kind = 1.0 if decisions.kind is Kind.ROLE else self.settings.tag_weight
        return of_kind * self._epochs.weights[indices][decisions.row]

    def _explore(self, encoding: Any, decisions: Decisions) -> Answers:
        # Only the bounded rule samples from its policy. The others are epsilon-greedy.
        samples = self.settings.rule(decisions.kind) == "bounded"
        epsilon = self.settings.epsilon
        network = self.policy.network
        if not samples and not epsilon:
            return network.decode(encoding, decisions)
        noise = exploring_noise(decisions.offered.shape, epsilon, samples, self._rng)
        actions = network.explore(encoding, decisions, noise)
        return actions, np.ones(decisions.count)

    def _rate_share(self, windows: int) -> float:
        """The share of the full learning rates for the next batch."""
        if not self.settings.decay:
            return 1.0
        warming_up = (self.done + windows) / self.total / WARM_UP
        falling = 1 - self.done / self.total + WARM_UP
        return min(warming_up, falling, 1)

    def weights(self) -> dict[str, Tensor]:
        """Return the trained weights, without the frozen ones."""
        return state_of(self.policy.network, trained_only=True)

    def frozen_parts(self) -> FrozenParts:
        """Return the spec and the frozen weights. With them a run needs no Hugging Face model."""
        description = self.policy.spec.model_dump(mode="json")
        frozen = frozen_state(self.policy.network)
        return FrozenParts(description, {name: narrowed(x) for name, x in frozen.items()})

    def state(self) -> dict[str, Tensor]:
        """Return everything that carries over from one epoch to the next."""
        state = {"steps": torch.tensor(self.steps), "done": torch.tensor(self.done)}
        state |= prefixed("policy", self._optimizer.state())
        if self.discriminator:
            optimizer = self._discriminator_trainer.optimizer
            state |= prefixed("discriminator", state_of(self.discriminator, optimizer))
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """Go on from a stored `state`."""
        self.steps = int(state["steps"])
        self.done = int(state["done"])
        self._optimizer.restore(unprefixed("policy", state))
        if self.discriminator:
            optimizer = self._discriminator_trainer.optimizer
            load_state(self.discriminator, optimizer, unprefixed("discriminator", state))

"""The one trainer of the extractors. An epoch depends only on the weights before it and on its seed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loregym.agents.extractors import losses
from loregym.agents.extractors.adversary import Adversary
from loregym.agents.extractors.decisions import Decisions
from loregym.agents.extractors.decoding import exploring_noise
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.lessons import Advised, Lesson, lessons
from loregym.agents.extractors.network import texts_of
from loregym.agents.extractors.optimising import MAX_GRADIENT, Optimised
from loregym.agents.extractors.rollouts import Answers, Rollout, begin, replay
from loregym.agents.extractors.settings import ExtractorSettings, Rule
from loregym.agents.interfaces import FrozenParts, Learner
from loregym.agents.weights import frozen_state, load_state, prefixed, state_of, under
from loregym.corpora.annotations import Window
from loregym.encoders.batching import by_length
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Kind
from loregym.envs.events.expert import Expert
from loregym.wrappers.objective import DiscriminatorBatch, DiscriminatorTrainer, gail_reward

WARM_UP = 0.05  # of the run


class Trainer(Learner):
    def __init__(
        self,
        extractor: Extractor,
        settings: ExtractorSettings,
        windows: Sequence[Window],
        reward: str,
    ) -> None:
        self.policy, self.settings, self.reward = extractor, settings, reward
        self.windows = [window for window in windows if window.tokens]
        self.experts = [Expert(extractor.process, window) for window in self.windows]
        self.texts = texts_of(extractor.process, self.windows)
        self._lengths = np.array([len(window.tokens) for window in self.windows])
        self._rounds = max(1, -(-settings.epoch_tokens // int(self._lengths.sum())))
        self.steps = self.done = 0  # decisions, and windows
        self.total = settings.epochs * self._rounds * len(self.windows)
        network = extractor.network
        rates = (settings.learning_rate, getattr(settings, "encoder_learning_rate", 0.0))
        self._optimizer = Optimised(network, *rates, settings.averaging)
        self.adversary = None
        if reward == "gail":
            self._features = network.frozen_features(self.texts)
            plan, width = extractor.blueprint, self._features[0].shape[1]
            self.adversary = adversary = Adversary(
                extractor.process, settings.gail, plan.words, width, plan.radius
            )
            adversary.to(network.tensor(0).device)
            self._discriminator_trainer = DiscriminatorTrainer(
                adversary,
                settings.gail.objective,
                settings.gail.learning_rate,
                max_grad_norm=MAX_GRADIENT,
            )

    def train_to_checkpoint(self, seed: int, tick: Callable[[], None]) -> float:
        """Train for an epoch, and return the mean of the env's own return."""
        torch.manual_seed(seed)
        self._rng, earned = np.random.default_rng(seed), 0.0
        if self.adversary and not self.done:
            for _ in range(self.settings.gail.head_start):
                for batch in self._batches():
                    played = self.demonstrations(batch)
                    self._teach_discriminator(
                        batch, played, self.lessons(batch, played), 1.0, by_agent=False
                    )
                    tick()
        with self._optimizer.training():
            for batch in self._batches():
                earned += self._update(batch)
                self.done += len(batch)
                tick()
        return earned / len(self.windows) / self._rounds

    def _batches(self) -> Iterator[list[int]]:
        for _ in range(self._rounds):
            jittered = self._lengths * self._rng.uniform(0.9, 1.1, len(self._lengths))
            batches = list(by_length(jittered.tolist(), self.settings.batch_tokens))
            yield from (batches[i] for i in self._rng.permutation(len(batches)))

    def demonstrations(self, batch: Sequence[int]) -> list[Rollout]:
        return [replay(self.experts[i].episode) for i in batch]

    def lessons(
        self, batch: Sequence[int], played: Sequence[Rollout]
    ) -> list[tuple[Lesson, Advised]]:
        return lessons(played, [self.experts[i] for i in batch])

    def _update(self, batch: Sequence[int]) -> float:
        network, settings, pace = self.policy.network, self.settings, self._pace(len(batch))
        if self.reward == "supervised":
            played = self.demonstrations(batch)
            found = [rollout.episode.found for rollout in played]
            reading = network.focus(network.read([self.texts[i] for i in batch]), found)
        else:
            played = begin(self.policy.process, [self.windows[i] for i in batch])
            reading = self.policy.roll_out(played, self._explore)
        if not (taught := self.lessons(batch, played)):
            return 0.0
        if self.adversary:
            paid = [
                gail_reward(logits)
                for logits in self._teach_discriminator(batch, played, taught, pace, True)
            ]
        else:
            paid = [
                network.tensor(advised.rewards(lesson.legal.shape[1])) for lesson, advised in taught
            ]

        total = []
        for (lesson, advised), table in zip(taught, paid, strict=True):
            kind, scores = (
                lesson.decisions.kind,
                network.scores(reading, lesson.decisions, lesson.previous),
            )
            each = losses.loss(
                self._rule(kind), scores, lesson, table, settings.gamma, settings.ent_coef
            )
            if not self.adversary:  # The discriminator is not taught by the others either.
                each = each * network.tensor(advised.teaching)
            total.append(self._weight(kind) * each.sum())
            self.steps += lesson.decisions.count
        # Early on, the mean of the weights reaches back over only a tenth of the run so far.
        self._optimizer.step(self._mean(total), pace, len(batch) / (len(batch) + self.done / 10))
        return sum(
            float(feedback.decision_rewards(lesson.actions, advised.expert, advised.on_path).sum())
            for lesson, advised in taught
        )

    def judge(
        self, batch: Sequence[int], played: Sequence[Rollout], taught: Sequence[Lesson]
    ) -> list[Tensor]:
        """The discriminator's logits for each lesson."""
        assert self.adversary is not None
        texts, features = [self.texts[i] for i in batch], [self._features[i] for i in batch]
        return self.adversary(
            texts, features, [rollout.episode.found for rollout in played], taught
        )

    def _teach_discriminator(
        self,
        batch: Sequence[int],
        played: Sequence[Rollout],
        taught: Sequence[tuple[Lesson, Advised]],
        pace: float,
        by_agent: bool,
    ) -> list[Tensor]:
        """One step, and the logits from before it."""
        assert self.adversary is not None
        self.adversary.train()
        logits = self.judge(batch, played, [lesson for lesson, _ in taught])
        tensor = self.adversary.tensor
        batches = []
        for lesson_logits, (lesson, advised) in zip(logits, taught, strict=True):
            weights = np.full(len(lesson.actions), self._weight(lesson.decisions.kind), np.float32)
            if self.settings.gail.objective == "steady":
                weights *= advised.teaching
            agent_actions = tensor(lesson.actions) if by_agent else None
            labels = (tensor(lesson.legal), tensor(advised.expert), agent_actions)
            batches.append(DiscriminatorBatch(lesson_logits, *labels, tensor(weights)))
        if batches:
            self._discriminator_trainer.scale_learning_rate(pace)
            self._discriminator_trainer.step(batches, self.settings.batch_tokens / 25)
        return logits

    def _mean(self, sums: list[Tensor]) -> Tensor:
        """The loss for 25 tokens, about a sentence."""
        return torch.stack(sums).sum() * 25 / self.settings.batch_tokens

    def _weight(self, kind: Kind) -> float:
        return 1.0 if kind is Kind.ROLE else self.settings.tag_weight

    def _rule(self, kind: Kind) -> Rule:
        return self.settings.tag_rule if kind is Kind.TAG else self.settings.choice_rule

    def _explore(self, reading: Any, decisions: Decisions) -> Answers:
        samples = self._rule(decisions.kind) == "bounded"  # The other rules are epsilon-greedy.
        if not samples and not self.settings.epsilon:
            return self.policy.network.answer(reading, decisions)
        noise = exploring_noise(decisions.offered.shape, self.settings.epsilon, samples, self._rng)
        return self.policy.network.choose(reading, decisions, noise), np.ones(decisions.count)

    def _pace(self, windows: int) -> float:
        """The share of the full learning rates for the next batch."""
        if not self.settings.decay:
            return 1.0
        return min(
            (self.done + windows) / self.total / WARM_UP, 1 - self.done / self.total + WARM_UP, 1
        )

    def weights(self) -> dict[str, Tensor]:
        return state_of(self.policy.network, trained_only=True)

    def frozen_parts(self) -> FrozenParts:
        """With these, a run needs no Hugging Face model."""
        description = self.policy.blueprint.model_dump(mode="json")
        return FrozenParts(description, frozen_state(self.policy.network))

    def state(self) -> dict[str, Tensor]:
        """Everything that carries over from one epoch to the next."""
        state = {"steps": torch.tensor(self.steps), "done": torch.tensor(self.done)}
        state |= prefixed("policy", self._optimizer.state())
        if self.adversary:
            optimizer = self._discriminator_trainer.optimizer
            state |= prefixed("discriminator", state_of(self.adversary, optimizer))
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.steps, self.done = int(state["steps"]), int(state["done"])
        self._optimizer.restore(under("policy", state))
        if self.adversary:
            optimizer = self._discriminator_trainer.optimizer
            load_state(self.adversary, optimizer, under("discriminator", state))

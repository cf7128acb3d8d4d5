"""The agent `asker`, as the table of agents knows it."""

from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import VectorEnv
from pydantic import BaseModel, NonNegativeFloat

from loregym.agents.asking.beliefs import BeliefModel
from loregym.agents.asking.policy import Asker, questionnaires_of
from loregym.agents.asking.readings import CachedExtractor
from loregym.agents.asking.rules import Case, FixedRule, LearnedRule, Rule
from loregym.agents.asking.tuning import RuleName, Tuner
from loregym.agents.interfaces import (
    Agent,
    FrozenParts,
    Learner,
    StartingPoint,
    StoredWeights,
    Tensors,
    TrainingConfig,
    TrainingPlan,
)
from loregym.envs.events.questions import Questionnaire
from loregym.errors import LoregymError


class AskerSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Holds the settings of the `asker` agent."""

    rule: RuleName = "learned"
    # The most questions for each sentence. Without one, the env's price decides how many.
    budget: NonNegativeFloat | None = None


def dev_tuner(extractor: CachedExtractor, questionnaire: Questionnaire) -> Tuner:
    """Return a tuner on dev. On its own training text, an extractor's scores would mislead."""
    task = questionnaire.task
    if task.arguments.split == "all":
        raise LoregymError("the asker learns on a dev split, so it cannot train with split=all")
    dev = task.corpus.windows("dev")
    summaries = zip(dev, extractor.read(dev), strict=True)
    cases = [Case(window, each.events, task.schema.multi_type) for window, each in summaries]
    return Tuner(cases, questionnaire.oracle)


class AskerLearner(Learner):
    """Fits the rule in one go, so its run has one checkpoint."""

    total = 1

    def __init__(self, extractor: CachedExtractor, config: TrainingConfig, envs: VectorEnv) -> None:
        self._config = config
        self._questionnaire = questionnaires_of(envs, extractor)[0]
        self._tuner = dev_tuner(extractor, self._questionnaire)
        self.policy = Asker(extractor, FixedRule())

    def train_to_checkpoint(self, seed: int, tick: Callable[[], None]) -> None:
        settings = self._config.settings
        if settings.budget is None:
            rule = self._tuner.for_price(settings.rule, self._questionnaire.price, seed)
        else:
            rule = self._tuner.for_budget(settings.rule, settings.budget, seed)
        self.policy.rule = rule
        self.steps = self._tuner.questions
        self.done = self.total

    def weights(self) -> Tensors:
        return _as_tensors(self.policy.rule)

    def state(self) -> Tensors:
        return self.weights()

    def restore(self, state: Tensors) -> None:
        self.policy.rule = _as_rule(state)
        self.done = self.total

    def frozen_parts(self) -> FrozenParts:
        return self.policy.extractor.parts()


def _as_tensors(rule: Rule) -> Tensors:
    arrays: dict[str, Any]
    if isinstance(rule, FixedRule):
        arrays = {"fixed_rule": astuple(rule)}
    else:
        arrays = {
            "weights": [model.weights for model in rule.models],
            "reliability": [model.reliability for model in rule.models],
            "threshold": [rule.threshold],
            "price": [] if rule.price is None else [rule.price],
        }
    return {name: torch.from_numpy(np.array(values, float)) for name, values in arrays.items()}


def _as_rule(tensors: Tensors) -> Rule:
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    if "fixed_rule" in arrays:
        floor, ceiling, share, seed = arrays["fixed_rule"].tolist()
        return FixedRule(floor, ceiling, share, int(seed))
    models = list(map(BeliefModel, arrays["weights"], arrays["reliability"]))
    price = arrays["price"].item() if len(arrays["price"]) else None
    return LearnedRule(models, arrays["threshold"].item(), price)


class AskerAgent(Agent):
    """An agent that keeps another run's extractor as it is, and learns what to ask about."""

    settings_class = AskerSettings
    counts_steps = False  # Its steps are the questions that it put to the oracle.
    builds_on = ("transformer", "paper")

    def plan(self, settings: AskerSettings) -> TrainingPlan:
        return TrainingPlan(checkpoints=1)

    def learner(self, config: TrainingConfig, envs: VectorEnv) -> Learner:
        raise LoregymError(
            "the asker needs a trained extractor; name a run of the transformer agent with --from"
        )

    def learner_from(
        self, start: StartingPoint, config: TrainingConfig, envs: VectorEnv
    ) -> Learner:
        if start.config.agent == config.agent:
            return AskerLearner(CachedExtractor.within(start.stored), config, envs)
        return AskerLearner(CachedExtractor(start.config, start.stored), config, envs)

    def load(
        self,
        config: TrainingConfig,
        stored: StoredWeights,
        observation_space: gym.Space,
        action_space: gym.Space,
    ) -> Asker:
        try:
            rule = _as_rule(stored.weights)
        except (KeyError, ValueError) as error:
            raise LoregymError(f"{stored.folder} holds no asker's weights: {error}") from error
        return Asker(CachedExtractor.within(stored), rule)


ASKER = AskerAgent()

"""The agents `transformer` and `paper`, as the table of agents knows them."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import gymnasium as gym
import torch
from gymnasium.vector import VectorEnv

from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.network import Network, NetworkSpec, texts_of
from loregym.agents.extractors.paper import PaperNetwork
from loregym.agents.extractors.settings import ExtractorSettings, PaperSettings, TransformerSettings
from loregym.agents.extractors.trainer import Trainer
from loregym.agents.extractors.transformer import TransformerNetwork
from loregym.agents.interfaces import Agent, StoredWeights, TrainingConfig, TrainingPlan
from loregym.agents.weights import load_state
from loregym.envs.events.task import tasks_of
from loregym.errors import LoregymError

_REWARD_SETTINGS = ("tag_rule", "choice_rule", "epsilon", "gamma")


@dataclass(frozen=True)
class ExtractorAgent(Agent):
    """An agent whose network encodes a whole window once and then makes all of its decisions."""

    network_class: type[Network]
    settings_class: type[ExtractorSettings]

    counts_steps = False  # It counts windows, whose steps depend on what it finds.
    steps_env = False  # It works out the built-in reward itself, a pass at a time.

    def check(self, config: TrainingConfig, overrides: Mapping[str, Any]) -> None:
        """Refuse a sparse reward, and any override that this run would ignore."""
        if config.env_arguments.get("reward") == "sparse":
            raise LoregymError(
                f"the {config.agent} agent needs a reward for each decision; add --agent ppo or dqn"
            )
        settings = config.settings
        if overrides.get("answers") and "q" in (settings.tag_rule, settings.choice_rule):
            raise LoregymError(
                "answers are learned through a policy's probabilities, and the rule q gives none; "
                "choose another tag_rule and choice_rule"
            )
        for name in overrides:
            if name in _REWARD_SETTINGS and config.reward == "supervised":
                raise LoregymError(f"the setting {name} applies only to learning from a reward")
            if name.partition(".")[0] == "gail" and config.reward != "gail":
                raise LoregymError(
                    f"the setting {name} applies only to gail, not to {config.agent} with the "
                    f"{config.reward} reward"
                )
            if name in settings.unused():
                raise LoregymError(
                    f"the setting {name} does nothing with encoder={settings.encoder} and "
                    f"tuned_layers={settings.tuned_layers}"
                )

    def plan(self, settings: ExtractorSettings) -> TrainingPlan:
        """Score on dev after each epoch."""
        return TrainingPlan(checkpoints=settings.epochs)

    def learner(self, config: TrainingConfig, envs: VectorEnv) -> Trainer:
        """Build an untrained extractor and its trainer. The env only supplies the windows."""
        (task,) = tasks_of(envs)
        process = task.batch.process
        torch.manual_seed(config.seed)
        extractor = Extractor.untrained(self.network_class, process, config.settings, task.windows)
        read_often = dict.fromkeys((*task.windows, *task.corpus.splits.get("dev", ())))
        extractor.network.precompute(texts_of(process, list(read_often)))
        return Trainer(extractor, config.settings, task.windows, config.reward)

    def load(
        self,
        config: TrainingConfig,
        stored: StoredWeights,
        observation_space: gym.Space,
        action_space: gym.Space,
    ) -> Extractor:
        """Load a run's extractor, which has no use for the env's spaces."""
        return self.text_player(config, stored)

    def text_player(self, config: TrainingConfig, stored: StoredWeights) -> Extractor:
        """Load a run's extractor from the run's own files, with no Hugging Face model."""
        description, frozen = stored.frozen()
        process = config.process()
        # The device of training says nothing about this machine.
        settings = config.settings.model_copy(update={"device": "auto"})
        try:
            spec = NetworkSpec.model_validate(description)
            extractor = Extractor(self.network_class, process, settings, spec)
            load_state(extractor.network, None, {**frozen, **stored.weights})
        except Exception as error:  # The errors of transformers and tokenizers share no base class.
            cause = shorten(str(error.__cause__ or error), 200)
            raise LoregymError(
                f"{stored.folder / 'network.json'} is damaged, does not fit the run's weights, or "
                f"needs a newer transformers: {cause}"
            ) from error
        return extractor


TRANSFORMER = ExtractorAgent(TransformerNetwork, TransformerSettings)
PAPER = ExtractorAgent(PaperNetwork, PaperSettings)

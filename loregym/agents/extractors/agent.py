"""The agents `transformer` and `paper`, as the table of agents knows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from types import MappingProxyType
from typing import Any

import gymnasium as gym
import torch
from gymnasium.vector import VectorEnv

from loregym.agents.extractors.adapters import merge_adapters
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.network import Network, NetworkSpec, texts_of
from loregym.agents.extractors.paper import PaperNetwork
from loregym.agents.extractors.settings import ExtractorSettings, PaperSettings, TransformerSettings
from loregym.agents.extractors.trainer import Trainer
from loregym.agents.extractors.transfer import row_names, transfer, with_rehearsal
from loregym.agents.extractors.transformer import TransformerNetwork
from loregym.agents.interfaces import (
    Agent,
    StartingPoint,
    StoredWeights,
    TrainingConfig,
    TrainingPlan,
)
from loregym.agents.weights import load_state, unprefixed
from loregym.corpora.annotations import Window
from loregym.envs.events.task import ExtractionTask, tasks_of
from loregym.errors import LoregymError

_REWARD_SETTINGS = ("tag_rule", "choice_rule", "epsilon", "gamma")


@dataclass(frozen=True)
class ExtractorAgent(Agent):
    """An agent whose network encodes a whole window once and then makes all of its decisions."""

    network_class: type[Network]
    settings_class: type[ExtractorSettings]
    default_reward: str

    counts_steps = False  # It counts windows, whose steps depend on what it finds.
    steps_env = False  # It works out the built-in reward itself, a pass at a time.
    network_settings = frozenset(
        ("size", "encoder", "encoder_layers", "tuned_layers", "adapter_rank", "hidden")
    )
    continuing_settings = MappingProxyType({"epochs": 2})

    def preferred_reward(self, overrides: Mapping[str, Any]) -> str:
        """A setting that only GAIL or another reward would read asks for GAIL."""
        names = {name.partition(".")[0] for name in overrides}
        return "gail" if names & {"gail", *_REWARD_SETTINGS} else self.default_reward

    def check(self, config: TrainingConfig, overrides: Mapping[str, Any]) -> None:
        """Refuse a sparse reward, and any override that this run would ignore."""
        if config.env_arguments.get("reward") == "sparse":
            raise LoregymError(
                f"the {config.agent} agent needs a reward for each decision; add --agent ppo or dqn"
            )
        settings = config.settings
        if getattr(settings, "answers", None) and settings.learns_values:
            raise LoregymError(
                "answers are learned through a policy's probabilities, and the rule q gives none; "
                "choose another tag_rule and choice_rule"
            )
        for name in overrides:
            if name in _REWARD_SETTINGS and config.reward == "supervised":
                raise LoregymError(f"the setting {name} applies only to learning from a reward")
            if name == "rare_examples" and overrides[name] and config.reward != "supervised":
                raise LoregymError(f"the setting {name} applies only to supervised training")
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
        return _trainer(self._untrained(config, task), config, task, task.windows)

    def learner_from(
        self, start: StartingPoint, config: TrainingConfig, envs: VectorEnv
    ) -> Trainer:
        """Build a trainer that reads the new windows and rehearses some of the others."""
        (task,) = tasks_of(envs)
        extractor = self._untrained(config, task)
        earlier_spec = NetworkSpec.model_validate(start.stored.frozen().description)
        transfer(
            unprefixed("network", start.stored.weights),
            extractor.network,
            self.network_class.TABLES,
            old_rows=row_names(start.config.process(), earlier_spec),
            new_rows=row_names(extractor.process, extractor.spec),
        )
        min_tokens = config.settings.epoch_tokens
        windows = with_rehearsal(task.windows, start.is_new, min_tokens, config.seed)
        return _trainer(extractor, config, task, windows)

    def _untrained(self, config: TrainingConfig, task: ExtractionTask) -> Extractor:
        torch.manual_seed(config.seed)
        process = task.batch.process
        return Extractor.untrained(self.network_class, process, config.settings, task.windows)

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
            extractor = Extractor.blank(self.network_class, process, settings, spec)
            load_state(extractor.network, None, {**frozen, **stored.weights})
        except Exception as error:  # The errors of transformers and tokenizers share no base class.
            cause = shorten(str(error.__cause__ or error), 200)
            raise LoregymError(
                f"{stored.folder / 'network.json'} is damaged, does not fit the run's weights, or "
                f"needs a newer transformers: {cause}"
            ) from error
        merge_adapters(extractor.network)
        return extractor


def _trainer(
    extractor: Extractor, config: TrainingConfig, task: ExtractionTask, windows: Sequence[Window]
) -> Trainer:
    dev = task.corpus.splits.get("dev", ())
    extractor.network.precompute(texts_of(extractor.process, windows), to_train_on=True)
    extractor.network.precompute(texts_of(extractor.process, dev), to_train_on=False)
    return Trainer(extractor, config.settings, windows, config.reward)


TRANSFORMER = ExtractorAgent(TransformerNetwork, TransformerSettings, default_reward="supervised")
PAPER = ExtractorAgent(PaperNetwork, PaperSettings, default_reward="gail")

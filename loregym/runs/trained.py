"""The best policy of a stored run, and the data that it may be scored on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

import gymnasium as gym
import numpy as np

from loregym.agents.extractors.extractor import Extractor
from loregym.agents.learner import restore_policy
from loregym.agents.scripted import SCRIPTED
from loregym.agents.settings import SB3_AGENTS
from loregym.agents.weights import load_state
from loregym.corpora.annotations import Window
from loregym.corpora.loading import is_named, lasting_name, load_corpus
from loregym.envs.events.process import Process
from loregym.envs.making import env_spec, tasks_of
from loregym.errors import LoregymError
from loregym.runs.folder import Run, window_hash
from loregym.storage import FilePath

_log = logging.getLogger("loregym")


class StoredAgent:
    def __init__(self, folder: Path) -> None:
        if not folder.exists():
            names = ", ".join(("random", "expert", *SCRIPTED))
            raise LoregymError(
                f"{str(folder)!r} is neither a run's folder nor an agent ({names}, module:factory)"
            )
        self._run = run = Run(folder)
        self.config, self._weights = run.config(), run.best()

    def env_arguments(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The run's own arguments, under the caller's. How one corpus was read does not pass to another."""
        own = dict(self.config.env_arguments)
        if "corpus" in changes and lasting_name(str(changes["corpus"])) != own.get("corpus"):
            own.pop("format", None)
            own.pop("corpus_options", None)
        arguments = own | changes
        if self.config.agent in SB3_AGENTS:
            self.config.check_encoder(arguments.get("encoder"))
        return arguments

    def held_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """An extraction env's arguments, with the run's schema and with no training window in dev or test."""
        schema, split, trained = (
            self.config.training_schema,
            arguments["split"],
            set(self.config.trained_windows),
        )
        if schema is None:
            raise LoregymError(
                f"this run was trained on {self.config.env}, which is no extraction task"
            )
        own = self.config.env_arguments["corpus"]
        if arguments["corpus"] == own and not is_named(own) and not Path(own).exists():
            raise LoregymError(
                f"this run's corpus {own} is gone; say where it is now with --corpus"
            )
        corpus = load_corpus(
            arguments["corpus"], arguments.get("format"), arguments.get("corpus_options")
        )
        if corpus.unsplit and trained.isdisjoint(_hashes(*corpus.windows("all"))):
            _log.warning(
                "%s has no split and is new to this run, so all of it is scored.", corpus.name
            )
            corpus, split = replace(corpus, notes=()), "all"
        windows = corpus.windows(split)
        if split in ("dev", "test"):
            # Windows that the corpus itself puts in train too are its own affair.
            leaked = trained - _hashes(*corpus.splits.get("train", ()))
            if count := sum(not leaked.isdisjoint(_hashes(window)) for window in windows):
                advice = "the split `all` scores regardless"
                if corpus.unsplit:
                    advice = "a made split moves as a corpus grows, so fix it with folders named dev and test"
                raise LoregymError(
                    f"this run was trained on {count:,} of the {len(windows):,} windows in the {split} split "
                    f"of {corpus.name}, so the score would not be held out; {advice}"
                )
        if unknown := sum(
            event.type not in schema.roles for window in windows for event in window.events
        ):
            _log.warning(
                "%s gold events have types that this run was not trained on.", f"{unknown:,}"
            )
        return arguments | {
            "corpus": corpus,
            "format": None,
            "corpus_options": None,
            "split": split,
            "schema": schema,
        }

    def extractor(self) -> Extractor | None:
        """The run's agent, if it is one that plays whole windows."""
        config = self.config
        if config.agent in SB3_AGENTS or config.training_schema is None:
            return None
        given = config.env_arguments.get("gold_entities", False)
        process = Process(config.training_schema, env_spec(config.env).kwargs["goal"], given)
        blueprint, frozen = self._run.blueprint()
        # The device of training says nothing about this machine.
        settings = config.settings.model_copy(update={"device": "auto"})
        try:
            extractor = Extractor(config.agent, process, settings, blueprint)
            load_state(extractor.network, None, frozen | self._weights)
        except (
            Exception
        ) as error:  # transformers and tokenizers share no base class for their errors.
            cause = shorten(str(error.__cause__ or error), 200)
            raise LoregymError(
                f"{self._run.folder / 'network.json'} is damaged, does not fit the run's weights, or needs a "
                f"newer transformers: {cause}"
            ) from error
        return extractor

    def policy(self, envs: Any) -> Any:
        """The SB3 policy of a ppo or dqn run, for a single or a vector env."""
        prefix = "single_" if hasattr(envs, "single_action_space") else ""
        observations, actions = (
            getattr(envs, f"{prefix}{name}_space") for name in ("observation", "action")
        )
        return restore_policy(
            self.config.agent, self.config.settings, observations, actions, self._weights
        )


def _hashes(*windows: Window) -> set[str]:
    return {window_hash(window, folders) for window in windows for folders in (False, True)}


def load_policy(run: FilePath, env: Any) -> Callable[[Any], Any]:
    """A run's best agent as a function from an observation of `env` to its legal action.

    `env` comes from `gym.make` or `gym.make_vec`, with the env arguments that the run was trained with.
    """
    if not isinstance(env, gym.Env | gym.vector.VectorEnv):
        raise LoregymError(
            f"expected an env from gym.make or gym.make_vec, not a {type(env).__name__}"
        )
    stored = StoredAgent(Path(run))
    if extractor := stored.extractor():
        return extractor.policy(env)
    for task in tasks_of(env)[:1]:
        stored.config.check_encoder(task.arguments.encoder)
    policy, batched = stored.policy(env), hasattr(env, "num_envs")
    given: Any = env

    def act(observation: Any) -> Any:
        masks = (
            given.unwrapped.call("action_masks")
            if batched
            else given.get_wrapper_attr("action_masks")()
        )
        actions = policy.predict(observation, deterministic=True, action_masks=np.asarray(masks))[0]
        return actions if batched else actions.item()

    return act

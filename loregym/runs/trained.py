"""The best agent of a stored run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from loregym.agents.interfaces import EnvPolicy, EpisodePolicy, load_agent
from loregym.corpora.annotations import Corpus
from loregym.corpora.loading import lasting_name
from loregym.envs.events.task import tasks_of
from loregym.envs.registry import member_envs
from loregym.errors import LoregymError, printable
from loregym.runs.folder import RunFolder
from loregym.storage import FilePath


class TrainedAgent:
    """The checkpoint of a run that scored best on dev, with the run's config."""

    def __init__(self, path: FilePath) -> None:
        self.folder = RunFolder(Path(path))
        self.config = self.folder.config()
        self._agent = load_agent(self.config.agent)
        self._weights = self.folder.best()

    def env_arguments(self, spec: EnvSpec, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The run's env arguments with the caller's changes, if the agent can be scored so."""
        stored = dict(self.config.env_arguments)
        if spec.id != self.config.env:
            changes = spec.kwargs | dict(changes)  # To name another id is to ask for its arguments.
        if "corpus" in changes and lasting_name(str(changes["corpus"])) != stored.get("corpus"):
            # How one corpus was read does not pass to another.
            stored.pop("format", None)
            stored.pop("corpus_options", None)
            schema = self.config.training_schema
            if schema and schema.nesting and not isinstance(changes["corpus"], Corpus):
                stored["corpus_options"] = {"nested": True}  # It is part of the task.
        arguments = stored | dict(changes)
        self.check_features(arguments.get("encoder"))
        return arguments

    def check_features(self, encoder: Any) -> None:
        """Refuse an env whose features come from another encoder than the agent learned from."""
        if not self.config.has_own_encoder:
            self.config.check_encoder(encoder)

    def policy(self, env: gym.Env | gym.vector.VectorEnv) -> Any:
        """The agent as `Agent.load` gives it, for a single or a vector env."""
        if isinstance(env, gym.vector.VectorEnv):
            spaces = (env.single_observation_space, env.single_action_space)
        else:
            spaces = (env.observation_space, env.action_space)
        return self._agent.load(self.config, self._weights, *spaces)

    def text_player(self) -> Any:
        """The agent as a player of any windows of text."""
        if self.config.changed_spaces and self.config.oracle:
            raise LoregymError(
                f"{self.folder.path} learned to ask an oracle, and plain text has none; name a run "
                "that was trained on EventExtraction-v0, such as an asker's extractor"
            )
        if self.config.changed_spaces:
            env_id = printable(self.config.full_env_id)
            raise LoregymError(
                f"{self.folder.path} learned from the observations or actions of {env_id}, and "
                "plain text is read with the built-in ones; to play it on a corpus, run "
                f"evaluate with --env {env_id} --predictions FILE"
            )
        self.check_features(self.config.encoder)
        return self._agent.text_player(self.config, self._weights)


def load_policy(run: FilePath, env: Any) -> Callable[[Any], Any]:
    """Load a run's best agent, as a function from an observation of `env` to a legal action.

    `env` comes from `gym.make` or `gym.make_vec`, with the env arguments of the run's training.
    """
    if not isinstance(env, gym.Env | gym.vector.VectorEnv):
        raise LoregymError(
            f"expected an env from gym.make or gym.make_vec, not a {type(env).__name__}"
        )
    trained = TrainedAgent(run)
    for task in tasks_of(env)[:1]:
        trained.check_features(task.arguments.encoder)
    policy = trained.policy(env)
    if isinstance(policy, EpisodePolicy | EnvPolicy):
        return policy.policy(env)

    def act(observation: Any) -> Any:
        actions, _ = policy.predict(observation, deterministic=True, action_masks=_masks(env))
        return actions if isinstance(env, gym.vector.VectorEnv) else actions.item()

    return act


def _masks(env: Any) -> np.ndarray | None:
    """The legal actions, or None for an env that has no masks."""
    first = member_envs(env)[0]
    if isinstance(first, gym.Env) and not first.has_wrapper_attr("action_masks"):
        return None
    if isinstance(env, gym.vector.VectorEnv):
        return np.asarray(env.unwrapped.call("action_masks"))
    return env.get_wrapper_attr("action_masks")()

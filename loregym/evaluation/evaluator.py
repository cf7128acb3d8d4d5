"""A policy on one split of an env. Every score starts from here."""

import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode, VectorEnv

from loregym.agents.interfaces import EpisodePolicy
from loregym.envs.events.user_reward import is_user_reward
from loregym.envs.family import Annotations, EpisodeResult, Family
from loregym.envs.registry import (
    env_attribute,
    env_spec,
    family_of,
    import_env_module,
    is_batched,
    make_envs,
    member_envs,
)
from loregym.errors import LoregymError
from loregym.evaluation import policies
from loregym.evaluation.episodes import film, play
from loregym.evaluation.text_play import TextPlay

if TYPE_CHECKING:
    from loregym.runs.held_out import CheckedSplit
    from loregym.runs.trained import TrainedAgent

DEFAULT_ENV = "EventExtraction-v0"
BATCH_ENVS = 64
READS_GOLD_REWARDS = "the policy read each step's reward, which comes from the gold labels"
_FACTS = {"oracle": "oracle_provenance", "reveals": "reveals"}  # keys of a score: env attributes


class Evaluator:
    """Plays a policy on one split, and scores its episodes as the env's family says.

    `policy` is anything that `evaluate` takes. `seed` picks the episodes, and `policy_seed` the
    actions of an agent that acts at random. With `scores_only`, a user's reward function is not
    called where the scores do not depend on it.
    """

    env: Any  # the env that was played last

    def __init__(
        self,
        policy: Any,
        env_id: str | None,
        split: str,
        env_arguments: Mapping[str, Any],
        *,
        episodes: int | None = None,
        seed: int = 0,
        policy_seed: int = 0,
        scores_only: bool = False,
    ) -> None:
        self._policy = policy
        self._text_play: TextPlay | None = None
        self._episodes = episodes
        self._policy_seed = policy_seed
        if env_id is not None:
            import_env_module(env_id)
        self.trained = trained = trained_agent(policy)
        if env_id is None and trained:
            trained.config.check_env_registered("--env {0}, or in Python evaluate(run, {0!r})")
        if env_id is None:
            env_id = trained.config.env if trained else DEFAULT_ENV
        self.env_id = env_spec(env_id).id
        self.family = family_of(self.env_id, **env_arguments)
        self.first_seed = self.family.first_seed(split, seed)
        self.facts: dict[str, Any] = {}  # what a reader must know beside the scores

        if trained:
            env_arguments = trained.env_arguments(env_spec(env_id), env_arguments)
        self._models_split = _split_of_model(policy, self.family)
        env_arguments = self._with_reward(self._inherited() | dict(env_arguments), scores_only)
        self.corpus = env_arguments.get("corpus", env_spec(env_id).kwargs.get("corpus"))
        self._arguments = self.family.split_arguments(split, env_arguments)
        self._checked: CheckedSplit | None = None
        if trained and trained.config.training_schema and "split" in self._arguments:
            from loregym.runs.held_out import checked_split

            self._checked = checked_split(trained.folder, trained.config, self._arguments)
            self._arguments = self._checked.arguments
            if self._checked.caveat:
                self.facts["unverified"] = self._checked.caveat

    def _inherited(self) -> dict[str, Any]:
        """Return those of a model's split settings that the id does not have already."""
        usual = {**self.family.split_by, **env_spec(self.env_id).kwargs}
        return {name: value for name, value in self._models_split.items() if value != usual[name]}

    def _with_reward(self, arguments: dict[str, Any], scores_only: bool) -> dict[str, Any]:
        """A user's reward function matters only where the score is the return."""
        reward = (env_spec(self.env_id).kwargs | arguments).get("reward")
        if self.family.evidence == "predictions":
            is_unneeded = scores_only and is_user_reward(reward)
            return arguments | {"reward": "decision"} if is_unneeded else arguments
        if self.trained and self.trained.config.user_reward and reward is None:
            raise LoregymError(self.trained.config.ask_for_reward())
        return arguments

    def play(self) -> Generator[EpisodeResult, None, None]:
        """The episodes, as they end."""
        count = 1
        if is_batched(self.env_id) and (self.trained or policies.takes_batches(self._policy)):
            count = min(self._episodes or BATCH_ENVS, BATCH_ENVS)
        with closing(self._make_envs(count, AutoresetMode.SAME_STEP)) as envs:
            policy = policies.instantiate(self._policy_for(envs), envs, self._policy_seed)
            if self.family.gold_rewards and policies.reads_rewards(policy):
                self.facts["unverified"] = READS_GOLD_REWARDS
            episodes = self.family.episode_count(self.env, self._episodes)
            if isinstance(policy, EpisodePolicy):
                yield from policy.play_episodes(self.env, episodes)
            elif policies.plays_text(policy):
                self._text_play = TextPlay(policy, self.env_id, self._arguments, self._policy_seed)
                yield from self._text_play.episodes(self.env, episodes, self.first_seed)
                self.facts["text_play"] = self._text_play.report()
            else:
                act = policies.bind(policy, envs, self._policy_seed)
                yield from play(envs, act, episodes, self.first_seed)

    def score(self, episodes: Sequence[EpisodeResult]) -> dict[str, Any]:
        return self.family.score(self.env, episodes)

    def annotations(self, episodes: Sequence[EpisodeResult]) -> Annotations:
        return self.family.annotations(self.env, episodes)

    def film(self, path: Path) -> None:
        """Save the first episode as a GIF."""
        with closing(self._make_envs(1, AutoresetMode.NEXT_STEP, render_mode="rgb_array")) as envs:
            policy = self._text_play.replay() if self._text_play else self._policy_for(envs)
            act = policies.bind(policy, envs, self._policy_seed)
            film(envs, act, self.first_seed, path)

    def _policy_for(self, envs: VectorEnv) -> Any:
        return self.trained.policy(envs) if self.trained else self._policy

    def _make_envs(self, count: int, mode: AutoresetMode, **changes: Any) -> VectorEnv:
        envs = make_envs(self.env_id, count, mode, **(self._arguments | changes))
        self.env = member_envs(envs)[0]
        try:
            self._check_held_out()
        except LoregymError:
            envs.close()
            raise
        for key, attribute in _FACTS.items():
            value = env_attribute(self.env, attribute)
            if value:
                self.facts[key] = value
        return envs

    def _check_held_out(self) -> None:
        """A subclass need not heed its arguments, so the env is asked what it really plays."""
        split = self.family.split_of(self.env)
        if split is not None and split != self._arguments["split"]:
            raise LoregymError(
                f"{self.env_id} was given split={self._arguments['split']!r} but plays its {split} "
                "split, so it cannot be scored; it must pass its keyword arguments on"
            )
        if self.trained:
            is_other_id = self.env_id != self.trained.config.env
            if is_other_id or self.family.split_by.keys() & self._arguments:
                self.family.check_same_split(self.env, self.trained.config.env_arguments)
        if self._models_split:
            self.family.check_same_split(self.env, self._models_split)
        if self._checked:
            self._checked.check_env(self.env)


def _split_of_model(policy: Any, family: Family) -> dict[str, Any]:
    """Return the split settings of the env that an SB3 model holds, if it is of this family."""
    venv = policy.get_env() if family.split_by and hasattr(policy, "get_env") else None
    if venv is None or not venv.has_attr("family") or venv.get_attr("family", 0)[0] != family:
        return {}
    return {name: venv.get_attr(name, 0)[0] for name in family.split_by}


def trained_agent(policy: Any) -> "TrainedAgent | None":
    """The run that `policy` names, if it names one."""
    if not isinstance(policy, str | os.PathLike) or policies.is_named(policy):
        return None
    if not Path(policy).exists():
        raise LoregymError(
            f"{os.fspath(policy)!r} is neither a run's folder nor an agent "
            f"({', '.join(policies.baselines())}, module:factory)"
        )
    from loregym.runs.trained import TrainedAgent  # It needs torch, which is slow to import.

    return TrainedAgent(policy)

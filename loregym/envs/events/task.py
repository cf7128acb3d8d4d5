"""An extraction env's arguments, and everything that its single and batched forms share."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from pydantic import ConfigDict, SkipValidation
from pydantic.dataclasses import dataclass

from loregym.corpora.annotations import Corpus, Window
from loregym.corpora.loading import EMBEDDED, CorpusSource, load_corpus, unseen_pairs_of
from loregym.corpora.schema import Schema
from loregym.encoders.features import Featurizer
from loregym.envs.checks import ResetNeeded
from loregym.envs.events import feedback
from loregym.envs.events.batch import EpisodeBatch
from loregym.envs.events.observation import Observer
from loregym.envs.events.process import DecisionProcess, Goal
from loregym.envs.events.rendering import EpisodeView
from loregym.envs.events.user_reward import UserReward, is_user_reward
from loregym.envs.registry import member_envs, shared_by_envs
from loregym.errors import LoregymError, validating


@dataclass(frozen=True, config=ConfigDict(extra="forbid", arbitrary_types_allowed=True))
class EnvArguments:
    """The keyword arguments of an extraction env, which `ExtractionEnv` describes."""

    goal: Goal = "events"
    corpus: SkipValidation[CorpusSource] = EMBEDDED
    format: str | None = None
    corpus_options: dict[str, Any] | None = None
    split: str = "train"
    schema: Schema | None = None
    unseen_pairs: bool | None = None
    answer_spans: bool = False
    gold_entities: bool = False
    encoder: SkipValidation[str | Featurizer] = "lexical"
    reward: SkipValidation[str | Callable[..., Any]] = "decision"
    shuffle: bool = True
    text: bool = False
    render_mode: Literal["ansi", "rgb_array"] | None = None


def _corpus(given: EnvArguments) -> Corpus:
    """A user's id with no batched form is made hundreds of times, and reads its corpus once."""
    source = (given.corpus, given.format, given.corpus_options)
    load = partial(load_corpus, *source)
    return load() if isinstance(given.corpus, Corpus) else shared_by_envs(repr(source), load)


@lru_cache(maxsize=2)
def _schema(windows: tuple[Window, ...], answer_spans: bool) -> Schema:
    return Schema.from_windows(windows, answer_spans)


def _with_unseen_pairs(schema: Schema, wanted: bool | None, corpus: Corpus) -> Schema:
    """Apply the argument `unseen_pairs`. A schema that allows them keeps its own limits."""
    if wanted is False:
        return schema.without_unseen_pairs()
    if wanted is None or schema.unseen_pairs:
        return schema
    return replace(schema, unseen_pairs=unseen_pairs_of(corpus))


@cache
def _warn_once(corpus: str, note: str) -> None:
    logging.getLogger("loregym").warning("%s: %s", corpus, note)


def _user_reward(reward: Any) -> UserReward | None:
    if is_user_reward(reward):
        return UserReward(reward)
    if reward not in ("decision", "sparse"):
        raise LoregymError(
            "wrong env argument reward: give 'decision', 'sparse', a function or "
            f"'module:function', not {reward!r}"
        )
    return None


class ExtractionTask:
    """A corpus's split and schema, with `size` episodes played on it side by side.

    An extraction env keeps one in its attribute `task`, and adds only Gymnasium's interface.
    """

    def __init__(self, size: int, **arguments: Any) -> None:
        with validating("wrong env argument"):
            given = EnvArguments(**arguments)
        self.arguments = given
        self.user_reward = _user_reward(given.reward)
        self.corpus = _corpus(given)
        for note in self.corpus.notes:
            _warn_once(self.corpus.name, note)
        self.windows = self.corpus.windows(given.split)
        training_split = "all" if given.split == "all" else "train"
        schema = given.schema or _schema(self.corpus.windows(training_split), given.answer_spans)
        self.schema = _with_unseen_pairs(schema, given.unseen_pairs, self.corpus)

        process = DecisionProcess(self.schema, given.goal, given.gold_entities)
        sparse = given.reward == "sparse"
        self.batch = EpisodeBatch(process, self.windows, size, sparse)
        self.observer = Observer(process, self.windows, given.encoder, size)
        self.action_names = tuple(process.actions.names)
        self.action_space = Discrete(len(self.action_names))
        self.head_actions = feedback.head_actions(process)
        self._next_windows = list(range(size))  # for each env, without shuffling
        self._index_of_id = {window.id: i for i, window in enumerate(self.windows)}

    def started(self) -> EpisodeBatch:
        """Return the batch, or raise `ResetNeeded` if no episode has begun."""
        if not self.batch.episodes:
            raise ResetNeeded
        return self.batch

    def step(
        self, actions: NDArray[np.int64], held: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.float64], list[int]]:
        """Step the envs as `EpisodeBatch.step` does, with the task's reward."""
        if self.user_reward:
            return self.user_reward.step(self.started(), actions, held)
        return self.started().step(actions, held)

    def rewind(self, env: int) -> None:
        """Without shuffling, make this env go through its windows from the first."""
        self._next_windows[env] = env

    def begin(
        self, env: int, rng: np.random.Generator, options: dict[str, Any] | None = None
    ) -> None:
        """Start an episode on the window that `options` names, or else on the env's next."""
        if options:
            window = self._named_window(options)
        elif self.arguments.shuffle:
            window = int(rng.random() * len(self.windows))
        else:
            window = self._next_windows[env] % len(self.windows)
            self._next_windows[env] += len(self._next_windows)
        self.batch.begin(env, window)

    def _named_window(self, options: dict[str, Any]) -> int:
        unknown = options.keys() - {"window"}
        if unknown:
            raise LoregymError(f"the one reset option is 'window', not {min(unknown)!r}")
        wanted = options["window"]
        window = self._index_of_id.get(wanted, -1) if isinstance(wanted, str) else wanted
        if window not in range(len(self.windows)):
            raise LoregymError(
                f"the {self.arguments.split} split of {self.corpus.name} has no window {wanted!r}"
            )
        return int(window)

    def outcome(self, env: int) -> dict[str, Any]:
        """Return what `info` gains at an episode's end."""
        episode = self.batch.episodes[env]
        return episode.outcome() | feedback.success_info(episode)

    def text_info(self, env: int) -> dict[str, Any]:
        """Return what `info` gains with `text=True`."""
        return {"text": self._view(env).text(), "action_names": self.action_names}

    def render(self, env: int, answers: Sequence[str] = ()) -> Any:
        """Show an env's episode as text or as a picture, as `render_mode` says."""
        if self.arguments.render_mode is None:
            return None
        view = self._view(env, answers)
        return view.text() if self.arguments.render_mode == "ansi" else view.picture()

    def _view(self, env: int, answers: Sequence[str] = ()) -> EpisodeView:
        batch = self.started()
        return EpisodeView(batch.episodes[env], batch.taken(env), answers)


def tasks_of(env: Any) -> list[ExtractionTask]:
    """Return the task of each extraction env in a single or vector env."""
    tasks = [getattr(member.unwrapped, "task", None) for member in member_envs(env)]
    return [task for task in tasks if isinstance(task, ExtractionTask)]

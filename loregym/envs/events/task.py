"""An extraction env's arguments, and everything that its single and batched forms share."""

import logging
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Discrete
from pydantic import ConfigDict, SkipValidation
from pydantic.dataclasses import dataclass

from loregym.corpora.annotations import Window
from loregym.corpora.loading import EMBEDDED, CorpusSource, load_corpus
from loregym.corpora.schema import Schema
from loregym.encoders.features import Featurizer
from loregym.envs.checks import ResetNeeded
from loregym.envs.events import feedback, rendering
from loregym.envs.events.batch import EpisodeBatch
from loregym.envs.events.observation import Observer
from loregym.envs.events.process import Goal, Process
from loregym.errors import LoregymError, validating

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}


@dataclass(frozen=True, config=ConfigDict(extra="forbid", arbitrary_types_allowed=True))
class EnvArguments:
    """See `ExtractionEnv`."""

    goal: Goal = "events"
    corpus: SkipValidation[CorpusSource] = EMBEDDED
    format: str | None = None
    corpus_options: dict[str, Any] | None = None
    split: str = "train"
    schema: Schema | None = None
    gold_entities: bool = False
    encoder: SkipValidation[str | Featurizer] = "lexical"
    reward: Literal["decision", "sparse"] = "decision"
    shuffle: bool = True
    text: bool = False
    render_mode: Literal["ansi", "rgb_array"] | None = None


@lru_cache(maxsize=2)
def _schema(windows: tuple[Window, ...]) -> Schema:
    return Schema.from_windows(windows)


@cache
def _tell_once(corpus: str, note: str) -> None:
    logging.getLogger("loregym").warning("%s: %s", corpus, note)


class ExtractionTask:
    """`size` episodes side by side on one split of a corpus."""

    def __init__(self, size: int, **arguments: Any) -> None:
        with validating("wrong env argument"):
            self.arguments = given = EnvArguments(**arguments)
        self.corpus = load_corpus(given.corpus, given.format, given.corpus_options)
        for note in self.corpus.notes:
            _tell_once(self.corpus.name, note)
        self.windows = self.corpus.windows(given.split)
        self.schema = given.schema or _schema(
            self.corpus.windows("all" if given.split == "all" else "train")
        )
        process = Process(self.schema, given.goal, given.gold_entities)
        self.batch = EpisodeBatch(process, self.windows, size, sparse=given.reward == "sparse")
        self.observer = Observer(process, self.windows, given.encoder, size)
        self.action_names = tuple(process.actions.names)
        self.action_space = Discrete(len(self.action_names))
        self.head_actions = feedback.head_actions(process)
        self._next = list(range(size))  # each env's next window, without shuffling
        self._numbers = {window.id: i for i, window in enumerate(self.windows)}

    def started(self) -> EpisodeBatch:
        """The batch, for a question about the current decisions."""
        if not self.batch.episodes:
            raise ResetNeeded
        return self.batch

    def rewind(self, env: int) -> None:
        """Without shuffling, make this env go through its windows from the first."""
        self._next[env] = env

    def begin(
        self, env: int, rng: np.random.Generator, options: dict[str, Any] | None = None
    ) -> None:
        """Start an episode on the window that `options` names, or else on the env's next."""
        if options:
            window = self._named_window(options)
        elif self.arguments.shuffle:
            window = int(rng.random() * len(self.windows))
        else:
            window = self._next[env] % len(self.windows)
            self._next[env] += len(self._next)
        self.batch.begin(env, window)

    def _named_window(self, options: dict[str, Any]) -> int:
        unknown = options.keys() - {"window"}
        if unknown:
            raise LoregymError(f"the one reset option is 'window', not {min(unknown)!r}")
        wanted = options["window"]
        window = self._numbers.get(wanted, -1) if isinstance(wanted, str) else wanted
        if window not in range(len(self.windows)):
            raise LoregymError(
                f"the {self.arguments.split} split of {self.corpus.name} has no window {wanted!r}"
            )
        return int(window)

    def outcome(self, env: int) -> dict[str, Any]:
        """What `info` gains at an episode's end."""
        return self.batch.episodes[env].outcome()

    def text_info(self, env: int) -> dict[str, Any]:
        """What `info` gains with `text=True`."""
        return {"text": self._view(env).text(), "action_names": self.action_names}

    def render(self, env: int) -> Any:
        if self.arguments.render_mode is None:
            return None
        view = self._view(env)
        return view.text() if self.arguments.render_mode == "ansi" else view.picture()

    def _view(self, env: int) -> rendering.View:
        batch = self.started()
        return rendering.View(batch.episodes[env], batch.taken(env))

"""A trained network as an agent: on many windows at once, or a step at a time in an env."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from loregym.agents.extractors.decisions import Decisions
from loregym.agents.extractors.network import Network, texts_of
from loregym.agents.extractors.rollouts import Answers, Rollout, advance, begin
from loregym.agents.extractors.settings import ExtractorSettings
from loregym.agents.extractors.spec import NetworkSpec
from loregym.corpora.annotations import Window
from loregym.devices import choose_device
from loregym.encoders.batching import by_length
from loregym.envs.events.batch import CURSOR
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import Episode, Process
from loregym.envs.family import EpisodeResult
from loregym.envs.registry import tasks_of
from loregym.errors import LoregymError
from loregym.linear import quickened

BATCH_TOKENS = 4096
_PROCESS_FIELDS = ("goal", "gold_entities", "schema")


class Extractor:
    """A network, and the decision process that it plays."""

    def __init__(
        self,
        network_class: Any,
        process: Process,
        settings: ExtractorSettings,
        spec: NetworkSpec,
    ) -> None:
        self.process = process
        self.spec = spec
        device = choose_device(settings.device)
        self.network: Network = quickened(network_class(process, settings, spec)).to(device)

    @classmethod
    def untrained(
        cls,
        network_class: Any,
        process: Process,
        settings: ExtractorSettings,
        windows: Sequence[Window],
    ) -> "Extractor":
        """An extractor with the settings' pretrained weights, and the rest from torch's seed."""
        spec, pretrained = network_class.plan(settings, windows)
        extractor = cls(network_class, process, settings, spec)
        extractor.network.load_state_dict(pretrained, strict=False)
        return extractor

    def play(self, windows: Sequence[Window]) -> list[Rollout]:
        """A finished episode for each window, in their order."""
        rollouts = begin(self.process, windows)
        self.network.eval()
        with torch.no_grad():
            for batch in by_length([len(window.tokens) for window in windows], BATCH_TOKENS):
                self.roll_out([rollouts[i] for i in batch], self.network.answer)
        advance(rollouts, Kind.NOTHING, _nothing)
        return rollouts

    def play_episodes(self, env: Any, count: int) -> list[EpisodeResult]:
        """The env's first `count` windows, with what was found in each but with no return."""
        task = self._tasks_of(env)[0]
        outcomes = [rollout.episode.outcome() for rollout in self.play(task.windows[:count])]
        return [EpisodeResult(actions=[], total=math.nan, info=outcome) for outcome in outcomes]

    def roll_out(
        self, rollouts: Sequence[Rollout], decide: Callable[[Any, Decisions], Answers]
    ) -> Any:
        """Encode the windows once, make all their decisions, and return the reading."""
        episodes = [rollout.episode for rollout in rollouts]
        reading = self.network.read(
            texts_of(self.process, [episode.window for episode in episodes])
        )
        for kind in (Kind.TAG, Kind.TYPE, Kind.ROLE):
            if kind is Kind.ROLE:
                reading = self.network.focus(reading, [episode.found for episode in episodes])
            with torch.no_grad():
                advance(rollouts, kind, partial(decide, reading))
        return reading

    def _tasks_of(self, env: Any) -> list[Any]:
        """The tasks inside an env, which must ask for the decisions that this extractor learned."""
        tasks = tasks_of(env)
        if not tasks:
            raise LoregymError("an extractor acts only in an extraction env, in its own process")
        learned = self.process
        asked = tasks[0].batch.process
        if any(getattr(learned, name) != getattr(asked, name) for name in _PROCESS_FIELDS):
            raise LoregymError(
                f"this extractor was trained for the goal {learned.goal!r} with "
                f"gold_entities={learned.gold_entities}, and acts only in an env with that goal, "
                "that setting and the schema of its training data"
            )
        return tasks

    def policy(self, env: Any) -> Callable[[Any], Any]:
        """A function from observations to actions in this env, single or batched.

        It takes the text and the pending decision from the env, as the flat observation does not
        hold them.
        """
        tasks = self._tasks_of(env)
        places = [(task.batch, i) for task in tasks for i in range(len(task.batch.now))]
        players: list[_Player | None] = [None] * len(places)

        def act(observation: Any) -> Any:
            actions = np.zeros(len(places), np.int64)
            for number, (batch, i) in enumerate(places):
                player = players[number]
                if player is None or player.episode is not batch.episodes[i]:
                    player = players[number] = _Player(self, batch.episodes[i])
                action = player.act(batch.now.item(i, CURSOR))
                # The caller may have left the plan, and made its action illegal.
                actions[number] = action * batch.masks[i, action]
            return actions if np.ndim(observation) == 2 else actions.item()

        return act


class _Player:
    """Plans each pass of one episode when it begins."""

    def __init__(self, extractor: Extractor, episode: Episode) -> None:
        self.network = extractor.network.eval()
        self.process = extractor.process
        self.episode = episode
        self._reading = None
        self._focused = False
        self._planned = -1

    @torch.no_grad()
    def act(self, cursor: int) -> int:
        episode = self.episode
        asked = self.episode.asked
        if asked is None or asked.kind is Kind.NOTHING:
            return 0
        if self._reading is None:
            self._reading = self.network.read(texts_of(self.process, [episode.window]))
        if asked.kind is Kind.ROLE and not self._focused:
            self._reading = self.network.focus(self._reading, [episode.found])
            self._focused = True
        if self._planned != len(episode.answers):
            decisions = Decisions(self.process, [0], [asked])
            self._plan, _ = self.network.answer(self._reading, decisions)
            self._planned = len(episode.answers)
        return self._plan[cursor]


def _nothing(decisions: Decisions) -> Answers:
    return np.zeros(decisions.count, np.int64), np.ones(decisions.count)

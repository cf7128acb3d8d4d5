"""A trained network as an agent: on many windows at once, or a step at a time in an env."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import VectorEnv

from loregym.agents.extractors.batches import KINDS, Answers, Decisions, advance
from loregym.agents.extractors.layers import WithoutRandomWeights
from loregym.agents.extractors.network import Network, NetworkSpec, texts_of
from loregym.agents.extractors.settings import ExtractorSettings
from loregym.agents.rollouts import Rollout, new_rollouts
from loregym.corpora.annotations import Window
from loregym.devices import choose_device
from loregym.encoders.batching import by_length
from loregym.envs.events.batch import CURSOR
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import DecisionProcess, Episode
from loregym.envs.events.task import ExtractionTask, tasks_of
from loregym.envs.family import EpisodeResult
from loregym.errors import LoregymError
from loregym.heap import trim_heap
from loregym.linear import quickened

BATCH_TOKENS = 4096

Decide = Callable[[Any, Decisions], Answers]  # Its first argument is the batch's encoding.
PlayBatch = Callable[[Sequence[int], Sequence[Rollout]], object]  # given the windows' indices too


class Extractor:
    """An extractor is a network together with the decision process that it plays."""

    def __init__(
        self,
        network_class: type[Network],
        process: DecisionProcess,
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
        network_class: type[Network],
        process: DecisionProcess,
        settings: ExtractorSettings,
        windows: Sequence[Window],
    ) -> "Extractor":
        """Build an extractor with the settings' pretrained weights, and others at random."""
        spec, pretrained = network_class.prepare(settings, windows)
        extractor = cls(network_class, process, settings, spec)
        extractor.network.load_state_dict(pretrained, strict=False)
        return extractor

    @classmethod
    def blank(
        cls,
        network_class: type[Network],
        process: DecisionProcess,
        settings: ExtractorSettings,
        spec: NetworkSpec,
    ) -> "Extractor":
        """Build an extractor whose weights are arbitrary until they are loaded."""
        with WithoutRandomWeights():
            return cls(network_class, process, settings, spec)

    def set_int8(self, wanted: bool) -> None:
        """Have the encoder compute in int8 where that is faster, or else in fp32 again."""
        self.network.set_int8(wanted)

    def play(self, windows: Sequence[Window]) -> list[Rollout]:
        """Return a finished rollout for each window, in their order."""
        return self._play(self.process, windows)

    def _play(self, process: DecisionProcess, windows: Sequence[Window]) -> list[Rollout]:
        return self.play_batches(
            process, windows, lambda _, batch: self.roll_out(batch, self.network.decode)
        )

    def play_batches(
        self, process: DecisionProcess, windows: Sequence[Window], play_batch: PlayBatch
    ) -> list[Rollout]:
        """Play the windows in batches of like length. `play_batch` must `roll_out` each."""
        rollouts = new_rollouts(process, windows)
        lengths = [len(window.tokens) for window in windows]
        self.network.eval()
        with torch.no_grad():
            for indices in by_length(lengths, BATCH_TOKENS):
                trim_heap()
                play_batch(indices, [rollouts[i] for i in indices])
        advance(rollouts, Kind.NOTHING, _do_nothing)
        return rollouts

    def play_episodes(self, env: gym.Env | VectorEnv, count: int) -> list[EpisodeResult]:
        """Play the env's first `count` windows. A result has no return."""
        task = self._tasks_of(env)[0]
        rollouts = self._play(task.batch.process, task.windows[:count])
        return [
            EpisodeResult(list(chain(*episode.answers)), total=math.nan, info=episode.outcome())
            for episode, _ in rollouts
        ]

    def roll_out(self, rollouts: Sequence[Rollout], decide: Decide) -> Any:
        """Encode the windows once, make all their decisions, and return the encoding."""
        episodes = [rollout.episode for rollout in rollouts]
        windows = [episode.window for episode in episodes]
        encoding = self.network.encode(texts_of(self.process, windows))
        for kind in KINDS:
            if kind is Kind.ROLE:
                found = [episode.found for episode in episodes]
                encoding = self.network.encode_triggers(encoding, found)
            with torch.no_grad():
                advance(rollouts, kind, partial(decide, encoding))
        return encoding

    def _tasks_of(self, env: gym.Env | VectorEnv) -> list[ExtractionTask]:
        """The tasks inside an env, which must ask for the decisions that this extractor learned."""
        tasks = tasks_of(env)
        if not tasks:
            raise LoregymError("an extractor acts only in an extraction env, in its own process")
        learned = self.process
        if _task_identity(learned) != _task_identity(tasks[0].batch.process):
            raise LoregymError(
                f"this extractor was trained for the goal {learned.goal!r} with "
                f"gold_entities={learned.gold_entities}, and acts only in an env with that goal, "
                "that setting and the schema of its training data"
                + (", which takes answer_spans=True" if learned.schema.answer_types else "")
            )
        return tasks

    def policy(self, env: gym.Env | VectorEnv) -> Callable[[np.ndarray], np.ndarray | int]:
        """Return a function from observations to actions in this env, single or batched.

        It takes the text and the pending decision from the env, as the flat observation does not
        hold them.
        """
        tasks = self._tasks_of(env)
        slots = [(task.batch, i) for task in tasks for i in range(len(task.batch.now))]
        planners: list[_EpisodePlanner | None] = [None] * len(slots)

        def act(observation: np.ndarray) -> np.ndarray | int:
            actions = np.zeros(len(slots), np.int64)
            for number, (batch, i) in enumerate(slots):
                planner = planners[number]
                if planner is None or planner.episode is not batch.episodes[i]:
                    planner = _EpisodePlanner(self, batch.episodes[i])
                    planners[number] = planner
                action = planner.act(batch.now.item(i, CURSOR))
                # The caller may have left the plan, and made its action illegal.
                actions[number] = action if batch.masks[i, action] else 0
            return actions if np.ndim(observation) == 2 else actions.item()

        return act


class _EpisodePlanner:
    """Decodes each pass of one episode when it begins, and hands out its actions one by one."""

    def __init__(self, extractor: Extractor, episode: Episode) -> None:
        self.network = extractor.network.eval()
        self.process = episode.process
        self.episode = episode
        self._encoding = None
        self._triggers_encoded = False
        self._planned_pass = -1

    @torch.no_grad()
    def act(self, cursor: int) -> int:
        """Return the action for the decision at `cursor` in the pending pass."""
        episode = self.episode
        asked = episode.asked
        if asked is None or asked.kind is Kind.NOTHING:
            return 0
        if self._encoding is None:
            self._encoding = self.network.encode(texts_of(self.process, [episode.window]))
        if asked.kind is Kind.ROLE and not self._triggers_encoded:
            self._encoding = self.network.encode_triggers(self._encoding, [episode.found])
            self._triggers_encoded = True
        if self._planned_pass != len(episode.answers):
            decisions = Decisions(self.process, [0], [asked])
            self._plan, _ = self.network.decode(self._encoding, decisions)
            self._planned_pass = len(episode.answers)
        return self._plan[cursor]


def _task_identity(process: DecisionProcess) -> tuple[Any, ...]:
    """Unseen pairs change no action's meaning, so an extractor can play with or without them."""
    return process.goal, process.gold_entities, process.schema.without_unseen_pairs()


def _do_nothing(decisions: Decisions) -> Answers:
    return np.zeros(decisions.count, np.int64), np.ones(decisions.count)

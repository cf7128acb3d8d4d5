"""What a stored extractor makes of windows, worked out once and then read from the cache."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from typing import NamedTuple

import torch
from pydantic import TypeAdapter

from loregym.agents.extractors import candidates
from loregym.agents.extractors.candidates import FLOOR, Candidate
from loregym.agents.extractors.network import texts_of
from loregym.agents.interfaces import FrozenParts, StoredWeights, TrainingConfig, load_agent
from loregym.agents.rollouts import Player, Rollout
from loregym.agents.weights import prefixed, unprefixed
from loregym.corpora.annotations import Proposal, Span, Window
from loregym.corpora.schema import TRIGGER
from loregym.devices import choose_device
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import DecisionProcess
from loregym.errors import validating
from loregym.storage import cache_dir
from loregym.wiki_cache.model import ReplyCache


class Summary(NamedTuple):
    """All that the asker needs of an extractor's episode on one window."""

    events: list[Candidate]
    # The names of its actions on entities and roles, by `decision_key`. The others were "none".
    actions: dict[str, str]


_SUMMARY = TypeAdapter(tuple[list[tuple[Span, str, float, bool]], dict[str, str]])


def decision_key(process: DecisionProcess, asked: Pass, cursor: int) -> str:
    """Name a decision by what it is about, so that it can be found in another episode."""
    is_choice = asked.kind is Kind.ROLE and process.schema.strategy != "tagging"
    mark = asked.marks[cursor] if is_choice else 0  # Two candidates may share a span.
    span = (asked.starts[cursor], asked.ends[cursor])
    return repr((*asked.trigger, asked.event_type, asked.layer, *span, mark))


class CachedExtractor:
    """A run's extractor, whose network is built only for windows that it has not read before."""

    def __init__(self, config: TrainingConfig, stored: StoredWeights) -> None:
        self.config = config
        self.process = config.process()
        frozen = stored.frozen()
        self._stored = stored._replace(frozen=lambda: frozen)
        self._cache = ReplyCache(cache_dir() / "readings")
        self._identity = _digest(self.parts())

    def parts(self) -> FrozenParts:
        """Return the whole extractor, in a form that another run can store."""
        network, frozen = self._stored.frozen()
        fields = set(TrainingConfig.model_fields)
        config = self.config.model_dump(mode="json", include=fields)
        tensors = prefixed("frozen", frozen) | prefixed("trained", self._stored.weights)
        return FrozenParts({"config": config, "network": network}, tensors)

    @classmethod
    def within(cls, stored: StoredWeights) -> "CachedExtractor":
        """Load the extractor whose `parts` a run has stored."""
        description, tensors = stored.frozen()
        with validating(f"{stored.folder / 'network.json'}:"):
            config = TrainingConfig.model_validate_json(json.dumps(description.get("config")))
        frozen = FrozenParts(description.get("network", {}), unprefixed("frozen", tensors))
        trained = unprefixed("trained", tensors)
        return cls(config, StoredWeights(stored.folder, trained, lambda: frozen))

    @cached_property
    def _player(self) -> Player:
        return load_agent(self.config.agent).text_player(self.config, self._stored)

    def read(
        self, windows: Sequence[Window], events: Sequence[Sequence[Proposal]] | None = None
    ) -> list[Summary]:
        """Summarise each window's episode. In each, any `events` are taken as true."""
        confirmed = events or [() for _ in windows]
        keys = [
            [self._identity, repr((text, self.process.given(window), sorted(yeses)))]
            for window, text, yeses in zip(
                windows, texts_of(self.process, windows), confirmed, strict=True
            )
        ]
        texts = [self._cache.get(key) or "" for key in keys]
        unread = [i for i, text in enumerate(texts) if not text]
        if unread:
            answers = [dict.fromkeys(confirmed[i], True) for i in unread]
            readings = candidates.read(self._player, [windows[i] for i in unread], answers)
            for i, reading in zip(unread, readings, strict=True):
                texts[i] = _as_text(reading)
                self._cache.put(keys[i], texts[i])
        return list(map(_from_text, texts))


def _digest(parts: FrozenParts) -> str:
    """Hash all that decides an extractor's readings, beside the text."""
    facts = [version("loregym"), FLOOR, choose_device().type, parts.description]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name, tensor in sorted(parts.tensors.items()):
        digest.update(name.encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _as_text(reading: candidates.Reading) -> str:
    events = [
        (*proposal[:2], probability, found)
        for proposal, probability, found in reading.candidates
        if not proposal.argument
    ]
    return json.dumps([events, _other_actions(reading.rollout)])


def _from_text(text: str) -> Summary:
    events, actions = _SUMMARY.validate_json(text)
    listed = [Candidate(Proposal(span, name), score, found) for span, name, score, found in events]
    return Summary(listed, actions)


def _other_actions(rollout: Rollout) -> dict[str, str]:
    process = rollout.episode.process
    return {
        decision_key(process, asked, cursor): process.actions.names[action]
        for asked, actions, _ in rollout.moves
        for cursor, action in enumerate(actions)
        if action and asked.kind is not Kind.TYPE and process.actions.labels[action] != TRIGGER
    }

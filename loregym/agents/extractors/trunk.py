"""From token features to a vector for each decision.

The transformer agent and its discriminator each have a trunk of their own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch.nn.utils.rnn import pad_sequence

from loregym.agents.extractors.batches import Decisions, Ints
from loregym.agents.extractors.layers import (
    BiLSTM,
    DeviceModule,
    SequenceDropout,
    embedding,
    padded,
    span_states,
    tokens_at,
)
from loregym.agents.extractors.network import NetworkInput, Vocabulary
from loregym.corpora.annotations import Span
from loregym.corpora.layers import MAX_LAYERS
from loregym.envs.events.decisions import Extraction, Kind
from loregym.envs.events.process import DecisionProcess

WORD_WIDTH = 64
# A longer trigger is read only this far, as it would pad every event of its batch.
MAX_TRIGGER_TOKENS = 100
MAX_DISTANCE = 16  # Distances from the trigger are told apart up to this.

# An event is known by its window's row in the batch, its trigger and its type's number.
EventKey = tuple[int, Span, int]


class TriggerContexts(NamedTuple):
    """Holds the tokens around each trigger, encoded again with that event in mind."""

    states: Tensor  # (events * places + 1, width); the last row stands for anything further away
    events: dict[EventKey, tuple[int, int, int]]  # first token, end, and first row of `states`


class TrunkStates(NamedTuple):
    """Holds a batch of windows, as the trunk has encoded them."""

    inputs: Tensor  # (windows, tokens, input_width): each token by itself, before the BiLSTM
    tokens: Tensor  # (windows, tokens, width)
    sentences: Ints  # (windows, tokens), counted from 1 through the batch; 0 is padding
    sentence_maxima: Tensor  # (sentences + 1, width)
    lengths: Ints  # (windows,)
    words: list[tuple[str, ...]]  # each window's tokens, as text
    contexts: TriggerContexts | None = None


class TrunkConfig(NamedTuple):
    """Holds the sizes and dropout rates of a trunk."""

    feature_width: int
    hidden: int
    radius: int  # how far from a trigger its arguments are sought
    dropout: float
    word_dropout: float
    entity_labels: bool = True


class Trunk(DeviceModule):
    """Runs a BiLSTM over each window, and a second one over the tokens around each trigger.

    Call `encode` first, and `encode_triggers` before any decision on roles.
    """

    def __init__(self, process: DecisionProcess, words: Sequence[str], config: TrunkConfig) -> None:
        super().__init__()
        self.process = process
        self.vocabulary = Vocabulary(words)
        self.config = config
        width = 2 * config.hidden
        self.width = width
        self.input_width = config.feature_width + WORD_WIDTH
        mark_count = process.marks.count

        # For encoding a window.
        self.words = embedding(self.vocabulary.size, WORD_WIDTH)
        self.given = embedding(mark_count, WORD_WIDTH)
        self.dropout = SequenceDropout(config.dropout)
        self.context = BiLSTM(self.input_width, config.hidden)

        # For tags and types.
        self.tag = nn.Linear(width, width)
        self.tag_mark = embedding(mark_count, width)
        self.layer = embedding(MAX_LAYERS, width)
        self.event_type = nn.Linear(2 * width, width)
        self.earlier_type = embedding(len(process.actions.names), width)

        # For roles.
        self.token = nn.Linear(width, width)
        self.trigger = nn.Linear(width, width)
        self.event = embedding(len(process.schema.roles) + 1, width)
        self.mark = embedding(mark_count, width)
        self.distance = embedding(2 * MAX_DISTANCE + 1, width)
        self.around = BiLSTM(width, config.hidden)
        self.beyond = embedding(1, width)
        self.candidate = _CandidateLayer(mark_count, width) if process.schema.nesting else None

    def encode(self, texts: Sequence[NetworkInput], features: Sequence[Tensor]) -> TrunkStates:
        """Encode the windows. `features` has a (tokens, features) tensor for each."""
        lengths = np.array([len(text.tokens) for text in texts])
        inputs = self._embed(texts, features)
        in_context = self.context(self.dropout(inputs), lengths)
        tokens = self.dropout(in_context)  # (windows, tokens, width)

        sentences = _sentence_numbers(texts, lengths)
        index = self.tensor(sentences.ravel())[:, None].expand(-1, self.width)
        lowest = tokens.new_full((sentences.max() + 1, self.width), -torch.inf)
        sentence_maxima = lowest.scatter_reduce(0, index, tokens.flatten(0, 1), "amax")
        words = [text.tokens for text in texts]
        return TrunkStates(inputs, tokens, sentences, sentence_maxima, lengths, words)

    def _embed(self, texts: Sequence[NetworkInput], features: Sequence[Tensor]) -> Tensor:
        """Each token's features and its word's embedding: (windows, tokens, features + word)."""
        inputs = self.tensor(pad_sequence(list(features), batch_first=True))
        longest = inputs.shape[1]
        words = self.tensor(self.vocabulary.word_ids(texts, longest))
        given = padded([text.marks for text in texts], longest)
        marks = self.tensor(given * self.config.entity_labels)
        if self.training:
            draws = torch.rand(2, *words.shape, device=words.device)
            words = words * (draws[0] >= self.config.word_dropout)
            inputs = inputs * (draws[1, ..., None] >= self.config.word_dropout / 2)
        return torch.cat((inputs, self.words(words) + self.given(marks)), 2)

    def competition_groups(self, states: TrunkStates, decisions: Decisions) -> Ints:
        """Number the groups of decisions that compete: passes, or for tags their sentences."""
        if decisions.kind is not Kind.TAG:
            return decisions.pass_index
        sentences = states.sentences[decisions.row, decisions.start]
        begins_group = (decisions.place == 0) | (sentences != np.roll(sentences, 1))
        return begins_group.cumsum() - 1

    def encode_triggers(self, states: TrunkStates, found: Sequence[Extraction]) -> TrunkStates:
        """Read the tokens around each trigger that was found, once for each of its events."""
        events = self._events_with_roles(found)
        if not events:
            return states
        flat_events = [(row, *trigger, event_type) for row, trigger, event_type in events]
        rows, starts, ends, types = np.array(flat_events).T
        firsts = np.maximum(starts - self.config.radius, 0)
        reach = np.minimum(ends, starts + MAX_TRIGGER_TOKENS) + self.config.radius
        stops = np.minimum(reach, states.lengths[rows])
        lengths = stops - firsts

        # These are (events, places). A short stretch is padded with its last token.
        places = np.minimum(firsts[:, None] + np.arange(lengths.max()), stops[:, None] - 1)
        before = np.minimum(places - starts[:, None], 0)
        after = np.maximum(places - ends[:, None] + 1, 0)
        distances = (before + after).clip(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
        marks = self._found_marks(states, found)[rows[:, None], places]

        triggers = self.trigger(span_states(states.tokens, rows, starts, ends))
        event = triggers + self.event(self.tensor(types))  # (events, width)
        inputs = (
            tokens_at(self.token(states.tokens), rows[:, None], places)
            + event[:, None]
            + self.distance(self.tensor(distances))
            + self.mark(self.tensor(marks))
        )
        around = self.around(gelu(inputs), lengths)  # (events, places, width)
        around = around + tokens_at(states.tokens, rows[:, None], places)
        table = torch.cat((self.dropout(around).flatten(0, 1), self.beyond.weight))

        first_rows = range(0, places.size, places.shape[1])
        extents = zip(firsts.tolist(), stops.tolist(), first_rows, strict=True)
        contexts = TriggerContexts(table, dict(zip(events, extents, strict=True)))
        return states._replace(contexts=contexts)

    def _events_with_roles(self, found: Sequence[Extraction]) -> list[EventKey]:
        """List the events for which the process will ask about roles."""
        strategy = self.process.strategy
        if not strategy:
            return []
        return [
            (row, event.trigger, strategy.numbers[event.type])
            for row, extraction in enumerate(found)
            for event in extraction.typed_triggers
            if event.type in strategy.numbers
        ]

    def _found_marks(self, states: TrunkStates, found: Sequence[Extraction]) -> Ints:
        """What has been tagged on each token: (windows, tokens)."""
        marks = [
            self.process.token_marks(length, extraction)
            for length, extraction in zip(states.lengths, found, strict=True)
        ]
        return padded(marks, states.tokens.shape[1])

    def forward(self, states: TrunkStates, decisions: Decisions) -> Tensor:
        """Return a vector for each decision: (decisions, width)."""
        layers = self.layer(self.tensor(decisions.layer))
        if decisions.kind is Kind.TAG:
            return self._tag_states(states, decisions, layers)
        if decisions.kind is Kind.TYPE:
            return self._type_states(states, decisions)
        return self._role_states(states, decisions) * (1 + layers)

    def _tag_states(self, states: TrunkStates, decisions: Decisions, layers: Tensor) -> Tensor:
        marks = self.tag_mark(self.tensor(decisions.mark * self.config.entity_labels))
        tokens = tokens_at(states.tokens, decisions.row, decisions.start)
        return gelu(self.tag(tokens) + marks + layers)

    def _type_states(self, states: TrunkStates, decisions: Decisions) -> Tensor:
        triggers = span_states(states.tokens, decisions.row, decisions.start, decisions.end)
        sentences = self.tensor(states.sentences[decisions.row, decisions.start])
        inputs = torch.cat((triggers, states.sentence_maxima.index_select(0, sentences)), 1)
        return gelu(self.event_type(inputs) + self.earlier_type(self.tensor(decisions.earlier)))

    def _role_states(self, states: TrunkStates, decisions: Decisions) -> Tensor:
        """The mean of each candidate's first and last token, as read for its event."""
        assert states.contexts is not None
        table, events = states.contexts
        passes = zip(decisions.rows, decisions.passes, strict=True)
        extents = [events[row, asked.trigger, asked.event_type] for row, asked in passes]
        firsts, stops, first_rows = np.array(extents)[decisions.pass_index].T
        near = (firsts <= decisions.start) & (decisions.end <= stops)
        edges = np.stack((decisions.start, decisions.end - 1), 1)  # (decisions, 2)
        near_rows = edges + (first_rows - firsts)[:, None]
        beyond_row = len(table) - 1
        rows = np.where(near[:, None], near_rows, beyond_row)
        spans = nn.functional.embedding_bag(self.tensor(rows), table)
        return self.candidate(spans, self.tensor(decisions.mark)) if self.candidate else spans


class _CandidateLayer(nn.Module):
    """Tells apart the candidates that share a span, as a trigger's two types do."""

    def __init__(self, mark_count: int, width: int) -> None:
        super().__init__()
        self.span = nn.Linear(width, width)
        self.mark = embedding(mark_count, width)

    def forward(self, spans: Tensor, marks: Tensor) -> Tensor:
        return spans + gelu(self.span(spans) + self.mark(marks))


def _sentence_numbers(texts: Sequence[NetworkInput], lengths: Ints) -> Ints:
    """See `TrunkStates.sentences`."""
    longest = lengths.max()
    starts = [np.isin(range(len(text.tokens)), text.sentence_starts) for text in texts]
    numbers = padded(starts, longest).cumsum().reshape(len(texts), longest)
    return numbers * (np.arange(longest) < lengths[:, None])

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

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.agents.extractors.layers import (
    BiLSTM,
    Module,
    SequenceDropout,
    embedding,
    padded,
    spans,
    tokens_at,
)
from loregym.agents.extractors.network import Text, Vocabulary
from loregym.corpora.annotations import Span
from loregym.corpora.layers import MAX_LAYERS
from loregym.envs.events.decisions import Extraction, Kind
from loregym.envs.events.process import Process

WORD_WIDTH = 64
LONG_TRIGGER = 100  # A longer one is read only this far, as it would pad every event of its batch.
FAR = 16  # Distances from the trigger are told apart up to this.

EventKey = tuple[int, Span, int]  # the window's row in the batch, the trigger and the type's number


class Focus(NamedTuple):
    """The tokens around each trigger, read again with that event in mind."""

    states: Tensor  # (events * places + 1, width); the last row stands for anything further away
    events: dict[EventKey, tuple[int, int, int]]  # first token, end, and first row of `states`


class TrunkStates(NamedTuple):
    """A batch of windows, as the trunk has read them."""

    tokens: Tensor  # (windows, tokens, width)
    sentences: Ints  # (windows, tokens), counted from 1 through the batch; 0 is padding
    peaks: Tensor  # (sentences + 1, width): each feature's maximum over the sentence
    lengths: Ints  # (windows,)
    focus: Focus | None = None


class Shape(NamedTuple):
    """The sizes and dropout rates of a trunk."""

    features: int
    hidden: int
    radius: int  # how far from a trigger its arguments are sought
    dropout: float
    word_dropout: float
    entity_labels: bool = True


class Trunk(Module):
    """A BiLSTM over each window, and a second one over the tokens around each trigger.

    Call `read` first, and `focus` before any decision on roles.
    """

    def __init__(self, process: Process, words: Sequence[str], shape: Shape) -> None:
        super().__init__()
        self.process = process
        self.vocabulary = Vocabulary(words)
        self.shape = shape
        self.width = width = 2 * shape.hidden
        marks = process.marks.count

        # For reading a window.
        self.words = embedding(self.vocabulary.size, WORD_WIDTH)
        self.given = embedding(marks, WORD_WIDTH)
        self.dropout = SequenceDropout(shape.dropout)
        self.context = BiLSTM(shape.features + WORD_WIDTH, shape.hidden)

        # For tags and types.
        self.tag = nn.Linear(width, width)
        self.tag_mark = embedding(marks, width)
        self.layer = embedding(MAX_LAYERS, width)
        self.event_type = nn.Linear(2 * width, width)
        self.earlier_type = embedding(len(process.actions.names), width)

        # For roles.
        self.token = nn.Linear(width, width)
        self.trigger = nn.Linear(width, width)
        self.event = embedding(len(process.schema.roles) + 1, width)
        self.mark = embedding(marks, width)
        self.distance = embedding(2 * FAR + 1, width)
        self.around = BiLSTM(width, shape.hidden)
        self.beyond = embedding(1, width)

    def read(self, texts: Sequence[Text], features: Sequence[Tensor]) -> TrunkStates:
        """Encode the windows. `features` has a (tokens, features) tensor for each."""
        lengths = np.array([len(text.tokens) for text in texts])
        inputs = self.dropout(self._embed(texts, features))
        tokens = self.dropout(self.context(inputs, lengths))  # (windows, tokens, width)

        sentences = _sentence_numbers(texts, lengths)
        index = self.tensor(sentences.ravel())[:, None].expand(-1, self.width)
        lowest = tokens.new_full((sentences.max() + 1, self.width), -torch.inf)
        peaks = lowest.scatter_reduce(0, index, tokens.flatten(0, 1), "amax")
        return TrunkStates(tokens, sentences, peaks, lengths)

    def _embed(self, texts: Sequence[Text], features: Sequence[Tensor]) -> Tensor:
        """Each token's features and its word's embedding: (windows, tokens, features + word)."""
        inputs = self.tensor(pad_sequence(list(features), batch_first=True))
        longest = inputs.shape[1]
        word_ids = [[self.vocabulary[token.lower()] for token in text.tokens] for text in texts]
        words = self.tensor(padded(word_ids, longest))
        given = padded([text.marks for text in texts], longest)
        marks = self.tensor(given * self.shape.entity_labels)
        if self.training:
            draws = torch.rand(2, *words.shape, device=words.device)
            words = words * (draws[0] >= self.shape.word_dropout)
            inputs = inputs * (draws[1, ..., None] >= self.shape.word_dropout / 2)
        return torch.cat((inputs, self.words(words) + self.given(marks)), 2)

    def rivals(self, states: TrunkStates, decisions: Decisions) -> Ints:
        """The group in which each decision competes: its pass, or for a tag its sentence in it."""
        if decisions.kind is not Kind.TAG:
            return decisions.in_pass
        sentences = states.sentences[decisions.row, decisions.start]
        begins_group = (decisions.place == 0) | (sentences != np.roll(sentences, 1))
        return begins_group.cumsum() - 1

    def focus(self, states: TrunkStates, found: Sequence[Extraction]) -> TrunkStates:
        """Read the tokens around each trigger that was found, once for each of its events."""
        strategy = self.process.strategy
        events = [
            (row, event.trigger, strategy.numbers[event.type])
            for row, extraction in enumerate(found)
            for event in extraction.events
            if strategy and event.type in strategy.numbers
        ]
        if not events:
            return states
        rows, starts, ends, types = np.array([(row, *span, type_) for row, span, type_ in events]).T
        firsts = np.maximum(starts - self.shape.radius, 0)
        reach = np.minimum(ends, starts + LONG_TRIGGER) + self.shape.radius
        stops = np.minimum(reach, states.lengths[rows])
        lengths = stops - firsts

        # These are (events, places). A short stretch is padded with its last token.
        places = np.minimum(firsts[:, None] + np.arange(lengths.max()), stops[:, None] - 1)
        before = np.minimum(places - starts[:, None], 0)
        after = np.maximum(places - ends[:, None] + 1, 0)
        distances = (before + after).clip(-FAR, FAR) + FAR
        marks = self._found_marks(states, found)[rows[:, None], places]

        triggers = self.trigger(spans(states.tokens, rows, starts, ends))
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
        return states._replace(focus=Focus(table, dict(zip(events, extents, strict=True))))

    def _found_marks(self, states: TrunkStates, found: Sequence[Extraction]) -> Ints:
        """What has been tagged on each token: (windows, tokens)."""
        marks = [
            self.process.token_marks(length, extraction)
            for length, extraction in zip(states.lengths, found, strict=True)
        ]
        return padded(marks, states.tokens.shape[1])

    def forward(self, states: TrunkStates, decisions: Decisions) -> Tensor:
        """A vector for each decision: (decisions, width)."""
        layers = self.layer(self.tensor(decisions.layer))
        if decisions.kind is Kind.TAG:
            return self._tag_states(states, decisions, layers)
        if decisions.kind is Kind.TYPE:
            return self._type_states(states, decisions)
        return self._role_states(states, decisions) * (1 + layers)

    def _tag_states(self, states: TrunkStates, decisions: Decisions, layers: Tensor) -> Tensor:
        marks = self.tag_mark(self.tensor(decisions.mark * self.shape.entity_labels))
        tokens = tokens_at(states.tokens, decisions.row, decisions.start)
        return gelu(self.tag(tokens) + marks + layers)

    def _type_states(self, states: TrunkStates, decisions: Decisions) -> Tensor:
        triggers = spans(states.tokens, decisions.row, decisions.start, decisions.end)
        sentences = self.tensor(states.sentences[decisions.row, decisions.start])
        inputs = torch.cat((triggers, states.peaks.index_select(0, sentences)), 1)
        return gelu(self.event_type(inputs) + self.earlier_type(self.tensor(decisions.earlier)))

    def _role_states(self, states: TrunkStates, decisions: Decisions) -> Tensor:
        """The mean of each candidate's first and last token, as read for its event."""
        assert states.focus is not None
        table, events = states.focus
        passes = zip(decisions.rows, decisions.passes, strict=True)
        extents = np.array([events[row, asked.trigger, asked.event_type] for row, asked in passes])
        firsts, stops, first_rows = extents[decisions.in_pass].T
        near = (firsts <= decisions.start) & (decisions.end <= stops)
        edges = np.stack((decisions.start, decisions.end - 1), 1)  # (decisions, 2)
        rows = np.where(near[:, None], edges + (first_rows - firsts)[:, None], len(table) - 1)
        return nn.functional.embedding_bag(self.tensor(rows), table)


def _sentence_numbers(texts: Sequence[Text], lengths: Ints) -> Ints:
    """See `TrunkStates.sentences`."""
    longest = lengths.max()
    starts = [np.isin(range(len(text.tokens)), text.sentence_starts) for text in texts]
    numbers = padded(starts, longest).cumsum().reshape(len(texts), longest)
    return numbers * (np.arange(longest) < lengths[:, None])

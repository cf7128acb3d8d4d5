"""From token features to a vector for each decision. The transformer agent and the discriminator have one."""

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


class Focus(NamedTuple):
    """The tokens around each trigger, read again with that event in mind."""

    states: Tensor  # (all tokens of all events + 1, width); the last row stands for anything further away
    events: dict[
        tuple[int, Span, int], tuple[int, int, int]
    ]  # first token, end, and first row of `states`


class States(NamedTuple):
    tokens: Tensor  # (windows, tokens, width)
    sentences: Ints  # (windows, tokens), counted from 1 through the batch; 0 is padding
    peaks: Tensor  # (sentences + 1, width): each feature's maximum over the sentence
    lengths: Ints
    focus: Focus | None = None


class Shape(NamedTuple):
    features: int
    hidden: int
    radius: int  # how far from a trigger its arguments are sought
    dropout: float
    word_dropout: float
    entity_labels: bool = True


class Trunk(Module):
    def __init__(self, process: Process, words: Sequence[str], shape: Shape) -> None:
        super().__init__()
        self.process, self.vocabulary, self.shape = process, Vocabulary(words), shape
        self.width = width = 2 * shape.hidden
        marks = process.marks.count
        self.words, self.given = (
            embedding(self.vocabulary.size, WORD_WIDTH),
            embedding(marks, WORD_WIDTH),
        )
        self.dropout = SequenceDropout(shape.dropout)
        self.context = BiLSTM(shape.features + WORD_WIDTH, shape.hidden)

        self.tag, self.tag_mark = nn.Linear(width, width), embedding(marks, width)
        self.layer = embedding(MAX_LAYERS, width)
        self.event_type = nn.Linear(2 * width, width)
        self.earlier_type = embedding(len(process.actions.names), width)
        self.token, self.trigger = nn.Linear(width, width), nn.Linear(width, width)
        self.event, self.mark = (
            embedding(len(process.schema.roles) + 1, width),
            embedding(marks, width),
        )
        self.distance = embedding(2 * FAR + 1, width)
        self.around, self.beyond = BiLSTM(width, shape.hidden), embedding(1, width)

    def read(self, texts: Sequence[Text], features: Sequence[Tensor]) -> States:
        """`features` has a (tokens, features) tensor for each text."""
        lengths = np.array([len(text.tokens) for text in texts])
        inputs = self.tensor(pad_sequence(list(features), batch_first=True))
        longest = inputs.shape[1]
        words = self.tensor(
            padded([[self.vocabulary[t.lower()] for t in x.tokens] for x in texts], longest)
        )
        marks = self.tensor(
            padded([text.marks for text in texts], longest) * self.shape.entity_labels
        )
        if self.training:
            draws = torch.rand(2, *words.shape, device=words.device)
            words = words * (draws[0] >= self.shape.word_dropout)
            inputs = inputs * (draws[1, ..., None] >= self.shape.word_dropout / 2)
        inputs = torch.cat((inputs, self.words(words) + self.given(marks)), 2)
        states = self.dropout(self.context(self.dropout(inputs), lengths))
        begins = padded(
            [np.isin(range(len(text.tokens)), text.sentence_starts) for text in texts], longest
        )
        sentences = begins.cumsum().reshape(begins.shape) * (np.arange(longest) < lengths[:, None])
        index = self.tensor(sentences.ravel())[:, None].expand(-1, self.width)
        peaks = states.new_full((sentences.max() + 1, self.width), -torch.inf)
        return States(
            states, sentences, peaks.scatter_reduce(0, index, states.flatten(0, 1), "amax"), lengths
        )

    def rivals(self, states: States, decisions: Decisions) -> Ints:
        """The group in which each decision competes: its pass, or for a tag its sentence in that pass."""
        if decisions.kind is not Kind.TAG:
            return decisions.in_pass
        sentences = states.sentences[decisions.row, decisions.start]
        return ((decisions.place == 0) | (sentences != np.roll(sentences, 1))).cumsum() - 1

    def focus(self, states: States, found: Sequence[Extraction]) -> States:
        strategy = self.process.strategy
        events = [
            (row, event.trigger, strategy.numbers[event.type])
            for row, own in enumerate(found)
            for event in own.events
            if strategy and event.type in strategy.numbers
        ]
        if not events:
            return states
        rows, starts, ends, types = np.array(
            [(row, *span, number) for row, span, number in events]
        ).T
        firsts = np.maximum(starts - self.shape.radius, 0)
        lasts = np.minimum(
            np.minimum(ends, starts + LONG_TRIGGER) + self.shape.radius, states.lengths[rows]
        )
        places = np.minimum(firsts[:, None] + np.arange((lasts - firsts).max()), lasts[:, None] - 1)
        distances = np.minimum(places - starts[:, None], 0) + np.maximum(
            places - ends[:, None] + 1, 0
        )
        marks = [
            self.process.token_marks(n, own) for n, own in zip(states.lengths, found, strict=True)
        ]

        event = self.trigger(spans(states.tokens, rows, starts, ends)) + self.event(
            self.tensor(types)
        )
        inputs = (
            tokens_at(self.token(states.tokens), rows[:, None], places)
            + event[:, None]
            + self.distance(self.tensor(distances.clip(-FAR, FAR) + FAR))
            + self.mark(self.tensor(padded(marks, states.tokens.shape[1])[rows[:, None], places]))
        )
        around = self.around(gelu(inputs), lasts - firsts) + tokens_at(
            states.tokens, rows[:, None], places
        )
        table = torch.cat((self.dropout(around).flatten(0, 1), self.beyond.weight))
        extents = zip(
            firsts.tolist(), lasts.tolist(), range(0, places.size, places.shape[1]), strict=True
        )
        return states._replace(focus=Focus(table, dict(zip(events, extents, strict=True))))

    def forward(self, states: States, decisions: Decisions) -> Tensor:  # (decisions, width)
        layers = self.layer(self.tensor(decisions.layer))
        if decisions.kind is Kind.TAG:
            marks = self.tag_mark(self.tensor(decisions.mark * self.shape.entity_labels))
            return gelu(
                self.tag(tokens_at(states.tokens, decisions.row, decisions.start)) + marks + layers
            )
        if decisions.kind is Kind.TYPE:
            triggers = spans(states.tokens, decisions.row, decisions.start, decisions.end)
            sentences = self.tensor(states.sentences[decisions.row, decisions.start])
            inputs = torch.cat((triggers, states.peaks.index_select(0, sentences)), 1)
            return gelu(self.event_type(inputs) + self.earlier_type(self.tensor(decisions.earlier)))
        assert states.focus is not None
        table, events = states.focus
        keys = zip(decisions.rows, decisions.passes, strict=True)
        extents = np.array([events[row, asked.trigger, asked.event_type] for row, asked in keys])
        first, last, offset = extents[decisions.in_pass].T
        near = (first <= decisions.start) & (decisions.end <= last)
        edges = np.stack((decisions.start, decisions.end - 1), 1) + (offset - first)[:, None]
        edges = self.tensor(np.where(near[:, None], edges, len(table) - 1))
        return nn.functional.embedding_bag(edges, table) * (1 + layers)

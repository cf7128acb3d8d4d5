"""The network of Zhang and Ji (2018): a shared BiLSTM, an LSTM for tags, and dense layers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.agents.extractors.decoding import Chain, Floats, greedy, stepwise
from loregym.agents.extractors.encoders import LexicalEncoder
from loregym.agents.extractors.layers import (
    BiLSTM,
    SequenceDropout,
    TagTransitions,
    embedding,
    padded,
    spans,
    tokens_at,
)
from loregym.agents.extractors.network import Network, Text, Vocabulary
from loregym.agents.extractors.rollouts import Answers
from loregym.agents.extractors.settings import PaperSettings
from loregym.agents.extractors.spec import NetworkSpec, network_spec
from loregym.agents.extractors.syntax import labels_of, relation, syntax_of
from loregym.agents.extractors.vectors import WordVectors, fetch_vectors
from loregym.corpora.annotations import Span, Syntax, Window
from loregym.corpora.layers import MAX_LAYERS
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import Process

WORD_WIDTH = 200
POS_WIDTH = 100
LABEL_WIDTH = 64


class Environment(NamedTuple):
    """The paper's "environment embeddings"."""

    states: Tensor  # (windows, tokens, width)
    syntax: list[Syntax]


class PaperNetwork(Network[Environment]):
    def __init__(self, process: Process, settings: PaperSettings, spec: NetworkSpec) -> None:
        super().__init__()
        self.settings = settings
        hidden = settings.hidden
        actions = len(process.actions.names)
        self.vocabulary = Vocabulary(spec.words)
        self.pos_tags = Vocabulary(spec.tags)
        self.relations = Vocabulary(spec.relations)
        self.words = embedding(self.vocabulary.size, WORD_WIDTH)
        self.pos = embedding(self.pos_tags.size, POS_WIDTH)
        self.vectors = WordVectors(spec)
        self.dropout = SequenceDropout(settings.dropout)
        self.context = BiLSTM(WORD_WIDTH + POS_WIDTH + self.vectors.width, hidden)

        self.action = embedding(actions, LABEL_WIDTH, 1)
        self.earlier = embedding(actions, LABEL_WIDTH, 1)
        self.mark = embedding(process.marks.count, LABEL_WIDTH, 1)
        self.layer = embedding(MAX_LAYERS, LABEL_WIDTH)
        self.event = embedding(len(process.schema.roles) + 1, LABEL_WIDTH, 1)
        self.dependency = embedding(2 * self.relations.size, LABEL_WIDTH, 1)
        self.history = nn.LSTM(2 * hidden + 2 * LABEL_WIDTH, hidden, batch_first=True)
        widths = (hidden, 2 * hidden + LABEL_WIDTH, 4 * hidden + 4 * LABEL_WIDTH)  # by kind
        self.outputs = nn.ModuleList(
            nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, actions))
            for width in widths
        )
        self.transitions = TagTransitions(process.actions)  # for roles that are found by tagging
        self._remembered: dict[Sequence[str], Syntax] = {}

    @staticmethod
    def plan(
        settings: PaperSettings, windows: Sequence[Window]
    ) -> tuple[NetworkSpec, dict[str, Tensor]]:
        described, table = fetch_vectors(settings.encoder)
        tags, relations = labels_of(windows, settings.parser)
        return network_spec(windows, tags=tags, relations=relations, **described), {
            "vectors.table": table
        }

    def remember(self, texts: Sequence[Text]) -> None:
        parsed = syntax_of(texts, self.settings.parser)
        self._remembered = {text.tokens: syntax for text, syntax in zip(texts, parsed, strict=True)}

    def frozen_features(self, texts: Sequence[Text]) -> Sequence[Tensor]:
        return LexicalEncoder()([text.tokens for text in texts])

    def read(self, texts: Sequence[Text]) -> Environment:
        known = [
            text._replace(syntax=text.syntax or self._remembered.get(text.tokens)) for text in texts
        ]
        parsed = syntax_of(known, self.settings.parser)
        lengths = np.array([len(text.tokens) for text in texts])
        longest = lengths.max()
        words = self.tensor(
            padded([[self.vocabulary[t.lower()] for t in x.tokens] for x in texts], longest)
        )
        pos = self.tensor(
            padded([[self.pos_tags[tag] for tag in syntax.tags] for syntax in parsed], longest)
        )
        flat = self.vectors([token for text in texts for token in text.tokens])
        vectors = pad_sequence(list(flat.split(lengths.tolist())), batch_first=True)
        if self.training:  # A word and its vector are dropped independently, and its POS never.
            kept = torch.rand(2, *words.shape, device=words.device) >= self.settings.word_dropout
            words = words * kept[0]
            vectors = vectors * kept[1, ..., None]
        inputs = torch.cat((self.words(words), self.pos(pos), vectors), 2)
        return Environment(self.dropout(self.context(self.dropout(inputs), lengths)), parsed)

    def scores(self, reading: Environment, decisions: Decisions, previous: Ints) -> Tensor:
        state = self._state(reading, decisions)
        if decisions.kind is not Kind.TAG:
            return self.outputs[decisions.kind](state) + self.transitions(previous)
        inputs = torch.cat((state, self.action(self.tensor(previous))), 1)
        history = self.history(
            pad_sequence(list(inputs.split(decisions.lengths.tolist())), batch_first=True)
        )[0]
        return self.outputs[Kind.TAG](tokens_at(history, decisions.in_pass, decisions.place))

    def choose(self, reading: Environment, decisions: Decisions, noise: Floats) -> Ints:
        return self._walk(reading, decisions, noise)[0]

    def answer(self, reading: Environment, decisions: Decisions) -> Answers:
        actions, scores = self._walk(
            reading, decisions, np.zeros(decisions.offered.shape, np.float32)
        )
        legal = decisions.legal(decisions.previous(actions))
        if self.settings.rule(decisions.kind) == "q":
            # Q is about 2P - 1, where P is the chance of being right.
            odds = (scores + 1).clip(1e-6, 2) * legal
        else:
            masked = np.where(legal, scores, -np.inf)
            odds = np.exp(masked - masked.max(1, keepdims=True))
        return actions, odds[np.arange(decisions.count), actions] / odds.sum(1)

    def _walk(
        self, reading: Environment, decisions: Decisions, noise: Floats
    ) -> tuple[Ints, Floats]:
        """The best actions under the noise, and the scores met on the way."""
        state = self._state(reading, decisions)
        if decisions.kind is not Kind.TAG:
            emissions = self.outputs[decisions.kind](state).numpy(force=True)
            transitions = self.transitions.table()
            actions = greedy(decisions, Chain(emissions + noise, transitions))
            return actions, emissions + transitions.after(decisions.previous(actions))

        # The LSTM's own equations, with what does not depend on the actions worked out for all
        # steps at once.
        inward, recurrent, *biases = self.history.all_weights[0]
        from_state, from_action = inward.split((state.shape[1], LABEL_WIDTH), 1)
        known = state @ from_state.T + sum(biases)
        by_action = self.action.weight @ from_action.T
        hidden, cell = state.new_zeros(2, len(decisions.passes), self.history.hidden_size)
        scores = np.zeros_like(noise)

        def step(which: Ints, previous: Ints) -> Floats:
            passes = decisions.in_pass[which]
            gates = known[which] + by_action[previous] + hidden[passes] @ recurrent.T
            i, f, g, o = gates.chunk(4, 1)
            cell[passes] = memory = f.sigmoid() * cell[passes] + i.sigmoid() * g.tanh()
            hidden[passes] = output = o.sigmoid() * memory.tanh()
            scores[which] = self.outputs[Kind.TAG](output).numpy(force=True)
            return scores[which] + noise[which]

        return stepwise(decisions, step), scores

    def _state(self, reading: Environment, decisions: Decisions) -> Tensor:
        span = spans(reading.states, decisions.row, decisions.start, decisions.end)
        if decisions.kind is Kind.TYPE:
            return torch.cat((span, self.earlier(self.tensor(decisions.earlier))), 1)
        shown = self.settings.entity_labels or decisions.kind is Kind.ROLE
        label = self.mark(self.tensor(decisions.mark * shown)) + self.layer(
            self.tensor(decisions.layer)
        )
        if decisions.kind is Kind.TAG:
            return torch.cat((span, label), 1)
        # Equation 15: both embeddings, the entity's label, and the dependency between the two.
        starts, ends = np.array([asked.trigger for asked in decisions.passes])[decisions.in_pass].T
        arcs = [
            relation(reading.syntax[row], asked.trigger, Span(*span))
            for row, asked in zip(decisions.rows, decisions.passes, strict=True)
            for span in zip(asked.starts, asked.ends, strict=True)
        ]
        return torch.cat(
            (
                spans(reading.states, decisions.row, starts, ends),
                span,
                label,
                self.dependency(
                    self.tensor([2 * self.relations[name] + down for name, down in arcs])
                ),
                self.event(self.tensor(decisions.event_type)),
                self.earlier(self.tensor(decisions.earlier)),
            ),
            1,
        )

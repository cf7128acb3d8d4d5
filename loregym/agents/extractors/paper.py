"""The network of Zhang and Ji (2018): a shared BiLSTM, an LSTM for tags, and dense layers."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from loregym.agents.extractors.batches import KINDS, Answers, Decisions, Floats, Ints
from loregym.agents.extractors.decoding import ChainScores, greedy, stepwise
from loregym.agents.extractors.encoders import LexicalEncoder
from loregym.agents.extractors.layers import (
    BiLSTM,
    SequenceDropout,
    TagTransitions,
    embedding,
    padded,
    span_states,
    tokens_at,
    with_prior,
)
from loregym.agents.extractors.network import (
    Network,
    NetworkInput,
    NetworkSpec,
    Vocabulary,
    network_spec,
)
from loregym.agents.extractors.paper_inputs import (
    WordVectors,
    fetch_vectors,
    labels_of,
    relation,
    syntax_of,
)
from loregym.agents.extractors.settings import PaperSettings
from loregym.corpora.annotations import Span, Syntax, Window
from loregym.corpora.layers import MAX_LAYERS
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import DecisionProcess

WORD_WIDTH = 200
POS_WIDTH = 100
LABEL_WIDTH = 64


class EnvironmentEmbeddings(NamedTuple):
    """Holds the BiLSTM's states, which the paper calls "environment embeddings", and the parses."""

    states: Tensor  # (windows, tokens, 2 * hidden)
    syntax: list[Syntax]


class PaperNetwork(Network[EnvironmentEmbeddings]):
    """Tags tokens with an LSTM that sees its own last tag, and chooses labels with dense layers.

    Both read one BiLSTM over each token's word, part of speech and pretrained vector.
    """

    TABLES: ClassVar = {
        "words.weight": ("words",),
        "pos.weight": ("parts of speech",),
        "dependency.weight": ("dependencies",),
        "action.weight": ("actions",),
        "earlier.weight": ("actions",),
        "mark.weight": ("marks",),
        "event.weight": ("event types",),
        **{f"outputs.{kind:d}.2.weight": ("actions",) for kind in KINDS},
        **{f"outputs.{kind:d}.2.bias": ("actions",) for kind in KINDS},
        "transitions.weight": ("actions", "actions"),
    }

    def __init__(
        self, process: DecisionProcess, settings: PaperSettings, spec: NetworkSpec
    ) -> None:
        super().__init__(process, settings, spec)
        self.settings = settings
        hidden = settings.hidden
        action_count = len(process.actions.names)

        # For encoding a window.
        self.vocabulary = Vocabulary(spec.words)
        self.pos_tags = Vocabulary(spec.tags)
        self.relations = Vocabulary(spec.relations)
        self.words = embedding(self.vocabulary.size, WORD_WIDTH)
        self.pos = embedding(self.pos_tags.size, POS_WIDTH)
        self.vectors = WordVectors(spec)
        self.dropout = SequenceDropout(settings.dropout)
        self.context = BiLSTM(WORD_WIDTH + POS_WIDTH + self.vectors.width, hidden)

        # For the state of a decision.
        self.action = embedding(action_count, LABEL_WIDTH, scale=1)
        self.earlier = embedding(action_count, LABEL_WIDTH, scale=1)
        self.mark = embedding(process.marks.count, LABEL_WIDTH, scale=1)
        self.layer = embedding(MAX_LAYERS, LABEL_WIDTH)
        self.event = embedding(len(process.schema.roles) + 1, LABEL_WIDTH, scale=1)
        self.dependency = embedding(2 * self.relations.size, LABEL_WIDTH, scale=1)
        self.history = nn.LSTM(2 * hidden + 2 * LABEL_WIDTH, hidden, batch_first=True)

        # For the scores.
        widths = {
            Kind.TAG: hidden,
            Kind.TYPE: 2 * hidden + LABEL_WIDTH,
            Kind.ROLE: 4 * hidden + 4 * LABEL_WIDTH,
        }
        self.outputs = nn.ModuleList(
            nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, action_count))
            for width in widths.values()
        )
        self.transitions = TagTransitions(process.actions)  # for roles found by tagging
        self._parses: dict[Sequence[str], Syntax] = {}

    @staticmethod
    def prepare(
        settings: PaperSettings, windows: Sequence[Window]
    ) -> tuple[NetworkSpec, dict[str, Tensor]]:
        spec_fields, table = fetch_vectors(settings.encoder)
        tags, relations = labels_of(windows, settings.parser)
        spec = network_spec(windows, tags=tags, relations=relations, **spec_fields)
        return spec, {"vectors.table": table}

    def precompute(self, texts: Sequence[NetworkInput], to_train_on: bool) -> None:
        parses = syntax_of(texts, self.settings.parser)
        self._parses |= {text.tokens: syntax for text, syntax in zip(texts, parses, strict=True)}

    def frozen_features(self, texts: Sequence[NetworkInput]) -> Sequence[Tensor]:
        return LexicalEncoder()([text.tokens for text in texts])

    def encode(self, texts: Sequence[NetworkInput]) -> EnvironmentEmbeddings:
        with_known_syntax = [
            text._replace(syntax=text.syntax or self._parses.get(text.tokens)) for text in texts
        ]
        parses = syntax_of(with_known_syntax, self.settings.parser)
        lengths = np.array([len(text.tokens) for text in texts])
        inputs = self.dropout(self._embed(texts, parses, lengths))
        states = self.dropout(self.context(inputs, lengths))
        return EnvironmentEmbeddings(states, parses)

    def _embed(
        self, texts: Sequence[NetworkInput], parses: Sequence[Syntax], lengths: Ints
    ) -> Tensor:
        """Embed each token's word, part of speech and vector: (windows, tokens, width)."""
        longest = lengths.max()
        words = self.tensor(self.vocabulary.word_ids(texts, longest))
        pos_ids = [[self.pos_tags[tag] for tag in syntax.tags] for syntax in parses]
        pos = self.tensor(padded(pos_ids, longest))
        tokens = [token for text in texts for token in text.tokens]
        vectors = _padded_sequences(self.vectors(tokens), lengths)
        if self.training:  # A word and its vector are dropped independently, and its POS never.
            draws = torch.rand(2, *words.shape, device=words.device)
            word_kept, vector_kept = draws >= self.settings.word_dropout
            words = words * word_kept
            vectors = vectors * vector_kept[..., None]
        return torch.cat((self.words(words), self.pos(pos), vectors), 2)

    def scores(
        self, encoding: EnvironmentEmbeddings, decisions: Decisions, previous: Ints
    ) -> Tensor:
        states = self._states(encoding, decisions)
        if decisions.kind is not Kind.TAG:
            return self._emissions(states, decisions) + self.transitions(previous)
        inputs = torch.cat((states, self.action(self.tensor(previous))), 1)
        history, _ = self.history(_padded_sequences(inputs, decisions.lengths))
        return self.outputs[Kind.TAG](tokens_at(history, decisions.pass_index, decisions.place))

    def explore(self, encoding: EnvironmentEmbeddings, decisions: Decisions, noise: Floats) -> Ints:
        actions, _ = self._greedy(encoding, decisions, noise)
        return actions

    def decode(self, encoding: EnvironmentEmbeddings, decisions: Decisions) -> Answers:
        no_noise = np.zeros(decisions.offered.shape, np.float32)
        actions, scores = self._greedy(encoding, decisions, no_noise)
        legal = decisions.legal(decisions.previous(actions))
        if self.settings.rule(decisions.kind) == "q":
            # Q is about 2P - 1, where P is the chance of being right.
            odds = (scores + 1).clip(1e-6, 2) * legal
        else:
            masked = np.where(legal, scores, -np.inf)
            odds = np.exp(masked - masked.max(1, keepdims=True))
        confidences = odds[np.arange(decisions.count), actions] / odds.sum(1)
        return actions, confidences

    def _greedy(
        self, encoding: EnvironmentEmbeddings, decisions: Decisions, noise: Floats
    ) -> tuple[Ints, Floats]:
        """Return the best actions under the noise, and the scores that were met on the way."""
        states = self._states(encoding, decisions)
        if decisions.kind is Kind.TAG:
            return self._greedy_tags(states, decisions, noise)
        emissions = self._emissions(states, decisions).numpy(force=True)
        transitions = self.transitions.table()
        actions = greedy(decisions, ChainScores(emissions + noise, transitions))
        return actions, emissions + transitions.after(decisions.previous(actions))

    def _emissions(self, states: Tensor, decisions: Decisions) -> Tensor:
        logits = self.outputs[decisions.kind](states)
        return with_prior(logits, decisions, self.settings.policy_penalty)

    def _greedy_tags(
        self, states: Tensor, decisions: Decisions, noise: Floats
    ) -> tuple[Ints, Floats]:
        """Step the `history` LSTM by its own equations, feeding each tag back in.

        What does not depend on the tags is worked out for all steps at once.
        """
        input_weights, recurrent_weights, *biases = self.history.all_weights[0]
        state_weights, action_weights = input_weights.split((states.shape[1], LABEL_WIDTH), 1)
        from_state = states @ state_weights.T + sum(biases)  # (decisions, 4 * hidden)
        from_action = self.action.weight @ action_weights.T  # (actions, 4 * hidden)
        hidden, cell = states.new_zeros(2, len(decisions.passes), self.history.hidden_size)
        scores = np.zeros_like(noise)

        def step(indices: Ints, previous: Ints) -> Floats:
            passes = decisions.pass_index[indices]
            from_hidden = hidden[passes] @ recurrent_weights.T
            gates = from_state[indices] + from_action[previous] + from_hidden
            input_gate, forget_gate, candidate, output_gate = gates.chunk(4, 1)
            kept = forget_gate.sigmoid() * cell[passes]
            new_cell = kept + input_gate.sigmoid() * candidate.tanh()
            new_hidden = output_gate.sigmoid() * new_cell.tanh()
            cell[passes] = new_cell
            hidden[passes] = new_hidden
            scores[indices] = self.outputs[Kind.TAG](new_hidden).numpy(force=True)
            return scores[indices] + noise[indices]

        return stepwise(decisions, step), scores

    def _states(self, encoding: EnvironmentEmbeddings, decisions: Decisions) -> Tensor:
        """Return the state of each decision: (decisions, a width that depends on the kind)."""
        spans = span_states(encoding.states, decisions.row, decisions.start, decisions.end)
        if decisions.kind is Kind.TYPE:
            return torch.cat((spans, self.earlier(self.tensor(decisions.earlier))), 1)

        shows_marks = self.settings.entity_labels or decisions.kind is Kind.ROLE
        marks = self.mark(self.tensor(decisions.mark * shows_marks))
        labels = marks + self.layer(self.tensor(decisions.layer))
        if decisions.kind is Kind.TAG:
            return torch.cat((spans, labels), 1)

        # Equation 15: both embeddings, the entity's label, and the dependency between the two.
        trigger_spans = np.array([asked.trigger for asked in decisions.passes])
        starts, ends = trigger_spans[decisions.pass_index].T
        triggers = span_states(encoding.states, decisions.row, starts, ends)
        dependencies = self.dependency(self.tensor(self._dependency_ids(encoding, decisions)))
        event_types = self.event(self.tensor(decisions.event_type))
        earlier = self.earlier(self.tensor(decisions.earlier))
        return torch.cat((triggers, spans, labels, dependencies, event_types, earlier), 1)

    def _dependency_ids(self, encoding: EnvironmentEmbeddings, decisions: Decisions) -> list[int]:
        """Number the arc between each candidate and its trigger, by label and direction."""
        ids = []
        for row, asked in zip(decisions.rows, decisions.passes, strict=True):
            for candidate in map(Span, asked.starts, asked.ends):
                label, downwards = relation(encoding.syntax[row], asked.trigger, candidate)
                ids.append(2 * self.relations[label] + downwards)
        return ids


def _padded_sequences(flat: Tensor, lengths: Ints) -> Tensor:
    """Turn sequences that lie end to end into (sequences, longest, width)."""
    return pad_sequence(list(flat.split(lengths.tolist())), batch_first=True)

"""The transformer agent: a pretrained encoder, a BiLSTM, and another BiLSTM around each trigger."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from loregym.agents.extractors.blueprint import Blueprint, blueprint_of
from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.agents.extractors.decoding import Chain, Floats, greedy, likely_spans
from loregym.agents.extractors.encoders import LexicalEncoder, PretrainedEncoder, fetch_encoder
from loregym.agents.extractors.layers import Transitions
from loregym.agents.extractors.network import Network, Text
from loregym.agents.extractors.rollouts import Answers
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.extractors.trunk import Shape, States, Trunk
from loregym.corpora.annotations import Window
from loregym.envs.events.decisions import Extraction, Kind
from loregym.envs.events.process import Process


class TransformerNetwork(Network[States]):
    def __init__(self, process: Process, settings: TransformerSettings, blueprint: Blueprint) -> None:
        super().__init__()
        self.threshold, actions = settings.threshold, len(process.actions.names)
        self.encoder = PretrainedEncoder(settings, blueprint) if blueprint.encoder else LexicalEncoder()
        dropouts = (settings.dropout, settings.word_dropout)
        shape = Shape(
            self.encoder.width, settings.hidden, blueprint.radius, *dropouts, settings.entity_labels
        )
        self.trunk = Trunk(process, blueprint.words, shape)
        self.outputs = nn.ModuleList(nn.Linear(self.trunk.width, actions) for _ in range(Kind.NOTHING))
        self.transitions = Transitions(actions)
        self.rivalry = Rivalry(process)

    @staticmethod
    def plan(settings: TransformerSettings, windows: Sequence[Window]) -> tuple[Blueprint, dict[str, Tensor]]:
        described, weights = fetch_encoder(settings)
        return blueprint_of(windows, **described), weights

    def remember(self, texts: Sequence[Text]) -> None:
        self.encoder.remember([text.tokens for text in texts])

    def read(self, texts: Sequence[Text]) -> States:
        return self.trunk.read(texts, self.encoder([text.tokens for text in texts]))

    def focus(self, reading: States, found: Sequence[Extraction]) -> States:
        return self.trunk.focus(reading, found)

    def scores(self, reading: States, decisions: Decisions, previous: Ints) -> Tensor:
        return self._own(reading, decisions) + self.transitions(previous)

    def choose(self, reading: States, decisions: Decisions, noise: Floats) -> Ints:
        own, after = self._chain(reading, decisions)
        return greedy(decisions, Chain(own + noise, after))

    def answer(self, reading: States, decisions: Decisions) -> Answers:
        return likely_spans(decisions, self._chain(reading, decisions), self.threshold)

    def _own(self, reading: States, decisions: Decisions) -> Tensor:
        return self.rivalry(self.outputs[decisions.kind](self.trunk(reading, decisions)), decisions)

    def _chain(self, reading: States, decisions: Decisions) -> Chain:
        return Chain(self._own(reading, decisions).numpy(force=True), self.transitions.table())


class Rivalry(nn.Module):
    """Makes the places of a pass compete for a label, as strongly as the data asks.

    A label's log-odds fall by `strength * log(1 + its odds elsewhere)`. At strength 1 that is a softmax over
    the places, which suits a label that occurs about once, and at 0 the places are independent.
    """

    begins: Tensor

    def __init__(self, process: Process) -> None:
        super().__init__()
        begins = ~np.isin(range(len(process.actions.names)), [0, *process.actions.inside])
        self.register_buffer("begins", torch.tensor(begins), persistent=False)
        self.strength = nn.Parameter(torch.zeros(len(begins)))

    def forward(self, logits: Tensor, decisions: Decisions) -> Tensor:
        if decisions.lengths.max() == 1:
            return logits
        offered, passes = (
            torch.as_tensor(x, device=logits.device) for x in (decisions.offered, decisions.in_pass)
        )
        labels = (offered.any(0) & self.begins).nonzero()[:, 0]
        odds = (logits[:, labels] - logits[:, :1]).clamp(-15, 15).exp() * offered[:, labels]
        # The sum of the others, without taking a large number from a sum that it dominates.
        shape, index = (len(decisions.passes), len(labels)), passes[:, None].expand_as(odds)
        most = odds.detach().new_zeros(shape).scatter_reduce(0, index, odds.detach(), "amax")
        leads = odds == most.index_select(0, passes)
        rest, led = (odds.new_zeros(shape).index_add(0, passes, odds * m) for m in (~leads, leads))
        others = rest.index_select(0, passes) - odds * ~leads + (led.index_select(0, passes) - odds * leads)
        strength = RIVALRY + RIVALRY_RATE * self.strength[labels]
        return logits.index_add(1, labels, -strength * others.clamp(min=0).log1p())


import os

RIVALRY, RIVALRY_RATE = float(os.environ.get("RIV", 1)), float(os.environ.get("RIVR", 1))

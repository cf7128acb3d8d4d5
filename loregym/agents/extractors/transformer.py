"""The transformer agent: a pretrained encoder, a BiLSTM, and another BiLSTM around each trigger."""

from collections.abc import Sequence

from torch import Tensor, nn

from loregym.agents.extractors.competition import LabelCompetition
from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.agents.extractors.decoding import Chain, Floats, greedy, likely_spans
from loregym.agents.extractors.encoders import LexicalEncoder, PretrainedEncoder, fetch_encoder
from loregym.agents.extractors.layers import TagTransitions
from loregym.agents.extractors.network import Network, Text
from loregym.agents.extractors.rollouts import Answers
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.extractors.spec import NetworkSpec, network_spec
from loregym.agents.extractors.trunk import Shape, Trunk, TrunkStates
from loregym.corpora.annotations import Window
from loregym.envs.events.decisions import Extraction, Kind
from loregym.envs.events.process import Process


class TransformerNetwork(Network[TrunkStates]):
    def __init__(self, process: Process, settings: TransformerSettings, spec: NetworkSpec) -> None:
        super().__init__()
        self.threshold = settings.threshold
        actions = len(process.actions.names)
        self.encoder = PretrainedEncoder(settings, spec) if spec.encoder else LexicalEncoder()
        dropouts = (settings.dropout, settings.word_dropout)
        shape = Shape(
            self.encoder.width, settings.hidden, spec.radius, *dropouts, settings.entity_labels
        )
        self.trunk = Trunk(process, spec.words, shape)
        self.outputs = nn.ModuleList(
            nn.Linear(self.trunk.width, actions) for _ in range(Kind.NOTHING)
        )
        self.transitions = TagTransitions(process.actions)
        self.rivalry = LabelCompetition(process)  # Stored tensors have this name.

    @staticmethod
    def plan(
        settings: TransformerSettings, windows: Sequence[Window]
    ) -> tuple[NetworkSpec, dict[str, Tensor]]:
        described, weights = fetch_encoder(settings)
        return network_spec(windows, **described), weights

    def remember(self, texts: Sequence[Text]) -> None:
        self.encoder.remember([text.tokens for text in texts])

    def frozen_features(self, texts: Sequence[Text]) -> Sequence[Tensor]:
        return self.encoder([text.tokens for text in texts], frozen_only=True)

    def read(self, texts: Sequence[Text]) -> TrunkStates:
        return self.trunk.read(texts, self.encoder([text.tokens for text in texts]))

    def focus(self, reading: TrunkStates, found: Sequence[Extraction]) -> TrunkStates:
        return self.trunk.focus(reading, found)

    def scores(self, reading: TrunkStates, decisions: Decisions, previous: Ints) -> Tensor:
        return self._emissions(reading, decisions) + self.transitions(previous)

    def choose(self, reading: TrunkStates, decisions: Decisions, noise: Floats) -> Ints:
        emissions, transitions = self._chain(reading, decisions)
        return greedy(decisions, Chain(emissions + noise, transitions))

    def answer(self, reading: TrunkStates, decisions: Decisions) -> Answers:
        return likely_spans(decisions, self._chain(reading, decisions), self.threshold)

    def _emissions(self, reading: TrunkStates, decisions: Decisions) -> Tensor:
        logits = self.outputs[decisions.kind](self.trunk(reading, decisions))
        return self.rivalry(logits, decisions, self.trunk.rivals(reading, decisions))

    def _chain(self, reading: TrunkStates, decisions: Decisions) -> Chain:
        return Chain(
            self._emissions(reading, decisions).numpy(force=True), self.transitions.table()
        )

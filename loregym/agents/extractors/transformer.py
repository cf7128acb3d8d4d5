"""The transformer agent: a pretrained encoder, a BiLSTM, and another BiLSTM around each trigger."""

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor, nn

from loregym.agents.extractors.batches import KINDS, Answers, Decisions, Floats, Ints
from loregym.agents.extractors.decoding import ChainScores, Option, greedy, likely_spans, spans_over
from loregym.agents.extractors.encoders import LexicalEncoder, PretrainedEncoder, fetch_encoder
from loregym.agents.extractors.layers import LabelCompetition, TagTransitions, with_prior
from loregym.agents.extractors.network import Network, NetworkInput, NetworkSpec, network_spec
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.extractors.trunk import Trunk, TrunkConfig, TrunkStates
from loregym.agents.extractors.type_names import TypeNamePrior
from loregym.corpora.annotations import Window
from loregym.envs.events.decisions import Extraction
from loregym.envs.events.process import DecisionProcess
from loregym.linear import set_batch_invariant


class TransformerNetwork(Network[TrunkStates]):
    """Scores actions with a linear layer for each kind of decision, over an encoder and a trunk.

    Places then compete for each label, and each action adds to the scores of the next.
    """

    TABLES: ClassVar = {
        "trunk.words.weight": ("words",),
        "trunk.given.weight": ("marks",),
        "trunk.tag_mark.weight": ("marks",),
        "trunk.mark.weight": ("marks",),
        "trunk.candidate.mark.weight": ("marks",),
        "trunk.earlier_type.weight": ("actions",),
        "trunk.event.weight": ("event types",),
        **{f"outputs.{kind:d}.weight": ("actions",) for kind in KINDS},
        **{f"outputs.{kind:d}.bias": ("actions",) for kind in KINDS},
        "transitions.weight": ("actions", "actions"),
        "rivalry.relief": ("actions",),
    }

    def __init__(
        self, process: DecisionProcess, settings: TransformerSettings, spec: NetworkSpec
    ) -> None:
        super().__init__(process, settings, spec)
        self.threshold = settings.threshold
        self.unseen_penalty = settings.policy_penalty
        self.encoder = PretrainedEncoder(settings, spec) if spec.encoder else LexicalEncoder()
        config = TrunkConfig(
            feature_width=self.encoder.width,
            hidden=settings.hidden,
            radius=spec.radius,
            dropout=settings.dropout,
            word_dropout=settings.word_dropout,
            entity_labels=settings.entity_labels,
        )
        self.trunk = Trunk(process, spec.words, config)
        action_count = len(process.actions.names)
        self.outputs = nn.ModuleList(nn.Linear(self.trunk.width, action_count) for _ in KINDS)
        self.transitions = TagTransitions(process.actions)
        self.rivalry = LabelCompetition(process)  # Stored tensors have this name.
        # Q values are no log-odds, and take no prior.
        reads_names = settings.name_weight and process.types and not settings.learns_values
        self.names = TypeNamePrior(process, settings.name_weight) if reads_names else None

    @staticmethod
    def prepare(
        settings: TransformerSettings, windows: Sequence[Window]
    ) -> tuple[NetworkSpec, dict[str, Tensor]]:
        spec_fields, weights = fetch_encoder(settings)
        return network_spec(windows, **spec_fields), weights

    def precompute(self, texts: Sequence[NetworkInput], to_train_on: bool) -> None:
        self.encoder.precompute([text.tokens for text in texts], to_train_on)

    def set_int8(self, wanted: bool) -> None:
        set_batch_invariant(self, self.encoder.set_int8(wanted))

    def frozen_features(self, texts: Sequence[NetworkInput]) -> Sequence[Tensor]:
        return self.encoder([text.tokens for text in texts], frozen_only=True)

    def encode(self, texts: Sequence[NetworkInput]) -> TrunkStates:
        features = self.encoder([text.tokens for text in texts])
        return self.trunk.encode(texts, features)

    def encode_triggers(self, encoding: TrunkStates, found: Sequence[Extraction]) -> TrunkStates:
        return self.trunk.encode_triggers(encoding, found)

    def scores(self, encoding: TrunkStates, decisions: Decisions, previous: Ints) -> Tensor:
        return self._emissions(encoding, decisions) + self.transitions(previous)

    def explore(self, encoding: TrunkStates, decisions: Decisions, noise: Floats) -> Ints:
        emissions, transitions = self._chain(encoding, decisions)
        return greedy(decisions, ChainScores(emissions + noise, transitions))

    def decode(self, encoding: TrunkStates, decisions: Decisions) -> Answers:
        return likely_spans(decisions, self._chain(encoding, decisions), self.threshold)

    def options(self, encoding: TrunkStates, decisions: Decisions, floor: float) -> list[Option]:
        return spans_over(decisions, self._chain(encoding, decisions), floor)

    def _emissions(self, encoding: TrunkStates, decisions: Decisions) -> Tensor:
        logits = self.outputs[decisions.kind](self.trunk(encoding, decisions))
        logits = with_prior(logits, decisions, self.unseen_penalty)
        if self.names:
            logits = self.names(logits, decisions, encoding.words)
        groups = self.trunk.competition_groups(encoding, decisions)
        return self.rivalry(logits, decisions, groups)

    def _chain(self, encoding: TrunkStates, decisions: Decisions) -> ChainScores:
        emissions = self._emissions(encoding, decisions).numpy(force=True)
        return ChainScores(emissions, self.transitions.table())

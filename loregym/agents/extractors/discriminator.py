"""GAIL's discriminator for whole windows: the reward wrappers' heads, on top of a trunk."""

from collections.abc import Sequence

from torch import Tensor, nn

from loregym.agents.extractors.batches import TrainingBatch
from loregym.agents.extractors.layers import (
    DeviceModule,
    LabelCompetition,
    embedding,
    span_states,
    with_prior,
)
from loregym.agents.extractors.network import NetworkInput
from loregym.agents.extractors.settings import WindowDiscriminatorSettings
from loregym.agents.extractors.trunk import Trunk, TrunkConfig, TrunkStates
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Extraction, Kind
from loregym.envs.events.process import DecisionProcess
from loregym.linear import quickened
from loregym.wrappers.discriminator import Discriminator


class WindowDiscriminator(DeviceModule):
    """Judges all the decisions of a window at once. It shares no weight with the agent.

    The trunk and the heads' hidden layer learn the few features that the common event types need,
    and a rare trigger's word is lost on the way through them. The right type then earns no more
    than a wrong one. With `shortcut`, that word reaches the head for types in one layer.
    """

    def __init__(
        self,
        process: DecisionProcess,
        settings: WindowDiscriminatorSettings,
        words: Sequence[str],
        feature_width: int,
        radius: int,
        unseen_penalty: float,
    ) -> None:
        super().__init__()
        self.unseen_penalty = unseen_penalty
        config = TrunkConfig(
            feature_width=feature_width,
            hidden=settings.hidden,
            radius=radius,
            dropout=settings.dropout,
            word_dropout=settings.dropout / 3,
        )
        self.trunk = quickened(Trunk(process, words, config))
        width = self.trunk.width
        action_count = len(process.actions.names)
        # An unseen pair is never right in training, so a head needs no weights for one.
        seen_only = process.schema.without_unseen_pairs()
        heads = feedback.head_actions(DecisionProcess(seen_only, process.goal))
        self.rivalry = LabelCompetition(process)  # Stored tensors have this name.
        self.previous = embedding(action_count, width)
        hidden = () if settings.shortcut else (settings.hidden,)
        self.discriminator = Discriminator(
            width, action_count, len(heads), hidden, 0.0, head_actions=heads
        )
        self.shortcut = _shortcut(self.trunk.input_width, width) if settings.shortcut else None

    def forward(
        self,
        texts: Sequence[NetworkInput],
        features: Sequence[Tensor],
        found: Sequence[Extraction],
        batches: Sequence[TrainingBatch],
    ) -> list[Tensor]:
        """Return, for each batch, the logit of D for each action: (decisions, actions)."""
        states = self.trunk.encode(texts, features)
        states = self.trunk.encode_triggers(states, found)
        return [self._logits(states, batch) for batch in batches]

    def _logits(self, states: TrunkStates, batch: TrainingBatch) -> Tensor:
        decisions = batch.decisions
        inputs = self.trunk(states, decisions) + self.previous(self.tensor(batch.previous))
        if self.shortcut and decisions.kind is Kind.TYPE:
            words = span_states(states.inputs, decisions.row, decisions.start, decisions.end)
            inputs = inputs + self.shortcut(words)

        # Another order of the rows would round the gradients otherwise, and change seeded runs.
        heads = feedback.discriminator_heads(decisions.kind, decisions.event_type)
        order = heads.argsort(kind="stable")
        by_head = self.discriminator(inputs.index_select(0, self.tensor(order)), heads[order])
        logits = by_head.index_select(0, self.tensor(order.argsort()))
        logits = with_prior(logits, decisions, self.unseen_penalty)

        groups = self.trunk.competition_groups(states, decisions)
        return self.rivalry(logits, decisions, groups)


def _shortcut(input_width: int, width: int) -> nn.Module:
    # At unit variance, a word that is met once in an epoch moves the weights far enough.
    normalise = nn.LayerNorm(input_width, elementwise_affine=False)
    return nn.Sequential(normalise, nn.Linear(input_width, width), nn.GELU())

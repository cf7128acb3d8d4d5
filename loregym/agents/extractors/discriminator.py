"""A discriminator for whole windows: the wrappers' heads, over BiLSTMs."""

from collections.abc import Sequence

from torch import Tensor

from loregym.agents.extractors.batches import TrainingBatch
from loregym.agents.extractors.competition import LabelCompetition
from loregym.agents.extractors.layers import Module, embedding
from loregym.agents.extractors.network import Text
from loregym.agents.extractors.settings import DiscriminatorSettings
from loregym.agents.extractors.trunk import Shape, Trunk
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Extraction
from loregym.envs.events.process import Process
from loregym.linear import quickened
from loregym.wrappers.discriminator import Discriminator


class WindowDiscriminator(Module):
    """Judges all the decisions of a window at once. It shares no weight with the agent."""

    def __init__(
        self,
        process: Process,
        settings: DiscriminatorSettings,
        words: Sequence[str],
        features: int,
        radius: int,
    ) -> None:
        super().__init__()
        shape = Shape(features, settings.hidden, radius, settings.dropout, settings.dropout / 3)
        self.trunk = quickened(Trunk(process, words, shape))
        actions = len(process.actions.names)
        heads = feedback.head_actions(process)
        self.rivalry = LabelCompetition(process)  # Stored tensors have this name.
        self.previous = embedding(actions, self.trunk.width)
        self.discriminator = Discriminator(
            self.trunk.width, actions, len(heads), (settings.hidden,), 0.0, head_actions=heads
        )

    def forward(
        self,
        texts: Sequence[Text],
        features: Sequence[Tensor],
        found: Sequence[Extraction],
        batches: Sequence[TrainingBatch],
    ) -> list[Tensor]:
        """For each batch, the logit of D for each action: (decisions, actions)."""
        states = self.trunk.focus(self.trunk.read(texts, features), found)
        all_logits = []
        for decisions, _, previous, _ in batches:
            heads = feedback.discriminator_heads(decisions.kind, decisions.event_type)
            order = heads.argsort(kind="stable")
            inputs = self.trunk(states, decisions) + self.previous(self.tensor(previous))
            by_head = self.discriminator(inputs.index_select(0, self.tensor(order)), heads[order])
            logits = by_head.index_select(0, self.tensor(order.argsort()))
            groups = self.trunk.rivals(states, decisions)
            all_logits.append(self.rivalry(logits, decisions, groups))
        return all_logits

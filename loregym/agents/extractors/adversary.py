"""The GAIL reward for whole windows: the wrappers' discriminator and objective, over a BiLSTM of its own."""

from collections.abc import Sequence

from torch import Tensor

from loregym.agents.extractors.layers import Module, embedding
from loregym.agents.extractors.lessons import Lesson
from loregym.agents.extractors.network import Text
from loregym.agents.extractors.rivalry import Rivalry
from loregym.agents.extractors.settings import AdversarySettings
from loregym.agents.extractors.trunk import Shape, Trunk
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Extraction
from loregym.envs.events.process import Process
from loregym.linear import quickened
from loregym.wrappers.discriminator import Discriminator


class Adversary(Module):
    """It shares no weight with the agent, and passes it no gradient."""

    def __init__(
        self,
        process: Process,
        settings: AdversarySettings,
        words: Sequence[str],
        features: int,
        radius: int,
    ) -> None:
        super().__init__()
        dropout = settings.dropout
        shape = Shape(features, settings.hidden, radius, dropout, dropout / 3)
        self.trunk = quickened(Trunk(process, words, shape))
        actions = len(process.actions.names)
        heads = feedback.head_actions(process)
        self.rivalry = Rivalry(process)
        self.previous = embedding(actions, self.trunk.width)
        self.discriminator = Discriminator(
            self.trunk.width, actions, len(heads), (settings.hidden,), 0.0, head_actions=heads
        )

    def forward(
        self,
        texts: Sequence[Text],
        features: Sequence[Tensor],
        found: Sequence[Extraction],
        lessons: Sequence[Lesson],
    ) -> list[Tensor]:
        """For each lesson, the logit of D for each action: (decisions, actions)."""
        states, logits = self.trunk.focus(self.trunk.read(texts, features), found), []
        for decisions, _, previous, _ in lessons:
            heads = feedback.discriminator_heads(decisions.kind, decisions.event_type)
            order = heads.argsort(kind="stable")
            inputs = self.trunk(states, decisions) + self.previous(self.tensor(previous))
            in_order = self.discriminator(inputs.index_select(0, self.tensor(order)), heads[order])
            own = in_order.index_select(0, self.tensor(order.argsort()))
            logits.append(self.rivalry(own, decisions, self.trunk.rivals(states, decisions)))
        return logits

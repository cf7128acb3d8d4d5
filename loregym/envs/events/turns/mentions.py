"""The first turn, whose reply lists the triggers and the entities."""

from collections.abc import Sequence
from itertools import chain

from loregym.corpora.annotations import Span
from loregym.corpora.schema import TRIGGER
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import Episode
from loregym.envs.events.quotes import Quotes
from loregym.envs.events.turns.turn import Answer, ExtractionTurn, Played
from loregym.envs.text.dialogue import (
    Turn,
    object_schema,
    quote,
)


class MentionTurn(ExtractionTurn):
    """Asks for the triggers with their types, and the entities, or those of them not given."""

    def __init__(self, episode: Episode, quotes: Quotes, can_ask: bool) -> None:
        super().__init__(episode, quotes, can_ask)
        self._labels = mention_labels(episode)
        self.keys = list(self._labels)
        self._types: dict[Span, set[int]] = {}  # each trigger's type actions

    def covers(self, asked: Pass) -> bool:
        return asked.kind in (Kind.TAG, Kind.TYPE)

    def shown(self) -> Turn:
        lines = self.context()
        if self._found.entities:
            lines.append(f"Given entities: {quote(self._cited(self._found.entities, 'type'))}")
        if self._found.events:
            triggers = [(event.trigger, event.type) for event in self._found.events]
            lines.append(f"Given triggers: {quote(self._cited(triggers, 'type'))}")
        lines.append(f"List its {' and '.join(self.keys)}.")
        lists = {key: self._list_schema("type", labels) for key, labels in self._labels.items()}
        return Turn("\n".join(lines), object_schema(lists), "mentions")

    def take(self, answer: Answer, faults: list[str]) -> None:
        items = {
            key: list(self._items(answer.get(key, ()), "type", labels, faults))
            for key, labels in self._labels.items()
        }
        for item in chain(*items.values()):
            self._note_doubt(item, item.spans[0], item.label)
        for (span, *_), label, _ in items.get("triggers", ()):
            types = self._types.setdefault(span, set())
            if not types or self._process.schema.multi_type:
                types.add(self._process.types[label])
            elif self._process.types[label] not in types:
                faults.append(f"The trigger {self._excerpt(span)} can have only one type.")
        entities: dict[Span, str] = {}
        for (span, *_), label, _ in items.get("entities", ()):
            if entities.setdefault(span, label) != label:
                faults.append(f"The entity {self._excerpt(span)} can have only one type.")
        triggers = [(span, TRIGGER) for span in sorted(self._types)]
        self._unplaced = triggers + sorted(entities.items())

    def actions(self, asked: Pass) -> Sequence[int]:
        if asked.kind is Kind.TAG:
            return self._tags(asked)
        types = self._types[Span(asked.starts[0], asked.ends[0])]
        return [min(types.intersection(self._offered(asked.menus[0])), default=0)]

    def withdraw(self, trigger: Span, type_action: int) -> None:
        self._types[trigger].remove(type_action)

    def answer_for(self, played: Played) -> Answer:
        actions = self._process.actions
        found: dict[str, list[tuple[Span, str]]] = {"triggers": [], "entities": []}
        for asked, taken in played:
            if asked.kind is Kind.TAG:
                found["entities"] += [pair for pair in actions.spans(taken) if pair[1] != TRIGGER]
            elif taken[0]:
                trigger = Span(asked.starts[0], asked.ends[0])
                found["triggers"].append((trigger, actions.labels[taken[0]]))
        return {key: self._cited(found[key], "type") for key in self.keys}


def mention_labels(episode: Episode) -> dict[str, list[str]]:
    """Return the types of triggers and of entities, for those of the two that a player marks."""
    process = episode.process
    labels = {
        "triggers": list(process.types),
        "entities": [label for label in process.tags if label != TRIGGER],
    }
    return {key: names for key, names in labels.items() if names}

"""Who answers yes or no about a label: an annotator that is simulated from the gold, or a model."""

import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from loregym.corpora.annotations import Span, Window
from loregym.corpora.layers import Labelled
from loregym.corpora.schema import TRIGGER, Schema, answer_entities, tag_labels
from loregym.envs.events.decisions import NO_TRIGGER, Kind
from loregym.errors import LoregymError
from loregym.wiki_cache.model import Prompt, QAModel

ANNOTATOR = "annotator"
MAX_NAMED_TYPES = 8  # A question about a trigger lists the event types, up to this many.
_WORDINGS = {"whole": "Is {} {}?", "first": "Does {} begin {}?", "later": "Does {} continue {}?"}

YesOrNo = bool | None  # None is "unsure"
Part = Literal["whole", "first", "later"]


class Claim(NamedTuple):
    """What a question asks to be confirmed: that a span has a label.

    A tag's claim is about one token, as the `first` of a labelled span or as a `later` one.
    `trigger` and `event_type` name the event in which a role is claimed.
    """

    kind: Kind
    span: Span
    label: str
    part: Part = "whole"
    trigger: Span = NO_TRIGGER
    event_type: str = ""

    def follows_from(self, span: Span, label: str) -> bool:
        """Tell whether the claim holds if this span has this label."""
        if label != self.label:
            return False
        if self.part == "first":
            return span.start == self.span.start
        if self.part == "later":
            return span.start < self.span.start < span.end
        return span == self.span


class EventOracle(Protocol):
    """Answers claims about windows. The same claim about the same text gets the same answer."""

    provenance: str
    reveals: list[str]

    def answers(self, questions: Sequence[tuple[Window, Claim]]) -> list[YesOrNo]:
        """Answer each claim about its window."""


def load_event_oracle(oracle: str, noise: float, unsure: float, schema: Schema) -> EventOracle:
    """Return the oracle that an env's arguments name."""
    if oracle == ANNOTATOR:
        return Annotator(noise, unsure, tags_answers=bool(schema.answer_types))
    if noise or unsure:
        raise LoregymError(
            f"noise and unsure are rates of the simulated annotator; leave them out with {oracle}"
        )
    return ModelOracle(QAModel(oracle), schema)


class Annotator:
    """Answers from the gold, but is `unsure` of some claims, and wrong on `noise` of the rest.

    Which claims those are follows from a hash of the text and the claim, and from no seed.
    """

    def __init__(self, noise: float = 0.0, unsure: float = 0.0, tags_answers: bool = False) -> None:
        self._tags_answers = tags_answers  # see `Schema.answer_types`
        self._noise = noise
        self._unsure = unsure
        self.provenance = f"annotator simulated from the gold, noise {noise:g}, unsure {unsure:g}"
        self.reveals = ["gold"]

    def answers(self, questions: Sequence[tuple[Window, Claim]]) -> list[YesOrNo]:
        """Answer each claim about its window."""
        return [self._answer(window, claim) for window, claim in questions]

    def _answer(self, window: Window, claim: Claim) -> YesOrNo:
        gold = _gold_labels(window, claim, self._tags_answers)
        is_true = any(claim.follows_from(*labelled) for labelled in gold)
        if not (self._noise or self._unsure):
            return is_true
        doubt, slip = _draws(window, claim)
        return None if doubt < self._unsure else is_true != (slip < self._noise)


def _gold_labels(window: Window, claim: Claim, tags_answers: bool) -> list[Labelled]:
    """List the gold's labelled spans of the kind that the claim is about."""
    if claim.kind is Kind.TAG:
        answers = answer_entities(window) if tags_answers else []
        return tag_labels(window.events, [*window.entities, *answers])
    if claim.kind is Kind.TYPE:
        return [(event.trigger, event.type) for event in window.events]
    events = [event for event in window.events if event[:2] == (claim.trigger, claim.event_type)]
    return [argument for event in events for argument in event.arguments]


def _draws(window: Window, claim: Claim) -> tuple[float, float]:
    """Return two numbers that are uniform from 0 to 1, and fixed for a claim about a text."""
    digest = hashlib.blake2b(json.dumps([window.tokens, claim]).encode(), digest_size=8).digest()
    return int.from_bytes(digest[:4]) / 2**32, int.from_bytes(digest[4:]) / 2**32


class ModelOracle:
    """Puts each claim to a question-answering model, as a question about its sentence.

    It reads only the tokens and the schema's names. A reply that is neither yes nor no is "unsure".
    """

    def __init__(self, model: QAModel, schema: Schema) -> None:
        self._model = model
        self._event_types = list(schema.roles)
        self.provenance = f"model {model.identity}, on the sentence"
        self.reveals: list[str] = []

    def answers(self, questions: Sequence[tuple[Window, Claim]]) -> list[YesOrNo]:
        """Answer each claim about its window. Replies are cached on disk."""
        replies = self._model.ask([self.prompt(window, claim) for window, claim in questions])
        first_words = (re.split(r"\W", reply.strip().lower())[0] for reply in replies)
        return [{"yes": True, "no": False}.get(word) for word in first_words]

    def prompt(self, window: Window, claim: Claim) -> Prompt:
        """Return the question about a claim, with the sentences that hold its spans."""
        spans = [claim.span, claim.trigger] if claim.event_type else [claim.span]
        context = window.words(_sentences_around(window, spans))
        question = self._question(window, claim)
        if self._model.is_unifiedqa:
            return Prompt(question, context)
        return Prompt(f"\n\n{question} Answer yes or no.", context, unified=False)

    def _question(self, window: Window, claim: Claim) -> str:
        quoted = f'"{window.words(claim.span)}"'
        label = _in_words(claim.label)
        if claim.kind is Kind.TYPE:
            return f'Does {quoted} express an event of the type "{label}"?'
        if claim.kind is Kind.ROLE:
            event = f'{_in_words(claim.event_type)} event "{window.words(claim.trigger)}"'
            thing = f"the {label} in the {event}"
        elif claim.label == TRIGGER:
            thing = f"a phrase that expresses {self._any_event()}"
        else:
            thing = f'a mention of the type "{label}"'
        return _WORDINGS[claim.part].format(quoted, thing)

    def _any_event(self) -> str:
        if len(self._event_types) > MAX_NAMED_TYPES:
            return "an event"
        names = " or ".join(f'"{_in_words(name)}"' for name in self._event_types)
        return f"an event of the type {names}"


def _in_words(label: str) -> str:
    """Spell a label, such as `Life:Be-Born` or `PhishingAttack`, as plain words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    return " ".join(re.split(r"[\W_]+", spaced)).strip().lower()


def _sentences_around(window: Window, spans: Sequence[Span]) -> Span:
    """Return the shortest run of whole sentences that holds the spans."""
    edges = sorted({0, *window.sentence_starts, len(window.tokens)})
    first = bisect_right(edges, min(span.start for span in spans)) - 1
    last = bisect_right(edges, max(span.end for span in spans) - 1)
    return Span(edges[first], edges[last])

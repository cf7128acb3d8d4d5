"""What an extractor finds in plain text, corrected by a person's answers."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from loregym.agents.confidence import Confidences
from loregym.agents.extractors import candidates
from loregym.agents.rollouts import Player, Rollout
from loregym.corpora.annotations import Argument, Entity, Event, Proposal, Window
from loregym.corpora.answers import Answer, AnswerIndex
from loregym.corpora.formats.faults import quote
from loregym.corpora.formats.format import note_on
from loregym.errors import printable
from loregym.evaluation.reliability import confident
from loregym.inference.documents import InputDocument
from loregym.inference.extractor import Finding, TextExtractor


class _AnsweredPlayer:
    """Plays as another player does, but for the decisions that an answer has settled."""

    def __init__(self, player: Player, answers: AnswerIndex) -> None:
        self.process = player.process
        self._player = player
        self._answers = answers

    def play(self, windows: Sequence[Window]) -> list[Rollout]:
        known = [self._answers.known(window) for window in windows]
        return candidates.play(self._player, windows, known)


@dataclass(frozen=True, kw_only=True)
class _ConfirmedConfidences(Confidences):
    """What the person confirmed has a confidence of 1, whatever calibration would make of it."""

    others: Confidences
    known: Mapping[Proposal, bool]

    def entity(self, entity: Entity) -> float:
        return self.others.entity(entity)

    def trigger(self, event: Event) -> float:
        return max(self.others.trigger(event), self._confirmed(event))

    def event(self, event: Event) -> float:
        return max(self.others.event(event), self._confirmed(event))

    def argument(self, event: Event, argument: Argument) -> float:
        return max(self.others.argument(event, argument), self._confirmed(event, argument))

    def _confirmed(self, event: Event, argument: Argument | None = None) -> float:
        return float(self.known.get(_proposal(event, argument), False))


def corrected_findings(
    extractor: TextExtractor, documents: Iterable[InputDocument], answers: AnswerIndex
) -> Iterator[Finding]:
    """Yield what `extractor.find` does, under the answers. Then warn of any that had no effect."""
    player = _AnsweredPlayer(extractor.player, answers)
    unfiltered = replace(extractor, player=player, min_confidence=0.0)
    unmet = set(answers)
    doc_ids = set()
    unwritten = []
    for passage, confidences in unfiltered.find(documents):
        doc_ids.add(passage.doc_id)
        window = passage.window
        if window:
            known = answers.known(window)
            unmet.difference_update(answer for _, answer in answers.within(window))
            unwritten += _unwritten(window, known)
            confidences = _ConfirmedConfidences({}, others=confidences, known=known)
            window = confident(window, confidences, extractor.min_confidence)
        yield Finding(passage._replace(window=window), confidences)

    lapsed = [answer for answer in answers if answer in unmet and answer.window.doc_id in doc_ids]
    _warn(lapsed, "Not applied, since the document no longer has the answer's sentence")
    _warn(unwritten, "Confirmed but not written, since this run cannot give it there")


def _proposal(event: Event, argument: Argument | None = None) -> Proposal:
    """An argument that is an event is asked about by its trigger alone."""
    return Proposal(event.trigger, event.type, argument and Argument(*argument))


def _unwritten(window: Window, known: Mapping[Proposal, bool]) -> list[Answer]:
    written = {
        _proposal(event, argument)
        for event in window.events
        for argument in (None, *event.arguments)
    }
    confirmed = [proposal for proposal, is_right in known.items() if is_right]
    return [Answer(window, proposal, True) for proposal in confirmed if proposal not in written]


def _warn(answers: Sequence[Answer], about: str) -> None:
    places = []
    for window, proposal, _ in answers:
        span, label = proposal.argument or (proposal.trigger, proposal.type)
        places.append(f"{label} {quote(window.text(span))} in {window.doc_id}")
    for note in note_on(places, about):
        logging.getLogger("loregym").warning("%s", printable(note))

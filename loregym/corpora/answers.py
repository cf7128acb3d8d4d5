"""A person's answers to yes-or-no questions, which label a text only in part.

An answer says nothing of any label but its own. So it is never part of a corpus's splits, where a
missing event means that there is none.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from loregym.corpora.annotations import Argument, Entity, Event, Proposal, Span, Window
from loregym.corpora.overlap import Fingerprint, copied_windows, letters

Tokens = tuple[str, ...]


class Answer(NamedTuple):
    """An answer says whether a proposal is right.

    Attributes:
        window: The sentences that hold the proposal, with any entities that the agent was given.
        proposal: What was asked, with its spans counted in that window.
        is_right: What the person said. It is None if they skipped the question.
    """

    window: Window
    proposal: Proposal
    is_right: bool | None

    @classmethod
    def about(cls, window: Window, proposal: Proposal, is_right: bool | None) -> "Answer":
        """Make an answer that keeps only those sentences of a window which the proposal needs."""
        kept = sentences_of(window, proposal)
        entities = [
            Entity(_moved(span, -kept.start), entity_type)
            for span, entity_type in window.entities
            if kept.start <= span.start and span.end <= kept.end
        ]
        starts = [start for start in window.sentence_starts if kept.start <= start < kept.end]
        excerpt = Window(
            window.id,
            window.doc_id,
            window.tokens[kept.start : kept.end],
            entities=tuple(entities),
            sentence_starts=tuple(start - kept.start for start in starts),
            source_text=window.text(kept),
        )
        return cls(excerpt, _shifted(proposal, -kept.start), is_right)


def sentences_of(window: Window, proposal: Proposal) -> Span:
    """Return the shortest run of whole sentences that holds all of a proposal."""
    spans = [proposal.trigger]
    if proposal.argument:
        spans.append(proposal.argument.span)
    first = min(span.start for span in spans)
    last = max(span.end for span in spans)
    holding = [span for span in window.sentences if span.start < last and first < span.end]
    return Span(holding[0].start, holding[-1].end)


def _moved(span: Span, offset: int) -> Span:
    return Span(span.start + offset, span.end + offset)


def _shifted(proposal: Proposal, offset: int) -> Proposal:
    argument = proposal.argument
    if argument:
        argument = Argument(_moved(argument.span, offset), argument.role)
    return Proposal(_moved(proposal.trigger, offset), proposal.type, argument)


def _sentence_tokens(window: Window) -> list[Tokens]:
    return [window.tokens[start:end] for start, end in window.sentences]


class AnswerIndex:
    """Finds answers by the tokens of their sentences. Of two to one question, the later counts.

    So an answer follows its sentence to any place in any file, and lapses if the sentence changes.
    """

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        self._by_first_sentence: dict[Tokens, dict[tuple[Tokens, Proposal], Answer]] = {}
        for answer in answers:
            self.add(answer)

    def add(self, answer: Answer) -> None:
        """Take an answer, in place of any earlier one to its question."""
        window = answer.window
        by_question = self._by_first_sentence.setdefault(_sentence_tokens(window)[0], {})
        by_question[window.tokens, answer.proposal] = answer

    def __iter__(self) -> Iterator[Answer]:
        for by_question in self._by_first_sentence.values():
            yield from by_question.values()

    def within(self, window: Window) -> Iterator[tuple[int, Answer]]:
        """Yield each answer whose text is in this window, after the token at which that starts."""
        for start, end in window.sentences:
            by_question = self._by_first_sentence.get(window.tokens[start:end], {})
            for (tokens, _), answer in by_question.items():
                if window.tokens[start : start + len(tokens)] == tokens:
                    yield start, answer

    def asked(self, window: Window) -> dict[Proposal, bool | None]:
        """Return each proposal in this window that was put to the person, with their answer."""
        return {
            _shifted(answer.proposal, start): answer.is_right
            for start, answer in self.within(window)
        }

    def known(self, window: Window) -> dict[Proposal, bool]:
        """Return whether each proposal is right, for those that the answers settle.

        To confirm an argument confirms its event. To deny the event overrules its arguments.
        """
        asked = self.asked(window)
        known = {}
        for proposal, is_right in asked.items():
            is_overruled = proposal.argument and asked.get(proposal.event) is False
            if is_right is None or is_overruled:
                continue
            known[proposal] = is_right
            if is_right:
                known[proposal.event] = True
        return known

    def settled(self) -> list[Answer]:
        """Return an answer for each thing that is `known`, once however often its text occurs."""
        settled = AnswerIndex()
        for answer in self:
            for proposal, is_right in self.known(answer.window).items():
                settled.add(Answer.about(answer.window, proposal, is_right))
        return list(settled)


def as_documents(answers: Sequence[Answer]) -> list[Window]:
    """Return a document for each text that has answers, by which it can be known again.

    A short text would be taken for a stock phrase if it were repeated, or had no events. So each
    comes once, with a proposed event, be it right or wrong.
    """
    by_text = {answer.window.tokens: answer for answer in answers}
    documents = []
    for number, (window, proposal, _) in enumerate(by_text.values()):
        name = f"answer {number}"
        event = Event(proposal.trigger, proposal.type)
        documents.append(replace(window, id=name, doc_id=name, events=(event,)))
    return documents


def apart_from(windows: Sequence[Window], answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers whose text is not in these windows, word for word or slightly edited."""
    if not windows or not answers:
        return list(answers)
    sentences = set().union(*map(_sentence_letters, windows))
    documents = as_documents(answers)
    copied = {window.tokens for window in copied_windows(documents, Fingerprint.of(windows))}
    return [
        answer
        for answer in answers
        if answer.window.tokens not in copied
        and sentences.isdisjoint(_sentence_letters(answer.window))
    ]


def _sentence_letters(window: Window) -> set[bytes]:
    """A corpus may cut a sentence into other tokens than plain text does."""
    return set(map(letters, _sentence_tokens(window)))

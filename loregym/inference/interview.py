"""Choosing the questions whose answers would correct the most, and putting them to a person."""

import heapq
import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from loregym.agents.extractors import candidates
from loregym.agents.extractors.candidates import Candidate
from loregym.corpora.annotations import Proposal, Window
from loregym.corpora.answers import Answer, AnswerIndex
from loregym.corpora.formats.answer_lines import MEANINGS, append_answer
from loregym.errors import LoregymError
from loregym.inference.documents import InputDocument, document_passages
from loregym.inference.extractor import TextExtractor
from loregym.inference.questions import REPLIES, Annotator, Question
from loregym.runs.calibration import Calibration

# A wrong or missing event counts as so many mistakes, since its arguments go with it.
EVENT_WEIGHT = 4
BATCH_WINDOWS = 256


class _BestQuestion(NamedTuple):
    """A window's most useful question, and how many mistakes its answer is expected to correct."""

    usefulness: float
    window: Window
    proposal: Proposal


class Interview:
    """Asks about an extractor's doubts, and adds each answer to `answers` and to its file."""

    def __init__(self, extractor: TextExtractor, answers: AnswerIndex, path: Path) -> None:
        self._extractor = extractor
        self._calibration = extractor.calibration or Calibration()
        self._answers = answers
        self._path = path

    def ask(self, documents: Iterable[InputDocument], total: int, annotator: Annotator) -> None:
        """Put up to `total` questions. Each is the most useful one, given the answers before it."""
        # No more windows than questions can be needed, however long the text is.
        waiting = heapq.nlargest(total, self._first_questions(documents), key=_usefulness)
        asked: list[Question] = []
        while len(asked) < total:
            best = self._take_best(waiting)
            if best is None:
                logging.getLogger("loregym").warning("There is nothing more to ask about.")
                return
            question = Question(best.window, best.proposal, len(asked) + 1, total)
            answered = self._put([*asked, question], annotator)
            if answered is None:
                return
            if answered is question:
                asked.append(question)
            changed = list(dict.fromkeys((question.window, answered.window)))
            waiting = [other for other in waiting if other.window is not answered.window]
            waiting += self._best_questions(changed)

    def _put(self, questions: Sequence[Question], annotator: Annotator) -> Question | None:
        """Put the last question, or an earlier one on going back. Return the one answered."""
        place = len(questions) - 1
        reply = annotator(questions[place])
        while reply == "back":
            place = max(0, place - 1)
            reply = annotator(questions[place])
        if reply == "quit":
            return None
        if reply not in REPLIES:
            raise LoregymError(f"an annotator replies {', '.join(REPLIES)}, not {reply!r}")
        question = questions[place]
        answer = Answer.about(question.window, question.proposal, MEANINGS[reply])
        append_answer(self._path, answer)
        self._answers.add(answer)
        return question

    def _take_best(self, waiting: list[_BestQuestion]) -> _BestQuestion | None:
        """Remove and return the most useful question that is still open."""
        while waiting:
            best = max(waiting, key=_usefulness)
            waiting.remove(best)
            # An answer may have come since, about the same sentence in another window.
            if not self._answers.asked(best.window):
                return best
            current = self._best_questions([best.window])
            if current and current[0].proposal == best.proposal:
                return best
            waiting += current
        return None

    def _first_questions(self, documents: Iterable[InputDocument]) -> Iterator[_BestQuestion]:
        windows = self._distinct_windows(documents)
        for batch in iter(lambda: list(islice(windows, BATCH_WINDOWS)), []):
            yield from self._best_questions(batch)

    def _distinct_windows(self, documents: Iterable[InputDocument]) -> Iterator[Window]:
        extractor = self._extractor
        cutting = (extractor.player.process, extractor.window_sentences, extractor.language)
        seen = set()
        for document in documents:
            for passage in document_passages(document, *cutting):
                if passage.window and hash(passage.window.tokens) not in seen:
                    seen.add(hash(passage.window.tokens))
                    yield passage.window

    def _best_questions(self, windows: Sequence[Window]) -> list[_BestQuestion]:
        """Read the windows under the answers so far. One with no open question is left out."""
        known = [self._answers.known(window) for window in windows]
        readings = candidates.read(self._extractor.player, windows, known)
        questions = []
        for window, reading in zip(windows, readings, strict=True):
            asked = self._answers.asked(window)
            skipped = {proposal for proposal, is_right in asked.items() if is_right is None}
            scores = {
                proposal: score
                for proposal, score in self._scores(reading.candidates).items()
                if skipped.isdisjoint((proposal, proposal.event))
            }
            if scores:
                best = max(scores, key=scores.__getitem__)
                questions.append(_BestQuestion(scores[best], window, best))
        return questions

    def _scores(self, listed: Sequence[Candidate]) -> dict[Proposal, float]:
        """The chance that the output is wrong about each candidate, times what is at stake."""
        calibration = self._calibration
        event_chances = {
            proposal: calibration.events(raw)
            for proposal, raw, _ in listed
            if proposal.argument is None
        }
        scores = {}
        for proposal, raw, is_found in listed:
            chance = event_chances.get(proposal.event, 1.0)  # A confirmed event is not listed.
            stake: float = EVENT_WEIGHT
            if proposal.argument:
                stake = chance  # An argument matters only if its event is real.
                chance = calibration.arguments(raw)
            is_written = is_found and chance >= self._extractor.min_confidence
            scores[proposal] = stake * (1 - chance if is_written else chance)
        return scores


def _usefulness(question: _BestQuestion) -> float:
    return question.usefulness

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

# A wrong or missing event counts as so many mistakes, since its arguments go with it.
EVENT_WEIGHT = 4
BATCH_WINDOWS = 256


class _BestQuestion(NamedTuple):
    """A window's most useful question, and how many mistakes its answer is expected to correct."""

    usefulness: float
    window: Window
    proposal: Proposal
    asked: dict[Proposal, bool | None]  # the window's answers, under which it was chosen


class Interview:
    """Asks about an extractor's doubts, and adds each answer to `answers` and to its file."""

    def __init__(self, extractor: TextExtractor, answers: AnswerIndex, path: Path) -> None:
        self._extractor = extractor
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
            else:
                waiting = [other for other in waiting if other.window is not answered.window]
            changed = dict.fromkeys((question.window, answered.window))
            waiting += self._best_questions(list(changed))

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
        """Remove and return the most useful question. A window with newer answers is read again."""
        while waiting:
            best = max(waiting, key=_usefulness)
            waiting.remove(best)
            if best.asked == self._answers.asked(best.window):
                return best
            waiting += self._best_questions([best.window])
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
                questions.append(_BestQuestion(scores[best], window, best, asked))
        return questions

    def _scores(self, listed: Sequence[Candidate]) -> dict[Proposal, float]:
        """The chance that the output is wrong about each candidate, times what is at stake."""
        chances = {candidate.proposal: self._chance(candidate) for candidate in listed}
        scores = {}
        for proposal, _, is_found in listed:
            chance = chances[proposal]
            # An argument matters only if its event is real. A confirmed event is not listed.
            stake = chances.get(proposal.event, 1.0) if proposal.argument else EVENT_WEIGHT
            is_written = is_found and chance >= self._extractor.min_confidence
            scores[proposal] = stake * (1 - chance if is_written else chance)
        return scores

    def _chance(self, candidate: Candidate) -> float:
        """Calibration was fitted to what was found, and does not hold for what was passed over."""
        calibration = self._extractor.calibration
        if calibration is None or not candidate.found:
            return candidate.probability
        calibrate = calibration.arguments if candidate.proposal.argument else calibration.events
        return calibrate(candidate.probability)


def _usefulness(question: _BestQuestion) -> float:
    return question.usefulness

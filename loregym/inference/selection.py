"""Which texts to annotate next: those that teach most for the tokens that must be read.

An agent's *doubt* about a decision is one less its confidence, so a text's doubts add up to the
mistakes that the agent expects to make there. Doubts are kept by word. Each further doubt about one
word is worth less than the last, since its first examples teach most.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from loregym.agents.rollouts import Rollout
from loregym.corpora.near_duplicates import KnownText, Wording
from loregym.envs.events.decisions import Kind

MIN_DOUBT = 0.01  # Less is not counted, which is so for most tokens.
HALVING_DOUBT = 0.5  # After so much doubt about a word is chosen, more is worth half.
OPENING_TOKENS = 5  # Turning to a text costs as much as reading these, so fragments do not win.
BATCH_TOKENS = 50_000  # New candidates are held until they have so many tokens.
SPARES = 2  # The shortlist has so many candidates for each that is wanted.

Item = TypeVar("Item")


class Candidate(NamedTuple, Generic[Item]):
    """A candidate is a text that could be annotated. `item` is whatever the caller keeps of it."""

    item: Item
    tokens: int
    doubts: dict[str, float]  # by word, in lower case
    wording: Wording


def candidate(item: Item, rollouts: Sequence[Rollout]) -> Candidate[Item]:
    """Make a candidate from what an agent did on one or more windows of a document."""
    doubts: dict[str, float] = defaultdict(float)
    for rollout in rollouts:
        for word, doubt in _doubts(rollout):
            doubts[word] += doubt
    windows = [rollout.episode.window for rollout in rollouts]
    tokens = sum(len(window.tokens) for window in windows)
    return Candidate(item, tokens, dict(doubts), Wording.of(windows))


def _doubts(rollout: Rollout) -> Iterator[tuple[str, float]]:
    """The doubt about each decision, with the first word that the decision is about."""
    tokens = rollout.episode.window.tokens
    for move in rollout.moves:
        if move.asked.kind is Kind.NOTHING:
            continue
        for start, confidence in zip(move.asked.starts, move.confidences, strict=False):
            if 1 - confidence >= MIN_DOUBT:
                yield tokens[start].lower(), 1 - confidence


def choose(
    candidates: Iterable[Candidate[Item]], count: int, known: KnownText
) -> list[Candidate[Item]]:
    """Return up to `count` candidates, best first. None repeats `known` text or a better one.

    Only a shortlist and one batch are in memory at a time, however many candidates there are.
    """
    shortlist: list[Candidate[Item]] = []
    batch: list[Candidate[Item]] = []
    tokens = 0
    for new in candidates:
        if not new.wording.words or known.repeats(new.wording):
            continue
        batch.append(new)
        tokens += new.tokens
        # A batch is no shorter than the shortlist, which keeps the time linear.
        if tokens >= BATCH_TOKENS and len(batch) >= len(shortlist):
            shortlist = _greedy(shortlist + batch, SPARES * count)
            batch = []
            tokens = 0
    return _greedy(shortlist + batch, count)


def _greedy(candidates: Sequence[Candidate[Item]], count: int) -> list[Candidate[Item]]:
    """Take the candidate of the highest value, given those taken before it, `count` times.

    Values only fall, so one is worked out again only when it comes to the top of the heap.
    """
    chosen: list[Candidate[Item]] = []
    chosen_text = KnownText()
    chosen_doubts: dict[str, float] = {}
    heap = [(-_value(each, chosen_doubts), index) for index, each in enumerate(candidates)]
    heapq.heapify(heap)
    while heap and len(chosen) < count:
        _, index = heapq.heappop(heap)
        best = candidates[index]
        entry = (-_value(best, chosen_doubts), index)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        elif not chosen_text.repeats(best.wording):
            chosen.append(best)
            chosen_text.add(best.wording)
            for word, doubt in best.doubts.items():
                chosen_doubts[word] = chosen_doubts.get(word, 0.0) + doubt
    return chosen


def _value(text: Candidate[Item], chosen_doubts: Mapping[str, float]) -> float:
    """The gain in the sum over words of log(HALVING_DOUBT + chosen doubt), for each token read."""
    gain = sum(
        math.log1p(doubt / (HALVING_DOUBT + chosen_doubts.get(word, 0.0)))
        for word, doubt in text.doubts.items()
    )
    return gain / (text.tokens + OPENING_TOKENS)

"""Which windows an epoch reads, given the corpus's size and how dense its events are."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from loregym.agents.extractors.batches import Ints
from loregym.agents.extractors.settings import ExtractorSettings
from loregym.corpora.annotations import Window
from loregym.encoders.batching import by_length

# However large the corpus, an epoch reads at least these shares of its windows.
MIN_SHARE_WITH_EVENTS = 0.5
MIN_EMPTY_PER_EVENTFUL = 0.25  # A window without events is drawn at least this often, in ratio.
MAX_COPIES = 8  # of a window with a rare label
MAX_GROWTH = 1.25  # of an epoch, by such copies


class Epochs:
    """Repeats a small corpus and samples a large one, so that an epoch has about the right size.

    A sample first leaves out windows without events, as they teach least. Those that remain count
    for more in the loss, so that the network does not take events to be commoner than they are.
    """

    def __init__(
        self, windows: Sequence[Window], settings: ExtractorSettings, sees_gold: bool = True
    ) -> None:
        """Without `sees_gold`, all windows are drawn alike, so that no label shapes an epoch."""
        self._batch_tokens = settings.batch_tokens
        self._lengths = np.array([len(window.tokens) for window in windows])
        # These number the windows, with a rare label's window as often as it is to be read.
        copies = _copies(windows, settings.rare_examples) if sees_gold else 1
        listed = np.repeat(np.arange(len(windows)), copies)
        self._repeats = max(1, math.ceil(settings.epoch_tokens / self._lengths[listed].sum()))

        is_empty = np.array([sees_gold and not window.events for window in windows])
        empty = listed[is_empty[listed]]
        eventful = listed[~is_empty[listed]]
        empty_tokens = self._lengths[empty].sum()
        eventful_tokens = self._lengths[eventful].sum()
        most = settings.max_epoch_tokens or math.inf
        room_for_empty = (most - eventful_tokens) / max(empty_tokens, 1)
        empty_ratio = np.clip(room_for_empty, MIN_EMPTY_PER_EVENTFUL, 1)
        room = most / (eventful_tokens + empty_ratio * empty_tokens)
        share = np.clip(room, MIN_SHARE_WITH_EVENTS, 1)

        # Each is some windows, and how many of them are drawn.
        self._draws = [
            (eventful, math.ceil(share * len(eventful))),
            (empty, math.ceil(share * empty_ratio * len(empty))),
        ]
        self.size = self._repeats * sum(count for _, count in self._draws)  # in windows
        self.weights = np.where(is_empty, 1 / empty_ratio, 1).astype(np.float32)  # (windows,)

    def batches(self, rng: np.random.Generator) -> Iterator[list[int]]:
        """Yield the windows of each update in one epoch, which are of about one length."""
        for _ in range(self._repeats):
            drawn = self._draw(rng)
            jittered = self._lengths[drawn] * rng.uniform(0.9, 1.1, len(drawn))
            batches = list(by_length(jittered.tolist(), self._batch_tokens))
            for i in rng.permutation(len(batches)):
                yield drawn[batches[i]].tolist()

    def _draw(self, rng: np.random.Generator) -> Ints:
        parts = [
            rng.choice(windows, count, replace=False) if count < len(windows) else windows
            for windows, count in self._draws
        ]
        return np.sort(np.concatenate(parts))


def _copies(windows: Sequence[Window], wanted: int) -> Ints:  # (windows,)
    """How often to read each window, so that each type and role is met about `wanted` times.

    Where many labels are rare, fewer are wanted, so that the epoch does not grow much.
    """
    labels = [list(_labels(window)) for window in windows]
    counts = Counter(label for in_window in labels for label in in_window)
    rarest = np.array([min(map(counts.__getitem__, each), default=math.inf) for each in labels])
    lengths = np.array([len(window.tokens) for window in windows])
    for examples in range(wanted, 1, -1):
        copies = (examples / rarest).round().clip(1, MAX_COPIES).astype(np.int64)
        if copies @ lengths <= MAX_GROWTH * lengths.sum():
            return copies
    return np.ones(len(windows), np.int64)


def _labels(window: Window) -> Iterator[tuple[str, str]]:
    for event in window.events:
        yield "type", event.type
        yield from (("role", argument.role) for argument in event.arguments)

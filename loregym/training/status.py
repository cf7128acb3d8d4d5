"""What a run is doing, and how long it still needs."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

MIN_SECONDS = 2  # Less work than this says little about its speed.

Activity = Literal["preparing", "encoding", "training", "calibrating"]
Clock = Callable[[], float]


class Status(NamedTuple):
    """A run's state at one moment. The share and the time are those of its present activity."""

    unit: str  # "epoch" or "checkpoint"
    number: int  # of the one under way, from 1
    last: int  # the number of the last one
    activity: Activity = "preparing"
    share_done: float = 0.0
    seconds_left: float | None = None  # None until the speed is known


class StatusTracker:
    """Reports each change of a run's status, with the time left at the mean speed so far."""

    def __init__(
        self, first: Status, report: Callable[[Status], None], clock: Clock = time.monotonic
    ) -> None:
        self._first = first
        self._report = report
        self._clock = clock
        self._is_preparing = True
        self._encoding = _Countdown(clock)
        self._training = _Countdown(clock)
        report(first)

    def encode(self, done: int, total: int) -> None:
        """Report on the encoding of text before training starts, if that takes a while."""
        if not self._is_preparing:
            return
        if not done:
            self._encoding = _Countdown(self._clock)
        left = self._encoding.seconds_left(done, total)
        if done == total:
            self._report(self._first)
        elif left is not None:
            self._update("encoding", self._first.number, done / total, left)

    def train(self, number: int, done: int, total: int) -> None:
        """Report the work done so far, during the epoch or checkpoint of that number."""
        self._is_preparing = False
        left = self._training.seconds_left(done, total)
        self._update("training", number, min(done / total, 1.0), left)

    def calibrate(self) -> None:
        """Report that training is over, and that the run's last step has begun."""
        self._is_preparing = False
        self._update("calibrating", self._first.last, 1.0, None)

    def _update(self, activity: Activity, number: int, share: float, left: float | None) -> None:
        self._report(Status(self._first.unit, number, self._first.last, activity, share, left))


class _Countdown:
    """Times work from its first advance, and so leaves out any head start of a discriminator."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._first_done: int | None = None
        self._start: tuple[float, int] | None = None  # the time, and the work done by then

    def seconds_left(self, done: int, total: int) -> float | None:
        if self._first_done is None:
            self._first_done = done
        if self._start is None:
            if done > self._first_done:
                self._start = (self._clock(), done)
            return None
        start_time, start_done = self._start
        seconds = self._clock() - start_time
        if seconds < MIN_SECONDS or done == start_done:
            return None
        return seconds * max(total - done, 0) / (done - start_done)

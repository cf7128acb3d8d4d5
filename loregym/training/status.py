"""What a run is doing, and how long it still needs."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

MIN_SECONDS = 3  # Less training than this says little about its speed.

Activity = Literal["preparing", "training", "calibrating"]


class Status(NamedTuple):
    """A run's state at one moment, as in "epoch 2/8, training, 20% done"."""

    unit: str  # "epoch" or "checkpoint"
    number: int  # of the one under way, from 1
    last: int  # the number of the last one
    activity: Activity = "preparing"
    share_done: float = 0.0
    seconds_left: float | None = None  # None until the speed is known


class StatusTracker:
    """Reports each change of a run's status, with the time left at the mean speed so far."""

    def __init__(
        self,
        status: Status,
        report: Callable[[Status], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._status = status
        self._report = report
        self._clock = clock
        self._first_done: int | None = None
        self._start: tuple[float, int] | None = None  # the time and the work done then
        report(status)

    def train(self, number: int, done: int, total: int) -> None:
        """Report the work done so far, during the epoch or checkpoint of that number."""
        seconds_left = self._seconds_left(done, total)
        self._update("training", number, min(done / total, 1.0), seconds_left)

    def calibrate(self) -> None:
        """Report that training is over, and that its last step has begun."""
        self._update("calibrating", self._status.last, 1.0, None)

    def _seconds_left(self, done: int, total: int) -> float | None:
        """The timing starts once work gets done, and so after any head start of a discriminator."""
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

    def _update(
        self, activity: Activity, number: int, share_done: float, seconds_left: float | None
    ) -> None:
        self._status = self._status._replace(
            activity=activity, number=number, share_done=share_done, seconds_left=seconds_left
        )
        self._report(self._status)

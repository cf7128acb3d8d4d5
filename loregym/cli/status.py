"""How `train` shows what it is doing: as a bar on a terminal, and as lines anywhere else."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from loregym.cli.output import messages

if TYPE_CHECKING:
    from loregym.training.status import Status

LINE_SECONDS = 30  # between lines that bring no other news than the share done


@contextmanager
def status_display() -> Iterator[Callable[["Status"], None]]:
    """Yield a function that shows a run's latest status on standard error."""
    if not messages.is_interactive:
        yield StatusLog().add
        return
    from rich import progress as bars

    # The spinner and the clock move even while nothing is reported, as when a model loads.
    columns = (
        bars.SpinnerColumn(),
        bars.TimeElapsedColumn(),
        bars.BarColumn(bar_width=15),
        bars.TextColumn("{task.description}", markup=False),
    )
    # The total is never reached, since that would stop them both.
    with bars.Progress(*columns, console=messages, transient=True) as display:
        bar = display.add_task("starting", total=101)
        yield lambda status: display.update(
            bar, description=describe(status), completed=100 * status.share_done
        )


class StatusLog:
    """Prints a line for each epoch and activity, and the time left as soon as it is known."""

    def __init__(self) -> None:
        self._news: tuple[object, ...] = ()
        self._printed_at = -math.inf

    def add(self, status: "Status") -> None:
        """Print the status, unless a recent line said nearly the same."""
        news = (status.number, status.activity, status.seconds_left is None)
        now = time.monotonic()
        if news != self._news or now - self._printed_at >= LINE_SECONDS:
            messages.print(describe(status))
            self._news = news
            self._printed_at = now


def describe(status: "Status") -> str:
    """Return a status in words, such as "epoch 2/8: 20% done, about 6 min left"."""
    place = f"{status.unit} {status.number}/{status.last}"
    if status.activity == "calibrating":
        return f"{place}: calibrating confidences on dev"
    if status.activity == "preparing":
        return f"{place}: preparing, time left not yet known"
    done = f"{status.share_done:.0%} done"
    if status.seconds_left is None:
        return f"{place}: {done}, time left not yet known"
    left = f"about {_duration(status.seconds_left)} left"
    if status.activity == "encoding":
        return f"{place}: encoding, {done}, {left} of that"
    return f"{place}: {done}, {left}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"

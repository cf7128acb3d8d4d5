"""How far an encoder has come, for a caller several layers above it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Its arguments are the batches done, from 0, and the batches in all.
Watcher = Callable[[int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("encoding_watcher", default=None)


@contextmanager
def watching_encoders(watcher: Watcher) -> Iterator[None]:
    """Tell `watcher` of each batch that a Hugging Face encoder reads within the block."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report_batches(done: int, total: int) -> None:
    """Tell the watcher, if there is one."""
    watcher = _watcher.get()
    if watcher:
        watcher(done, total)

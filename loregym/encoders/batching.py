"""Batches of texts of about one length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence


def by_length(
    lengths: Sequence[float], tokens: int, max_texts: int | None = None
) -> Iterator[list[int]]:
    """Yield the indices of each batch, longest text first. Empty texts are left out.

    A batch holds at most `tokens` when padded, or else a single text.
    """
    nonempty = [i for i, length in enumerate(lengths) if length]
    order = sorted(nonempty, key=lambda i: -lengths[i])
    done = 0
    while done < len(order):
        longest = lengths[order[done]]
        size = max(1, int(tokens // longest))
        size = min(size, max_texts or size)
        yield order[done : done + size]
        done += size

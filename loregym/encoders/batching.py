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


def by_equal_length(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Yield batches as `by_length` does, but with texts of only one length in each."""
    groups: dict[int, list[int]] = {}
    for i, length in enumerate(lengths):
        groups.setdefault(length, []).append(i)
    for length, group in sorted(groups.items(), reverse=True):
        for places in by_length([length] * len(group), tokens):
            yield [group[place] for place in places]

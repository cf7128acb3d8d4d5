"""The numbering of actions, and BIO tags to and from spans."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Span
from loregym.corpora.layers import Labelled


class Actions:
    """Action 0 is "no label". Every other has one meaning, whatever the kind of decision."""

    def __init__(self) -> None:
        self.names = ["none"]
        self.labels = [""]
        self.inside: list[int] = []  # the I tags

    def add_choices(self, prefix: str, labels: Iterable[str]) -> dict[str, int]:
        return {label: self._add(f"{prefix}{label}", label) for label in labels}

    def add_tags(self, prefix: str, labels: Iterable[str]) -> dict[str, int]:
        """Add a B and an I action for each label, and return the B actions. I is always B + 1."""
        begins = {}
        for label in labels:
            begins[label] = self._add(f"B-{prefix}{label.strip('<>')}", label)
            self.inside.append(self._add(f"I-{prefix}{label.strip('<>')}", label))
        return begins

    def _add(self, name: str, label: str) -> int:
        self.names.append(name)
        self.labels.append(label)
        return len(self.names) - 1

    def following(self, previous: int) -> NDArray[np.bool_]:  # (actions,)
        """What may follow an action: all but the I tags, and the I tag that continues its span."""
        allowed = np.ones(len(self.names), bool)
        allowed[self.inside] = False
        allowed[previous : previous + 2] = True  # Its own I tag is itself or the next action.
        return allowed

    def spans(self, tags: Sequence[int], first: int = 0) -> list[Labelled]:
        """The spans that a legal sequence of BIO tags marks; `tags[0]` is token `first`."""
        found: list[Labelled] = []
        inside = -1
        for token in compress(range(len(tags)), tags):
            tag = tags[token]
            end = first + token + 1
            if tag == inside:
                found[-1] = (Span(found[-1][0].start, end), found[-1][1])
            else:
                found.append((Span(end - 1, end), self.labels[tag]))
                inside = tag + 1
        return found


def with_inside_tags(begins: Iterable[int]) -> list[int]:
    """These B tags, each with its I tag."""
    return [action for begin in begins for action in (begin, begin + 1)]


class Marks(dict[str, int]):
    """B numbers for what is known to stand at a token. An entity type unseen in training gets 1."""

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__((label, 2 * i + 3) for i, label in enumerate(labels))
        self.count = 2 * len(self) + 3

    def __missing__(self, label: str) -> int:
        return 1


def write_tags(
    tags: list[int], spans: Iterable[Labelled], begins: Mapping[str, int], first: int = 0
) -> list[int]:
    """Write each span as its label's B number followed by I numbers; `tags[0]` is token `first`."""
    for (start, end), label in spans:
        tags[start - first] = begin = begins[label]
        for token in range(start + 1, end):
            tags[token - first] = begin + 1
    return tags

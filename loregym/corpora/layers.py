"""Layers of labels that seldom overlap.

One pass of BIO tags (begin, inside, outside) cannot mark two spans that overlap. So the labels are
dealt into a few layers, and an agent makes one pass for each.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from loregym.corpora.annotations import Span

Labelled = tuple[Span, str]
Layers = tuple[tuple[str, ...], ...]

MAX_LAYERS = 8
# A label joins a layer if at most this share of its spans overlap the layer's.
CLASH_SHARE = 0.02
# Layers are added until at most this share of all spans has no place.
LOST_SHARE = 0.01


def assign(spans: Iterable[Labelled], layers: Sequence[Collection[str]]) -> list[list[Labelled]]:
    """Put each span, in the order given, in the first layer that has its label and room for it."""
    placed: list[list[Labelled]] = [[] for _ in layers]
    taken: list[set[int]] = [set() for _ in layers]
    for span, label in spans:
        for labels, members, tokens in zip(layers, placed, taken, strict=True):
            if label in labels and tokens.isdisjoint(range(*span)):
                members.append((span, label))
                tokens.update(range(*span))
                break
    return placed


def derive_layers(groups: Sequence[Sequence[Labelled]]) -> Layers:
    """Find layers in which nearly all spans of every group have a place.

    A group is a window's triggers and entities, or one event's arguments.
    """
    counts = Counter(label for group in groups for _, label in group)
    clashes = Counter(pair for group in groups for pair in _overlapping_labels(group))
    layers: list[list[str]] = []
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        costs = [_clashes_with(label, layer, clashes) for layer in layers]
        fits = [i for i, cost in enumerate(costs) if cost <= CLASH_SHARE * counts[label]]
        if fits:
            layers[fits[0]].append(label)
        elif len(layers) == MAX_LAYERS:
            layers[costs.index(min(costs))].append(label)
        else:
            layers.append([label])
    # A label that nests within itself needs a place in several layers.
    while len(layers) < MAX_LAYERS:
        lost = counts - _placed_labels(groups, layers)
        if lost.total() <= LOST_SHARE * counts.total():
            break
        layers.append(list(lost))
    return tuple(tuple(sorted(layer)) for layer in layers)


def _clashes_with(label: str, layer: Iterable[str], clashes: Counter[tuple[str, str]]) -> int:
    return sum(clashes[label, other] + clashes[other, label] for other in layer)


def _placed_labels(
    groups: Sequence[Sequence[Labelled]], layers: Sequence[Collection[str]]
) -> Counter[str]:
    """Count, for each label, the spans that these layers have room for."""
    placed = (layer for group in groups for layer in assign(group, layers))
    return Counter(label for layer in placed for _, label in layer)


def _overlapping_labels(group: Sequence[Labelled]) -> Iterable[tuple[str, str]]:
    open_spans: list[Labelled] = []
    for span, label in sorted(group):
        open_spans = [earlier for earlier in open_spans if earlier[0].end > span.start]
        yield from ((other, label) for _, other in open_spans)
        open_spans.append((span, label))

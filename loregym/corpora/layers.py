"""Layers of labels that seldom overlap, so that a few BIO passes can express overlapping spans."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from loregym.corpora.annotations import Span

Labelled = tuple[Span, str]
Layers = tuple[tuple[str, ...], ...]

MAX_LAYERS = 8
CLASH_SHARE = 0.02  # A label joins a layer if at most this share of its spans overlap the layer's.
LOST_SHARE = 0.01  # Layers are added until at most this share of all spans has no place.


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
    """Layers for each group: a window's triggers and entities, or one event's arguments."""
    counts = Counter(label for group in groups for _, label in group)
    clashes = Counter(pair for group in groups for pair in _overlapping_labels(group))
    layers: list[list[str]] = []
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        costs = [
            sum(clashes[label, other] + clashes[other, label] for other in layer)
            for layer in layers
        ]
        fits = [i for i, cost in enumerate(costs) if cost <= CLASH_SHARE * counts[label]]
        if fits:
            layers[fits[0]].append(label)
        elif len(layers) == MAX_LAYERS:
            layers[costs.index(min(costs))].append(label)
        else:
            layers.append([label])
    # A label that nests within itself needs a place in several layers.
    while len(layers) < MAX_LAYERS:
        lost = counts - Counter(
            label for group in groups for layer in assign(group, layers) for _, label in layer
        )
        if lost.total() <= LOST_SHARE * counts.total():
            break
        layers.append(list(lost))
    return tuple(tuple(sorted(layer)) for layer in layers)


def _overlapping_labels(group: Sequence[Labelled]) -> Iterable[tuple[str, str]]:
    open_spans: list[Labelled] = []
    for span, label in sorted(group):
        open_spans = [earlier for earlier in open_spans if earlier[0].end > span.start]
        yield from ((other, label) for _, other in open_spans)
        open_spans.append((span, label))

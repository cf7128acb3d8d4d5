"""Where a score comes from: the figures of each event type and role, and each mistake in its context."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from loregym.corpora.annotations import Event, Span, Window
from loregym.corpora.scoring import Scores, keys, rates

Predictions = Mapping[str, Sequence[Event]]
CONTEXT = 12  # tokens on each side


class Mistake(NamedTuple):
    window: str
    kind: str  # "missed", "spurious", "wrong label of" or "wrong span of", then "trigger" or "argument"
    gold: str | None
    predicted: str | None
    context: str  # with the gold span, or else the predicted one, in [[brackets]]


class _Item(NamedTuple):
    span: Span
    label: str
    event_type: str = ""  # of an argument


def _items(events: Sequence[Event]) -> dict[str, set[_Item]]:
    """The keys of TC and of AC."""
    found = keys(events)
    return {
        "trigger": {_Item(*key) for key in found["TC"]},
        "argument": {_Item(span, role, event_type) for event_type, span, role in found["AC"]},
    }


def _pairs(
    gold: Iterable[Window], predictions: Predictions
) -> Iterator[tuple[Window, str, set[_Item], set[_Item]]]:
    for window in gold:
        wanted, found = (
            _items((*window.events, *window.unreachable)),
            _items(predictions.get(window.id, ())),
        )
        for part in wanted:
            yield window, part, wanted[part], found[part]


def breakdown(gold: Iterable[Window], predictions: Predictions) -> dict[str, Scores]:
    """TC for each of the `types` and AC for each of the `roles`, the commonest first."""
    counts = {
        part: (Counter[str](), Counter[str](), Counter[str]()) for part in ("trigger", "argument")
    }
    for _, part, wanted, found in _pairs(gold, predictions):
        for count, items in zip(counts[part], (found, wanted, found & wanted), strict=True):
            count.update(item.label for item in items)
    return {
        name: {
            label: rates(predicted[label], golden[label], matched[label])
            for label in sorted(predicted | golden, key=lambda label: (-golden[label], label))
        }
        for name, (predicted, golden, matched) in zip(
            ("types", "roles"), counts.values(), strict=True
        )
    }


def mistakes(gold: Iterable[Window], predictions: Predictions) -> Iterator[Mistake]:
    """What TC and AC count as wrong. A miss and a false answer that nearly agree are one mistake."""
    for window, part, wanted, found in _pairs(gold, predictions):
        missed, false = dict.fromkeys(sorted(wanted - found)), dict.fromkeys(sorted(found - wanted))
        for kind, features in (("wrong label of", _span), ("wrong span of", _labelled_tokens)):
            having = defaultdict(list)
            for item in false:
                for feature in features(item):
                    having[feature].append(item)
            for item in list(missed):
                alike = (
                    other
                    for feature in features(item)
                    for other in having[feature]
                    if other in false
                )
                if twin := next(alike, None):
                    del missed[item], false[twin]
                    yield _mistake(window, f"{kind} {part}", item, twin)
        yield from (_mistake(window, f"missed {part}", item, None) for item in missed)
        yield from (_mistake(window, f"spurious {part}", None, item) for item in false)


def _span(item: _Item) -> Iterable[object]:
    return [item.span]


def _labelled_tokens(item: _Item) -> Iterable[object]:
    return [(token, item.label, item.event_type) for token in range(*item.span)]


def _mistake(window: Window, kind: str, gold: _Item | None, predicted: _Item | None) -> Mistake:
    def described(item: _Item | None) -> str | None:
        if item is None:
            return None
        text = f'"{window.words(item.span)}"' if window.holds(item.span) else "(outside the window)"
        return (
            f"{item.label} of {item.event_type} {text}"
            if item.event_type
            else f"{item.label} {text}"
        )

    span = next(item.span for item in (gold, predicted) if item)
    context = window.words(Span(0, 2 * CONTEXT))
    if window.holds(span):
        before, after = (
            Span(max(0, span.start - CONTEXT), span.start),
            Span(span.end, span.end + CONTEXT),
        )
        context = f"{window.words(before)} [[{window.words(span)}]] {window.words(after)}".strip()
    return Mistake(window.id, kind, described(gold), described(predicted), context)

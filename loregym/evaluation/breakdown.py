"""Where a score comes from: the figures of each event type and role, and each mistake."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from loregym.corpora.annotations import Event, Span, Window
from loregym.corpora.scoring import Scores, keys, rates

Predictions = Mapping[str, Sequence[Event]]
CONTEXT = 12  # tokens on each side
MAX_CONFUSIONS = 10  # of triggers, and again of arguments


class Mistake(NamedTuple):
    """A mistake is one thing that TC or AC counts as wrong.

    Attributes:
        window: The id of its window.
        kind: "missed", "spurious", "wrong label of" or "wrong span of", followed by "trigger" or
            "argument".
        gold: The gold label and text, unless the prediction is spurious.
        predicted: The predicted label and text, unless the gold was missed.
        context: The words around the gold span, or else the predicted one, which is in
            [[brackets]].
    """

    window: str
    kind: str
    gold: str | None
    predicted: str | None
    context: str


class _Answer(NamedTuple):
    """This is a trigger with its type, or an argument with its role and its event's type."""

    span: Span
    label: str
    event_type: str = ""


class _Difference(NamedTuple):
    """This is a mistake, before it is put into words."""

    window: Window
    kind: str
    gold: _Answer | None
    predicted: _Answer | None


class _Comparison(NamedTuple):
    """These are one window's gold and predicted triggers, or else its arguments."""

    window: Window
    subject: str  # "trigger" or "argument"
    gold: set[_Answer]
    predicted: set[_Answer]


def breakdown(gold: Iterable[Window], predictions: Predictions) -> dict[str, Scores]:
    """Return TC for each of the `types` and AC for each of the `roles`, the commonest first."""
    by_subject: dict[str, list[_Comparison]] = {"trigger": [], "argument": []}
    for comparison in _comparisons(gold, predictions):
        by_subject[comparison.subject].append(comparison)
    return {"types": _by_label(by_subject["trigger"]), "roles": _by_label(by_subject["argument"])}


def mistakes(gold: Iterable[Window], predictions: Predictions) -> Iterator[Mistake]:
    """Yield what TC and AC count as wrong.

    A missed answer and a spurious one that nearly agree are one mistake.
    """
    return (_mistake(*difference) for difference in _differences(gold, predictions))


def mistake_totals(gold: Iterable[Window], predictions: Predictions) -> dict[str, Any]:
    """Return the `error_totals` by kind and the `confusions` of labels, the commonest first.

    A confusion is one event type, or one role, in place of another on the same span.
    """
    totals: Counter[str] = Counter()
    confused: dict[str, Counter[tuple[str, str]]] = {"trigger": Counter(), "argument": Counter()}
    for _, kind, wanted, found in _differences(gold, predictions):
        totals[kind] += 1
        if wanted and found and wanted.label != found.label:
            subject = kind.split()[-1]
            confused[subject][wanted.label, found.label] += 1
    confusions = [
        {"subject": subject, "gold": gold_label, "predicted": predicted_label, "count": count}
        for subject, pairs in confused.items()
        for (gold_label, predicted_label), count in pairs.most_common(MAX_CONFUSIONS)
    ]
    return {"error_totals": dict(totals.most_common()), "confusions": confusions}


def _differences(gold: Iterable[Window], predictions: Predictions) -> Iterator[_Difference]:
    near_misses = (
        ("wrong label of", _labelled_span),  # The role is right, and the event's type is not.
        ("wrong label of", _span),
        ("wrong span of", _labelled_tokens),
    )
    for window, subject, wanted, found in _comparisons(gold, predictions):
        # These are ordered sets, from which each near miss is removed.
        missed = dict.fromkeys(sorted(wanted - found))
        spurious = dict.fromkeys(sorted(found - wanted))
        for kind, features in near_misses:
            for answer, twin in _pair_up(missed, spurious, features):
                del missed[answer], spurious[twin]
                yield _Difference(window, f"{kind} {subject}", answer, twin)
        for answer in missed:
            yield _Difference(window, f"missed {subject}", answer, None)
        for answer in spurious:
            yield _Difference(window, f"spurious {subject}", None, answer)


def _comparisons(gold: Iterable[Window], predictions: Predictions) -> Iterator[_Comparison]:
    for window in gold:
        wanted = _answers((*window.events, *window.unreachable))
        found = _answers(predictions.get(window.id, ()))
        for subject in wanted:
            yield _Comparison(window, subject, wanted[subject], found[subject])


def _answers(events: Sequence[Event]) -> dict[str, set[_Answer]]:
    """Return the keys of TC and of AC."""
    found = keys(events)
    return {
        "trigger": {_Answer(span, event_type) for span, event_type in found["TC"]},
        "argument": {_Answer(span, role, event_type) for event_type, span, role in found["AC"]},
    }


def _by_label(comparisons: Iterable[_Comparison]) -> Scores:
    predicted: Counter[str] = Counter()
    gold: Counter[str] = Counter()
    matched: Counter[str] = Counter()
    for comparison in comparisons:
        predicted.update(answer.label for answer in comparison.predicted)
        gold.update(answer.label for answer in comparison.gold)
        matched.update(answer.label for answer in comparison.predicted & comparison.gold)
    labels = sorted(predicted | gold, key=lambda label: (-gold[label], label))
    return {label: rates(predicted[label], gold[label], matched[label]) for label in labels}


def _pair_up(
    missed: Iterable[_Answer],
    spurious: Iterable[_Answer],
    features: Callable[[_Answer], Iterable[Hashable]],
) -> list[tuple[_Answer, _Answer]]:
    """Pair each missed answer with the first free spurious one that shares a feature with it."""
    having = defaultdict(list)
    for answer in spurious:
        for feature in features(answer):
            having[feature].append(answer)
    pairs = []
    taken: set[_Answer] = set()
    for answer in missed:
        alike = (other for feature in features(answer) for other in having[feature])
        twin = next((other for other in alike if other not in taken), None)
        if twin:
            taken.add(twin)
            pairs.append((answer, twin))
    return pairs


def _span(answer: _Answer) -> Iterable[Hashable]:
    return [answer.span]


def _labelled_span(answer: _Answer) -> Iterable[Hashable]:
    return [(answer.span, answer.label)]


def _labelled_tokens(answer: _Answer) -> Iterable[Hashable]:
    return [(token, answer.label, answer.event_type) for token in range(*answer.span)]


def _mistake(window: Window, kind: str, gold: _Answer | None, predicted: _Answer | None) -> Mistake:
    span = next(answer.span for answer in (gold, predicted) if answer)
    return Mistake(
        window=window.id,
        kind=kind,
        gold=_described(window, gold),
        predicted=_described(window, predicted),
        context=_context(window, span),
    )


def _described(window: Window, answer: _Answer | None) -> str | None:
    if answer is None:
        return None
    label = f"{answer.label} of {answer.event_type}" if answer.event_type else answer.label
    if not window.holds(answer.span):
        return f"{label} (outside the window)"
    return f'{label} "{window.words(answer.span)}"'


def _context(window: Window, span: Span) -> str:
    if not window.holds(span):
        return window.words(Span(0, 2 * CONTEXT))
    before = window.words(Span(max(0, span.start - CONTEXT), span.start))
    after = window.words(Span(span.end, span.end + CONTEXT))
    return f"{before} [[{window.words(span)}]] {after}".strip()

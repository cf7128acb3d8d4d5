"""The score of the BioNLP shared tasks: approximate span, approximate recursive matching.

An event is right only if its type, its trigger and all of its arguments are (Kim et al. 2009,
"Overview of BioNLP'09 Shared Task on Event Extraction"). Negation and speculation are left out.
The standoff files themselves are scored, so no gold is lost to tokens or windows.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loregym.corpora.annotations import Span, Window
from loregym.corpora.formats.brat.a2_files import gold_files, write_a2_files
from loregym.corpora.formats.brat.document import StandoffDocument, read_document
from loregym.corpora.formats.brat.lines import Standoff, StandoffEvent, TextBound
from loregym.corpora.formats.brat.reader import repeated_roles
from loregym.corpora.formats.files import ending, files_below
from loregym.corpora.scoring import Scores
from loregym.errors import LoregymError

_WORD_CHARACTER = re.compile(r"""[^\s.!?,"']""")
_THEME = "Theme"
_SITE = "Site"

Repeats = Mapping[tuple[str, str], str]  # see `repeated_roles`


class _Filler(NamedTuple):
    """This is what fills one role of an event, by ids. A Theme and its Site count as one."""

    role: str
    target: str | None
    site: str | None = None


def prediction_files(gold: Sequence[Window], folder: Path) -> dict[Path, Path | None]:
    """Return each gold document's file, with its `.a2` or `.ann` in the folder if it has one."""
    names = gold_files(gold)
    files = files_below(folder)
    wanted_ending = ".a2" if any(ending(path) == ".a2" for path in files) else ".ann"
    found = {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in files
        if ending(path) == wanted_ending
    }
    if not found:
        raise LoregymError(f"{folder} has no .a2 or .ann files to score")
    unknown = found.keys() - set(names.values())
    if unknown:
        raise LoregymError(f"{found[min(unknown)]}: this document is not in the gold data")
    return {path: found.get(name) for path, name in names.items()}


def score_windows(gold: Sequence[Window], predicted: Iterable[Window]) -> Scores:
    """Score the entities and events of predicted windows, as their `.a2` files would score."""
    blank = {window.id: replace(window, entities=(), events=()) for window in gold}
    found = {
        window.id: replace(blank[window.id], entities=window.entities, events=window.events)
        for window in predicted
    }
    with TemporaryDirectory() as folder:
        write_a2_files(Path(folder), list((blank | found).values()))
        return score_files(prediction_files(gold, Path(folder)))


def score_files(files: Mapping[Path, Path | None]) -> Scores:
    """Score the file of predictions of each gold file. None stands for no predictions.

    Returns:
        Under `event`, the `precision`, `recall` and `f1` in percent, and the counts of events:
        `predicted`, `gold`, and how many of each are right, `matched` and `matched_gold`.
    """
    gold = {path: read_document(path) for path in files}
    predicted = {
        path: read_document(file, path).annotations if file else Standoff()
        for path, file in files.items()
    }
    repeats = _repeats([document.annotations for document in gold.values()], predicted.values())
    counts = Counter({"predicted": 0, "gold": 0, "matched": 0, "matched_gold": 0})
    for path in files:
        counts.update(_Comparison(gold[path], predicted[path], repeats).counts())
    precision = 100 * counts["matched"] / max(counts["predicted"], 1)
    recall = 100 * counts["matched_gold"] / max(counts["gold"], 1)
    f1 = 2 * precision * recall / (precision + recall) if counts["matched"] else 0.0
    return {"event": {"precision": precision, "recall": recall, "f1": f1, **counts}}


def _repeats(gold: Iterable[Standoff], predicted: Iterable[Standoff]) -> Repeats:
    """The gold alone says which of its numbered roles are repeats, whatever is predicted."""
    gold_events = [event for standoff in gold for event in standoff.events]
    uses = {(event.type, role) for event in gold_events for role, _ in event.arguments}
    predicted_events = [event for standoff in predicted for event in standoff.events]
    of_both = repeated_roles([*gold_events, *predicted_events], set())
    only_predicted = {use: bare for use, bare in of_both.items() if use not in uses}
    return only_predicted | repeated_roles(gold_events, declared={_THEME, _SITE})


class _Comparison:
    """This is one document's gold beside its predictions. Events and entities go by their ids."""

    def __init__(self, gold: StandoffDocument, predicted: Standoff, repeats: Repeats) -> None:
        self._text = gold.text
        self._repeats = repeats
        self._gold_spans = gold.annotations.spans
        self._gold_events = gold.annotations.events_by_id()
        self._predicted_spans = predicted.spans
        self._predicted_events = predicted.events_by_id()
        self._annotated = {at for bound in self._gold_spans.values() for at in range(*bound.span)}
        # Of the entities that the gold calls equivalent, one stands for all.
        self._stand_ins = {}
        for names in gold.annotations.equivalents:
            bounds = [self._gold_spans[name] for name in names if name in self._gold_spans]
            entities = [(bound.type, bound.span) for bound in bounds]
            for entity in entities:
                self._stand_ins[entity] = entities[0]
        self._match_inner = cache(partial(self._match_events, only_themes=True))

    def counts(self) -> dict[str, int]:
        """Count the events of each side, and those that match any of the other side."""
        predicted = sorted(self._distinct_predictions(), key=self._predicted_start)
        matches: dict[str, list[str]] = {}  # the gold events that a prediction matches
        for wanted, event in self._gold_events.items():
            allowed = self._extended_trigger(event)
            low = bisect_left(predicted, allowed.start, key=self._predicted_start)
            high = bisect_right(predicted, allowed.end, key=self._predicted_start)
            for found in predicted[low:high]:
                if self._match_events(wanted, found):
                    matches.setdefault(found, []).append(wanted)
        # Predictions that match the same gold events count only as often as there are of those.
        alike = Counter(map(tuple, matches.values()))
        matched = sum(min(count, len(wanted)) for wanted, count in alike.items())
        return {
            "predicted": len(predicted) - len(matches) + matched,
            "gold": len(self._gold_events),
            "matched": matched,
            "matched_gold": len(set().union(*alike)),
        }

    def _predicted_start(self, name: str) -> int:
        return self._predicted_spans[self._predicted_events[name].trigger].span.start

    def _distinct_predictions(self) -> list[str]:
        """Return the predicted events, without those that only repeat another."""
        meanings: dict[str | None, Hashable] = {
            name: self._entity(bound) for name, bound in self._predicted_spans.items()
        }
        firsts: dict[Hashable, str] = {}
        for name, event in self._predicted_events.items():
            fillers = Counter(
                (role, meanings.get(target, target), meanings.get(site, site))
                for role, target, site in self._fillers(event)
            )
            meaning = (event.type, meanings[event.trigger], frozenset(fillers.items()))
            meanings[name] = firsts.setdefault(meaning, name)
        return list(firsts.values())

    def _match_events(self, wanted: str, found: str, only_themes: bool = False) -> bool:
        gold = self._gold_events[wanted]
        predicted = self._predicted_events[found]
        allowed = self._extended_trigger(gold)
        start, end = self._predicted_spans[predicted.trigger].span
        if gold.type != predicted.type or start < allowed.start or allowed.end < end:
            return False
        fillers_of = self._themes if only_themes else self._fillers
        unmatched = fillers_of(predicted)
        for filler in fillers_of(gold):
            twin = next(filter(partial(self._match_fillers, filler), unmatched), None)
            if twin is None:
                return False
            unmatched.remove(twin)
        return not unmatched

    def _match_fillers(self, wanted: _Filler, found: _Filler) -> bool:
        return (
            wanted.role == found.role
            and self._match_targets(wanted.target, found.target)
            and self._match_targets(wanted.site, found.site)
        )

    def _match_targets(self, wanted: str | None, found: str | None) -> bool:
        """Of an event that is an argument, only the type, the trigger and the Themes must match."""
        if wanted is None or found is None:
            return wanted == found
        if wanted in self._gold_events and found in self._predicted_events:
            return self._match_inner(wanted, found)
        if wanted not in self._gold_spans or found not in self._predicted_spans:
            return False
        return self._entity(self._gold_spans[wanted]) == self._entity(self._predicted_spans[found])

    def _entity(self, bound: TextBound) -> tuple[str, Span]:
        entity = (bound.type, bound.span)
        return self._stand_ins.get(entity, entity)

    def _fillers(self, event: StandoffEvent) -> list[_Filler]:
        """List the arguments without their numbers, which only pair Site2 with Theme2."""
        sites = []
        others = []
        for role, target in event.arguments:
            bare = self._repeats.get((event.type, role), role)
            if bare == _SITE:
                sites.append((_THEME + role.removeprefix(_SITE), target))
            else:
                others.append((role, _Filler(bare, target)))
        fillers = []
        for role, filler in others:
            site = next((site for site in sites if site[0] == role), None)
            if site:
                sites.remove(site)
            fillers.append(filler._replace(site=site[1]) if site else filler)
        return fillers + [_Filler(_THEME, None, target) for _, target in sites]

    def _themes(self, event: StandoffEvent) -> list[_Filler]:
        fillers = self._fillers(event)
        return [_Filler(role, target) for role, target, _ in fillers if role == _THEME and target]

    def _extended_trigger(self, gold: StandoffEvent) -> Span:
        """A predicted trigger must lie within the gold one and a word on each side of it."""
        start, end = self._gold_spans[gold.trigger].span
        before = self._word_length(range(start - 1, -1, -1))
        after = self._word_length(range(end, len(self._text)))
        return Span(start - before, end + after)

    def _word_length(self, offsets: range) -> int:
        """Count characters up to a word's end or another span. The first may be the space."""
        for length, offset in enumerate(offsets):
            ends_word = length > 0 and not _WORD_CHARACTER.match(self._text, offset)
            if ends_word or offset in self._annotated:
                return length
        return len(offsets)

"""Windows as the lines of a standoff file: brat's `.ann`, or BioNLP's `.a2`."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from loregym.corpora.annotations import UNTYPED, Argument, Characters, Span, Window
from loregym.corpora.formats.brat.labels import LabelKind

# A line can hold neither a line end nor another tab.
_FRAGMENT = re.compile(r"\S(?:[^\t-\r\x1c-\x1e\x85\u2028\u2029]*\S)?")


class StandoffWriter:
    """This collects the `lines` of one file, without line ends.

    Args:
        text: The text that the file annotates.
        name_of: A function from a kind of label and a label to its name in the file.
        first: The offset in its document at which `text` starts.
        first_span_number: The number in the id of the first span line.
    """

    def __init__(
        self,
        text: str,
        name_of: Callable[[LabelKind, str], str],
        first: int = 0,
        first_span_number: int = 1,
    ) -> None:
        self.lines: list[str] = []
        self._text = text
        self._name_of = name_of
        self._first = first
        self._span_numbers = count(first_span_number)
        self._event_numbers = count(1)

    def add(self, window: Window, given: Mapping[Span, str] | None = None) -> None:
        """Add a window's entities and events. `given` has the id of each span in an `.a1` file."""
        entities = dict(given or {})
        for span, label in window.entities:
            if not (given and span in given):
                entities[span] = self._add_span(window, span, self._name_of("entity", label))
        event_ids = [f"E{next(self._event_numbers)}" for _ in window.events]
        ids = dict(zip(window.events, event_ids, strict=True))
        # brat refuses a file in which an event and its trigger differ in type, so only events of
        # one type can share a trigger's line.
        triggers: dict[tuple[Span, str], str] = {}
        for event, event_id in zip(window.events, event_ids, strict=True):
            name = self._name_of("event", event.type)
            if (event.trigger, name) not in triggers:
                triggers[event.trigger, name] = self._add_span(window, event.trigger, name)
            fields = [f"{name}:{triggers[event.trigger, name]}"]
            for argument, use in zip(event.arguments, _uses(event.arguments), strict=True):
                span = argument.span
                if argument.event is None and span not in entities:
                    entities[span] = self._add_span(window, span, self._name_of("entity", UNTYPED))
                target = ids[argument.event] if argument.event else entities[span]
                fields.append(f"{self._numbered(argument.role, use)}:{target}")
            self.lines.append(f"{event_id}\t{' '.join(fields)}")

    def fragments(self, window: Window, span: Span) -> list[Characters]:
        """Return where a span lies in the text, in as many pieces as it has lines."""
        start, end = (offset - self._first for offset in window.characters(span) or ())
        fragments = [match.span() for match in _FRAGMENT.finditer(self._text, start, end)]
        return fragments or [(start, start)]

    def _numbered(self, role: str, use: int) -> str:
        """A role's name, with a count from its second use on, unless it ends in a digit itself."""
        name = self._name_of("role", role)
        return name if use == 1 or name[-1].isdigit() else f"{name}{use}"

    def _add_span(self, window: Window, span: Span, name: str) -> str:
        """Add the line of a span of the type `name`, and return its id."""
        fragments = self.fragments(window, span)
        offsets = ";".join(f"{start} {end}" for start, end in fragments)
        quoted = " ".join(self._text[start:end] for start, end in fragments)
        span_id = f"T{next(self._span_numbers)}"
        self.lines.append(f"{span_id}\t{name} {offsets}\t{quoted}")
        return span_id


def _uses(arguments: Sequence[Argument]) -> list[int]:
    """Count each argument among those of its role, from 1.

    In BioNLP's files Site2 is the site of Theme2, so a Site takes the nearest free Theme's number.
    """
    counts: Counter[str] = Counter()
    uses = []
    for argument in arguments:
        counts[argument.role] += 1
        uses.append(counts[argument.role])
    if counts["Site"] > counts["Theme"]:
        return uses
    themes = dict(enumerate((span for span, role in arguments if role == "Theme"), 1))
    for index, (span, role) in enumerate(arguments):
        if role == "Site":
            distances = {use: abs(theme.start - span.start) for use, theme in themes.items()}
            uses[index] = min(distances, key=distances.__getitem__)
            del themes[uses[index]]
    return uses

"""Cutting a document into windows, and moving its annotations from characters to tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Characters, Span, Window
from loregym.corpora.text.mentions import Mention, RawAnnotations, RawEvent
from loregym.errors import LoregymError

MAX_DOCUMENT_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Markup:
    """This is what a format's markup, such as ACE's SGML, says about its text."""

    plain: str  # as long as the text, with spaces over all that should give no token
    breaks: Sequence[int] = ()  # offsets at which a sentence must end
    escapes: Mapping[int, int] = field(default_factory=dict)  # the end of the escape at an offset


def text_windows(
    name: str,
    text: str,
    annotations: RawAnnotations | None = None,
    sentences: int = 1,
    markup: Markup | None = None,
    language: str = "en",
    standoff_file: Path | None = None,
) -> list[Window]:
    """Cut a document's text into tokens, sentences and windows.

    Args:
        name: The document's id. Its windows are called `name_0`, `name_1` and so on.
        text: The text.
        annotations: Its entities and events, with spans that count characters.
        sentences: How many sentences a window holds.
        markup: What the text's format says about it, if it is not plain text.
        language: The code of one of spaCy's languages.
        standoff_file: The file that the annotations were read from, if it is in standoff.

    Returns:
        The windows in order. An empty text gives one window with no tokens.
    """
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise LoregymError(
            f"document {name!r} has {len(text):,} characters, past the limit of "
            f"{MAX_DOCUMENT_CHARACTERS:,}; split it"
        )
    # spaCy takes seconds to import.
    from loregym.corpora.text.sentences import segment

    markup = markup or Markup(text)
    tokens: list[str] = []
    offsets: list[Characters] = []
    lengths = []
    for sentence in segment(markup.plain, markup.breaks, language):
        lengths.append(len(sentence))
        for _, written, word, start, _ in sentence:
            tokens.append(word)
            offsets.append((start, markup.escapes.get(start, start + len(written))))
    placed = on_tokens(annotations or RawAnnotations(), text, offsets)
    bounds = WindowBounds.even(lengths, sentences)
    return bounds.cut(name, placed, tokens, text, offsets, standoff_file)


def on_tokens(
    annotations: RawAnnotations, text: str, offsets: Sequence[Characters]
) -> RawAnnotations:
    """Move each span onto the tokens that it touches, and keep its character offsets beside it."""
    starts = [start for start, _ in offsets]
    ends = [end for _, end in offsets]
    adjustments = annotations.adjustments.copy()
    placed: dict[Span, tuple[Span, Characters]] = {}
    for span in {mention.span for mention in annotations.mentions()}:
        start, end = _trimmed(text, span)
        first = bisect_right(ends, start)
        last = max(first, bisect_left(starts, end)) if start < end else first
        if (start, end) != span:
            adjustments[Adjustment.TRIMMED] += 1
        if first < last and (starts[first] < start or end < ends[last - 1]):
            adjustments[Adjustment.WIDENED] += 1
        placed[span] = Span(first, last), (start, end)

    def place(mention: Mention) -> Mention:
        span, characters = placed[mention.span]
        return Mention(span, mention.label, characters, mention.event_id)

    return RawAnnotations(
        entities=list(map(place, annotations.entities)),
        events=[list(map(place, event)) for event in annotations.events],
        adjustments=adjustments,
        nested=annotations.nested,
        answer_entities=list(map(place, annotations.answer_entities)),
    )


def _trimmed(text: str, span: Span) -> Characters:
    start, end = span
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end


class CharacterSpans:
    """These are labelled spans of a text's characters, for windows that were cut without them."""

    def __init__(self, text: str, mentions: Iterable[Mention]) -> None:
        self._spans = sorted((*_trimmed(text, mention.span), mention.label) for mention in mentions)

    def within(self, window: Window) -> list[tuple[Span, str]]:
        """Return the spans that lie in a window, each on the tokens that it touches."""
        if not window.token_offsets:
            return []
        starts, ends = zip(*window.token_offsets, strict=True)
        low = bisect_left(self._spans, (starts[0],))
        high = bisect_left(self._spans, (ends[-1],))
        placed = []
        for start, end, label in self._spans[low:high]:
            span = Span(bisect_right(ends, start), bisect_left(starts, end))
            if start < end <= ends[-1] and window.holds(span):
                placed.append((span, label))
        return placed


class WindowBounds:
    """This is how a document's tokens fall into windows.

    `lengths` has a list for each window, with the number of tokens in each of its sentences.
    """

    def __init__(self, lengths: Sequence[Sequence[int]]) -> None:
        self._lengths = lengths or [[0]]  # An empty document is still a document.
        self._edges = [0, *accumulate(map(sum, self._lengths))]

    @classmethod
    def even(cls, sentence_lengths: Sequence[int], size: int) -> "WindowBounds":
        """Make windows of `size` sentences each. The last may have fewer."""
        return cls([sentence_lengths[i : i + size] for i in range(0, len(sentence_lengths), size)])

    def number(self, span: Span) -> int:
        """Return the number of the window in which a span starts."""
        return min(bisect_right(self._edges, span.start), len(self._lengths)) - 1

    def holds(self, number: int, span: Span) -> bool:
        """Tell whether a span has at least one token and lies within the window `number`."""
        return self._edges[number] <= span.start < span.end <= self._edges[number + 1]

    def cut(
        self,
        name: str,
        annotations: RawAnnotations,
        tokens: Sequence[str],
        text: str = "",
        offsets: Sequence[Characters] = (),
        standoff_file: Path | None = None,
    ) -> list[Window]:
        """Cut up a document whose spans count tokens. `offsets` place the tokens in `text`."""
        annotations.drop_empty_spans()
        windows = []
        for number, share in enumerate(self._share_out(annotations)):
            first, last = self._edges[number : number + 2]
            token_offsets = tuple(offsets[first:last])
            source_text = None
            if token_offsets:
                source_text = text[token_offsets[0][0] : token_offsets[-1][1]]
            starts = {0, *accumulate(self._lengths[number])} - {last - first}
            window = share.window(
                f"{name}_{number}",
                name,
                tokens[first:last],
                sentence_starts=tuple(sorted(starts)) or (0,),
                source_text=source_text,
                token_offsets=token_offsets,
                standoff_file=standoff_file,
            )
            windows.append(window)
        return windows

    def _share_out(self, annotations: RawAnnotations) -> list[RawAnnotations]:
        """Give each window its annotations, with spans that count from its first token."""
        shares = [RawAnnotations(nested=annotations.nested) for _ in self._lengths]
        shares[0].adjustments.update(annotations.adjustments)
        for entity in sorted(annotations.entities):
            number = self.number(entity.span)
            if self.holds(number, entity.span):
                shares[number].entities.append(entity.shifted(self._edges[number]))
            else:
                shares[number].adjustments[Adjustment.ENTITY_OUTSIDE] += 1
        for entity in sorted(annotations.answer_entities):
            number = self.number(entity.span)
            if self.holds(number, entity.span):  # Any other is counted as an argument.
                shares[number].answer_entities.append(entity.shifted(self._edges[number]))
        for event in sorted(annotations.events, key=lambda event: event[0].span):
            number = self.number(event[0].span)
            self._add_event(event, number, shares[number])
        return shares

    def _add_event(self, event: RawEvent, number: int, share: RawAnnotations) -> None:
        """Add an event to the window `number`. What lies outside that window is unreachable."""
        first = self._edges[number]
        trigger, *arguments = event
        if not self.holds(number, trigger.span):
            share.unreachable.append([mention.shifted(first) for mention in event])
            share.adjustments[Adjustment.TRIGGER_OUTSIDE] += 1
            return
        inside = []
        outside = []
        for argument in arguments:
            if self.holds(number, argument.span):
                inside.append(argument.shifted(first))
            else:
                outside.append(argument.shifted(first))
        share.events.append([trigger.shifted(first), *inside])
        if outside:
            share.unreachable.append([trigger.shifted(first), *outside])
            share.adjustments[Adjustment.ARGUMENT_OUTSIDE] += len(outside)

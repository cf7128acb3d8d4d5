"""The one path from a text with character offsets to windows of tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Characters, Span, Window
from loregym.corpora.text.mentions import Mention, RawAnnotations, WindowBounds
from loregym.errors import LoregymError

MAX_DOCUMENT_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Markup:
    """What a format's markup says about its text."""

    plain: str  # as long as the text, with spaces over all that should give no token
    breaks: Sequence[int] = ()  # offsets at which a sentence must end
    escapes: Mapping[int, int] = field(default_factory=dict)  # the end of the escape at an offset


def text_windows(
    name: str,
    text: str,
    draft: RawAnnotations | None = None,
    sentences: int = 1,
    markup: Markup | None = None,
    language: str = "en",
) -> list[Window]:
    """A document as windows of `sentences` sentences. The spans of `draft` count characters."""
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise LoregymError(
            f"document {name!r} has {len(text):,} characters, past the limit of "
            f"{MAX_DOCUMENT_CHARACTERS:,}; split it"
        )
    from loregym.corpora.text.sentences import segment  # spaCy takes seconds to import

    markup = markup or Markup(text)
    tokens: list[str] = []
    offsets: list[Characters] = []
    lengths = []
    for sentence in segment(markup.plain, markup.breaks, language):
        lengths.append(len(sentence))
        for _, written, word, start, _ in sentence:
            tokens.append(word)
            offsets.append((start, markup.escapes.get(start, start + len(written))))
    layout = WindowBounds.even(lengths, sentences)
    return layout.cut(
        name, on_tokens(draft or RawAnnotations(), text, offsets), tokens, text, offsets
    )


def on_tokens(draft: RawAnnotations, text: str, offsets: Sequence[Characters]) -> RawAnnotations:
    """The draft with each span over the tokens that it touches, and its offsets kept beside it."""
    starts = [start for start, _ in offsets]
    ends = [end for _, end in offsets]
    remarks = draft.adjustments.copy()
    placed: dict[Span, tuple[Span, Characters]] = {}
    for span in {mention.span for mention in draft.mentions()}:
        start, end = span
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
        first = bisect_right(ends, start)
        last = max(first, bisect_left(starts, end)) if start < end else first
        remarks[Adjustment.TRIMMED] += (start, end) != span
        remarks[Adjustment.WIDENED] += first < last and (
            starts[first] < start or end < ends[last - 1]
        )
        placed[span] = Span(first, last), (start, end)

    def place(mention: Mention) -> Mention:
        span, characters = placed[mention.span]
        return Mention(span, mention.label, characters)

    events = [list(map(place, frame)) for frame in draft.events]
    return RawAnnotations(list(map(place, draft.entities)), events, adjustments=remarks)

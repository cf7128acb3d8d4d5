"""A line end either ends a sentence, as in a list, or only wraps it, as in an email.

No one sign tells the two apart, so each sign adds or takes points, and a line end with a positive
sum ends its sentence. Most points are the rounded weights of a logistic regression on real text.
Those for headings, bullets and capitals were raised after a look at the mistakes that remained.
`experiments/sentences.py` measures the result.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from loregym.corpora.text.languages import WordLists
from loregym.corpora.text.tokens import STOPS, UNSPACED_SCRIPTS, Token

BASE_POINTS = 3.5  # With no sign of wrapping, a line is a sentence.
REACH = 8  # Stops, capitals and bullets count within this many lines of a line end.
NEAR = 3  # The lengths and last words of lines count within this many.
SHORT = 0.75  # A line is short if it and the next word fill less than this share of the width.
LONG = 1.1  # A line is long if it passes the width of the lines under it by this factor.
WIDE = 300  # Text is seldom wrapped at more characters than this.
MAX_LINE = 2_000  # A line of more characters is read in parts, which bounds memory.

_LINE_END = regex.compile(r"\r\n|[\r\n\u2028\u2029]")
_ANY_STOP = f"[{regex.escape(''.join(sorted(STOPS)))}]"
# The flag (?r) matches from the end.
_FINAL_STOP = regex.compile(rf"(?r){_ANY_STOP}[\p{{Pe}}\p{{Pf}}\p{{Pi}}\"']*")
_CAPITAL_OPENING = regex.compile(r"(?:^\W*|[.!?]\s+)\p{Lu}")
_BULLET = regex.compile(
    r"(?:[-*+>#\u00b7\u2013\u2014]+|\(?(?:\d{1,3}|[a-z])\)|\d{1,3}\.|\[[ x]\])\s"
    r"|[\u2022\u2023\u2043\u25a0-\u25ff\u30fb]"
)
# What a program that wraps text would not break: a word, or one Chinese character.
_UNBROKEN = regex.compile(rf"[^ \t{UNSPACED_SCRIPTS}]+|.")
_OPEN_ENDINGS = frozenset(",-(/\u060c\u3001\uff0c")


@dataclass(slots=True)
class Line:
    """A line has its tokens, and the signs that it gives about the line ends around it."""

    tokens: list[Token]
    line_ends: int  # how many come before it: 0 within a long line, and 2 after a blank one
    text: str  # in composed form, and without its indent or bullet
    length: int
    first_word_length: int
    is_indented: bool
    has_bullet: bool
    has_capitals: bool  # whether it has one at its start or after a stop
    has_stop: bool
    ends_in_stop: bool
    ends_open: bool  # whether it ends in a comma or a word such as "of"


def lines_with_breaks(
    tokens: Iterable[Token], words: WordLists
) -> Iterator[tuple[list[Token], bool]]:
    """Yield the tokens of each line, and whether the line end before them ends a sentence."""
    above: list[Line] = []
    below: list[Line] = []

    def settle_next() -> tuple[list[Token], bool]:
        line = below[0]
        is_break = not above or (line.line_ends > 0 and _points(above, below, words) > 0)
        above.append(below.pop(0))
        del above[:-REACH]
        return line.tokens, is_break

    for line in _lines(tokens, words):
        starts_paragraph = line.line_ends > 1
        while below and (starts_paragraph or len(below) == REACH):
            yield settle_next()
        if starts_paragraph:
            above.clear()
        below.append(line)
    while below:
        yield settle_next()


def _points(above: Sequence[Line], below: Sequence[Line], words: WordLists) -> float:
    """The evidence that a sentence ends after the last line of `above`, which `below` follows."""
    return (
        BASE_POINTS
        + _length_points(above, below)
        + _wording_points(above, below, words)
        + _heading_points(above, below, words)
        + _bullet_points(above, below)
    )


def _length_points(above: Sequence[Line], below: Sequence[Line]) -> float:
    """Wrapped text fills its lines: the next word would not have fitted on any but the last."""
    line = above[-1]
    near = _near(above, below)
    width = _width(near)
    fill = _fill(line, below[0], width)
    other_fills = [
        _fill(other, after, width)
        for other, after in pairwise(near)
        if other is not line and not other.ends_in_stop
    ]
    short_lines = sum(other < SHORT for other in other_fills)
    full_lines = sum(other > 1 for other in other_fills)
    points = 1.5 * min(2, short_lines)
    # The items of a list may be of one length by chance, so full lines count only in prose.
    if any(other.has_stop or other.ends_open for other in (*above, *below)):
        points -= 1.5 * min(3, full_lines)
    if fill <= 1:
        points += 3.5
    if fill < SHORT:
        points += 3
    if line.length > WIDE:
        points += 2
    return points


def _wording_points(above: Sequence[Line], below: Sequence[Line], words: WordLists) -> float:
    """A wrapped sentence breaks off anywhere, goes on in lower case, and comes to a stop."""
    line = above[-1]
    first_token = below[0].tokens[0]
    points = 0.0
    if line.ends_open:
        points -= 6.5
    if any(other.ends_open for other in _near(above, below) if other is not line):
        points -= 3.5
    if any(other.has_stop for other in below):
        points -= 4
    if first_token.is_lower and any(other.has_capitals for other in above):
        points -= 9 if _runs_to_stop(below) else 5
    if words.opens_sentence(first_token.word):
        points += 4
    if _all_start_with_capitals([*above, *below]) and not line.text.isupper():
        points += 9
    return points


def _heading_points(above: Sequence[Line], below: Sequence[Line], words: WordLists) -> float:
    """A heading is a whole line with no stop, before a capital, and unlike the lines under it."""
    line = above[-1]
    following = below[0]
    starts_sentence = len(above) == 1 or above[-2].ends_in_stop
    if not starts_sentence or line.has_stop or line.ends_open or not following.text[:1].isupper():
        return 0
    width = _width(below)
    is_short = _fill(line, following, width) <= 1
    is_long = len(below) > 2 and line.length > LONG * width
    if is_long or _is_title_case(line):
        return 9
    return 6 if is_short or words.opens_sentence(following.tokens[0].word) else 0


def _bullet_points(above: Sequence[Line], below: Sequence[Line]) -> float:
    """A bullet starts an item. One dash or number alone may be prose that was wrapped there."""
    following = below[0]
    in_list = any(other.has_bullet for other in above)
    if following.has_bullet:
        return 20 if in_list or any(other.has_bullet for other in below[1:]) else 6
    return -4 if in_list and following.is_indented else 0


def _near(above: Sequence[Line], below: Sequence[Line]) -> list[Line]:
    return [*above[-NEAR - 1 :], *below[:NEAR]]


def _width(lines: Sequence[Line]) -> int:
    """The width at which these lines may be wrapped. One long word, such as a link, may pass it."""
    lengths = [line.length for line in lines if line.length > line.first_word_length]
    return max(lengths or [1, *(line.length for line in lines)])


def _fill(line: Line, following: Line, width: int) -> float:
    """The share of `width` that a line would take with the next word on it."""
    return (line.length + 1 + following.first_word_length) / width


def _runs_to_stop(lines: Sequence[Line]) -> bool:
    """Whether a stop comes before any line that starts with a capital or a bullet."""
    for line in lines:
        if line.has_bullet or line.text[:1].isupper():
            return False
        if line.has_stop:
            return True
    return False


def _all_start_with_capitals(lines: Sequence[Line]) -> bool:
    """Whether too many lines do so for it to be chance, even in German."""
    return len(lines) > 6 and all(line.text[:1].isupper() for line in lines)


def _is_title_case(line: Line) -> bool:
    long_words = [word for word in line.text.split() if len(word) > 3 and word.isalpha()]
    return len(long_words) > 3 and all(map(str.istitle, long_words))


def _lines(tokens: Iterable[Token], words: WordLists) -> Iterator[Line]:
    held: list[Token] = []
    length = 0  # in composed form, so that both forms of a text have the same parts
    for token in tokens:
        gap = token.gap
        is_new_line = gap and gap != " " and _LINE_END.search(gap)
        # A token of white space alone is a line of its own.
        if held and (is_new_line or length >= MAX_LINE or not (token.word and held[0].word)):
            yield _line(held, words)
            held = []
            length = 0
        held.append(token)
        length += len(gap) + len(token.word)
    if held:
        yield _line(held, words)


def _line(tokens: list[Token], words: WordLists) -> Line:
    first, *rest = tokens
    *ended_lines, indent = _LINE_END.split(first.gap)
    written = first.word + "".join([token.gap + token.word for token in rest])
    bullet = _BULLET.match(written)
    text = written[bullet.end() :].lstrip() if bullet else written
    first_word = _UNBROKEN.match(written)
    past_bullet = tokens[2:] if bullet else tokens  # The stop of "1." is none.
    ends_in_stop = bool(_FINAL_STOP.match(text))
    last_word = tokens[-1].word
    # A capital "A" at the end is a name, as in "vitamin A".
    ends_in_connector = last_word.lower() in words.connectors and last_word != "A"
    return Line(
        tokens,
        line_ends=len(ended_lines) if first.word else 2,
        text=text,
        length=len(indent) + len(written),
        first_word_length=first_word.end() if first_word else 0,
        is_indented=bool(indent),
        has_bullet=bool(bullet),
        has_capitals=text[:1].isupper() or bool(_CAPITAL_OPENING.search(text)),
        has_stop=ends_in_stop or any(token.is_stop for token in past_bullet),
        ends_in_stop=ends_in_stop,
        ends_open=ends_in_connector or last_word in _OPEN_ENDINGS,
    )

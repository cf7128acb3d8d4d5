"""Questions at the terminal: each is shown with its sentence, and answered by one key."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import typer
from rich.text import Text

from loregym.cli.output import messages
from loregym.corpora.annotations import Span, Window
from loregym.corpora.answers import sentences_of
from loregym.corpora.formats.faults import quote
from loregym.errors import LoregymError, printable
from loregym.inference.questions import REPLIES, Annotator, Question, Reply

CONTEXT = 60  # the most tokens that are shown on each side of what is asked

_KEYS = {reply[0]: reply for reply in REPLIES}
_CHOICES = "  ".join(f"[{reply[0]}]{reply[1:]}" for reply in REPLIES)
_END_OF_INPUT = ("", "\x04")  # The second is Ctrl-D.


class KeyAnnotator:
    """The person at a terminal, who replies with one key and no Enter."""

    def __init__(self, terminal: IO[bytes]) -> None:
        self._terminal = terminal
        self._last_key = ""

    def __call__(self, question: Question) -> Reply:
        """Show the question, and wait for a key that means something."""
        with _single_keys(self._terminal):
            _show(question)
            reply = None
            while reply is None:
                reply = self._next_reply()
        messages.print(reply)
        return reply

    def _next_reply(self) -> Reply | None:
        key = _read_key(self._terminal).lower()
        # Whoever types "yes" in full does not mean to skip the next question.
        ends_yes = self._last_key + key == "es"
        self._last_key = key
        if key in _END_OF_INPUT:
            return "quit"
        return None if ends_yes else _KEYS.get(key)


class PipedAnnotator:
    """Replies from a file or a pipe, as in `yes no` or `ynny`. Their end is as `quit`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._replies = _piped_replies(stream)

    def __call__(self, question: Question) -> Reply:
        """Show the question, and take the next reply."""
        _show(question)
        reply = next(self._replies, None) or "quit"
        messages.print(reply)
        return reply


@contextmanager
def session(answers: Path, stdin_has_text: bool) -> Iterator[Annotator]:
    """Yield the person who answers. Afterwards, say where their answers are."""
    where = printable(str(answers))
    try:
        with _annotator(stdin_has_text) as annotator:
            yield annotator
    except KeyboardInterrupt:
        if answers.exists():
            messages.print(
                f"\nStopped. Your answers are saved in {where}. To go on, run the same command. "
                "To write the events, run it with --ask 0."
            )
        raise typer.Exit(130) from None
    if answers.exists():
        messages.print(f"Your answers are saved in {where}; `loregym train --answers` takes them.")


@contextmanager
def _annotator(stdin_has_text: bool) -> Iterator[Annotator]:
    """Replies come from standard input, or from the terminal if the text comes that way."""
    stdin = sys.stdin.buffer
    if stdin.isatty():
        yield KeyAnnotator(stdin)
    elif not stdin_has_text:
        yield PipedAnnotator(stdin)
    else:
        with _controlling_terminal() as terminal:
            yield KeyAnnotator(terminal)


def _controlling_terminal() -> IO[bytes]:
    try:
        return open("CONIN$" if sys.platform == "win32" else "/dev/tty", "rb")  # noqa: PTH123
    except OSError as error:
        raise LoregymError(
            "standard input has the text, and there is no terminal to take the answers from; "
            "put the text in a file and name that"
        ) from error


@contextmanager
def _single_keys(terminal: IO[bytes]) -> Iterator[None]:
    """Have each key arrive as it is pressed. Earlier ones are dropped, as they saw no question.

    `typer.getchar` would do that only after the question is shown, and so lose a quick reply.
    """
    if sys.platform == "win32":
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal.fileno(), termios.TCSAFLUSH)
        yield
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, before)


def _read_key(terminal: IO[bytes]) -> str:
    if sys.platform == "win32":
        return typer.getchar()
    # A key such as F2 sends several bytes at once, and a letter among them is no reply.
    return os.read(terminal.fileno(), 64)[:1].decode("latin-1")


def _piped_replies(stream: IO[bytes]) -> Iterator[Reply]:
    for number, line in enumerate(stream, 1):
        for word in line.decode("utf-8-sig", "replace").lower().split():
            if word in REPLIES:
                yield cast(Reply, word)
            elif set(word) <= _KEYS.keys():
                yield from (_KEYS[key] for key in word)
            else:
                messages.print()
                raise LoregymError(
                    f"standard input, line {number}: {quote(word)} is no reply; give "
                    f"{', '.join(REPLIES)} or their first letters. The earlier answers are saved"
                )


def _show(question: Question) -> None:
    window, proposal, number, count = question
    trigger = window.text(proposal.trigger)
    if proposal.argument:
        span, role = proposal.argument
        asked = f"Is {{{window.text(span)}}} the {role} of the {proposal.type} event [{trigger}]?"
    else:
        asked = f"Is [{trigger}] the trigger of an event of the type {proposal.type}?"
    messages.print()
    messages.print(Text(printable(f"{number}/{count}  {window.doc_id}"), "dim"))
    messages.print(_highlighted(question))
    messages.print(Text(printable(asked), "bold"))
    messages.print(_CHOICES, end=" > ")


def _highlighted(question: Question) -> Text:
    """The sentence, with brackets as well as colours, since not every terminal shows those."""
    window = question.window
    proposal = question.proposal
    marks = [(proposal.trigger, "[", "]", "bold reverse")]
    if proposal.argument:
        marks.append((proposal.argument.span, "{", "}", "bold underline cyan"))
    sentences = sentences_of(window, proposal)
    start = max(sentences.start, min(span.start for span, *_ in marks) - CONTEXT)
    end = min(sentences.end, max(span.end for span, *_ in marks) + CONTEXT)

    text = Text(printable(window.text(Span(start, end))))
    brackets = []
    for span, opening, closing, style in marks:
        first, last = _characters(window, start, span)
        text.stylize(style, first, last)
        # Where two brackets meet, one that closes goes first, and the longer span goes outside.
        brackets.append((first, 1, -last, opening, style))
        brackets.append((last, 0, -first, closing, style))
    for place, _, _, bracket, style in sorted(brackets, reverse=True):
        text = Text.assemble(text[:place], (bracket, style), text[place:])
    before = "... " if start > sentences.start else ""
    after = " ..." if end < sentences.end else ""
    return Text.assemble(before, text, after)


def _characters(window: Window, first_token: int, span: Span) -> tuple[int, int]:
    """Where a span lies in the text that begins at `first_token`."""
    end = len(window.text(Span(first_token, span.end)))
    return end - len(window.text(span)), end

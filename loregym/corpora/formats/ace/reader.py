"""ACE 2005 as the LDC ships it: `.sgm` text, and `.apf.xml` annotations with inclusive offsets."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Span, Window
from loregym.corpora.formats.ace.apf import Apf, read_sgm, unescaped
from loregym.corpora.formats.ace.release import select_documents
from loregym.corpora.formats.faults import located, misquoted, quote, squeezed
from loregym.corpora.formats.files import APF, document_name, text_file
from loregym.corpora.formats.format import AnnotationFile, FileWindows, Format, left_out, note_on
from loregym.corpora.options import Options
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.corpora.text.windows import text_windows
from loregym.errors import LoregymError

# A few wrong offsets are slips of the annotation. More suggest that the text was changed.
MAX_WRONG_SHARE = 0.02


def read_ace(files: Sequence[AnnotationFile], options: Options) -> FileWindows:
    """Read the documents of an ACE folder, without the few spans that miss their quoted text."""
    chosen, notes = select_documents(list(files), options)
    read = FileWindows(notes=notes)
    span_count = 0
    faults: list[str] = []
    mismatched: list[Path] = []
    for file in chosen:
        document = _AceDocument(file.path, options)
        span_count += document.span_count
        faults += document.faults
        # With most of its gold dropped, a document would teach that its events are none.
        if 2 * len(document.faults) > document.span_count:
            mismatched.append(file.path)
        else:
            read.windows[file] = document.windows()
    if len(faults) > MAX_WRONG_SHARE * span_count:
        raise LoregymError(
            f"{faults[0]}; {len(faults):,} of {span_count:,} spans have wrong offsets, past the "
            f"limit of {MAX_WRONG_SHARE:.0%}; were the .sgm files changed after annotation?"
        )
    read.notes += note_on(faults, "Dropped for wrong offsets")
    read.notes += left_out(mismatched, "as most of the document's offsets are wrong")
    return read


class _AceDocument:
    """This is the text and annotations of the document whose `.apf.xml` file is at `path`."""

    def __init__(self, path: Path, options: Options) -> None:
        self.span_count = 0
        self.faults: list[str] = []  # where and how each span misses the text that it quotes
        self._name = document_name(path)
        self._options = options
        self._text_path = text_file(path, ".sgm")
        self._text, self._markup = read_sgm(self._text_path)
        self._apf = Apf(path)
        root = self._apf.root
        if next(root.iter("document"), None) is None:
            raise self._apf.error(root, "there is no <document>, so this is not an APF file")
        # By a mention's id: its span, or why an argument that refers to it is dropped.
        self._mentions: dict[str, Span | Adjustment] = {}
        self._annotations = RawAnnotations()
        relations = list(root.iter("relation_mention"))
        self._annotations.adjustments[Adjustment.RELATION] += len(relations)
        self._add_entities()
        self._add_events()

    def windows(self) -> list[Window]:
        with located(self._text_path):
            return text_windows(
                self._name,
                self._text,
                self._annotations,
                self._options.window_sentences,
                self._markup,
                self._options.language,
            )

    def _add_entities(self) -> None:
        for kind in ("entity", "value", "timex2"):
            for owner in self._apf.root.iter(kind):
                label = "TIME" if kind == "timex2" else self._apf.attribute(owner, "TYPE")
                for mention in owner.iter(f"{kind}_mention"):
                    name = self._apf.attribute(mention, "ID")
                    if name in self._mentions:
                        raise self._apf.error(mention, "this id is defined twice")
                    self._mentions[name] = self._add_mention(mention, kind, label)

    def _add_mention(self, mention: Element, kind: str, label: str) -> Span | Adjustment:
        if kind != "entity" and not self._options.times_and_values:
            self._annotations.adjustments[Adjustment.TIME_MENTION] += 1
            return Adjustment.TIME_ARGUMENT
        by_head = self._options.mentions == "head" and mention.find("head") is not None
        span = self._span(mention, "head" if by_head else "extent")
        if span is None:
            self._annotations.adjustments[Adjustment.MISPLACED_ENTITY] += 1
            return Adjustment.MISPLACED_ARGUMENT
        self._annotations.entities.append(Mention(span, label))
        return span

    def _add_events(self) -> None:
        for event in self._apf.root.iter("event"):
            levels = (self._apf.attribute(event, "TYPE"), event.get("SUBTYPE"))
            label = ":".join(filter(None, levels))
            for mention in event.iter("event_mention"):
                trigger = self._span(mention, "anchor")
                if trigger is None:
                    self._annotations.adjustments[Adjustment.MISPLACED_TRIGGER] += 1
                else:
                    arguments = self._arguments(mention)
                    self._annotations.events.append([Mention(trigger, label), *arguments])

    def _arguments(self, event_mention: Element) -> list[Mention]:
        arguments = []
        for argument in event_mention.iter("event_mention_argument"):
            name = self._apf.attribute(argument, "REFID")
            if name not in self._mentions:
                raise self._apf.error(argument, f"refers to {quote(name)}, which is not defined")
            target = self._mentions[name]
            if isinstance(target, Adjustment):
                self._annotations.adjustments[target] += 1
            else:
                arguments.append(Mention(target, self._apf.attribute(argument, "ROLE")))
        return arguments

    def _span(self, mention: Element, child: str) -> Span | None:
        """The span of a mention's head, extent or anchor, or None if its offsets are wrong."""
        charseq = mention.find(f"{child}/charseq")
        if charseq is None:
            raise self._apf.error(mention, f"<{mention.tag}> has no <{child}> with a <charseq>")
        first = self._apf.attribute(charseq, "START")
        last = self._apf.attribute(charseq, "END")
        try:
            span = Span(int(first), int(last) + 1)
        except ValueError as error:
            message = f"START={quote(first)} and END={quote(last)} must be numbers"
            raise self._apf.error(charseq, message) from error
        self.span_count += 1
        fault = _offset_fault(self._text, span, charseq.text or "")
        if fault:
            self.faults.append(str(self._apf.error(charseq, fault)))
            return None
        return span


def _offset_fault(text: str, span: Span, quoted: str) -> str | None:
    offsets = f"{span.start}-{span.end - 1}"
    if not 0 <= span.start <= span.end <= len(text):
        return f"the span {offsets} is not within the text's {len(text):,} characters"
    found = text[span.start : span.end]
    if squeezed(quoted) not in (squeezed(found), squeezed(unescaped(found))):
        return misquoted(offsets, found, quoted)
    return None


ACE = Format(
    names=("ace",),
    description="ACE (.sgm with .apf.xml)",
    read=read_ace,
    options=("window_sentences", "ace_split", "informal", "mentions", "times_and_values"),
    annotation_endings=(APF,),
    other_endings=(".sgm",),
)

"""ACE 2005 as the LDC ships it: `.sgm` text and `.apf.xml` annotations, character offsets, inclusive ends."""

from pathlib import Path
from xml.etree.ElementTree import Element

from loregym.corpora.alignment import text_windows
from loregym.corpora.annotations import Span, Window
from loregym.corpora.drafts import Draft, Mention
from loregym.corpora.options import Options
from loregym.corpora.readers.apf import Apf, read_sgm, unescaped
from loregym.corpora.readers.faults import located, misquoted, quote, squeezed
from loregym.corpora.readers.siblings import document_name, text_file
from loregym.corpora.remarks import Remark


def read_ace(path: Path, options: Options) -> list[Window]:
    """The windows of the document whose `.apf.xml` file this is."""
    text_path = text_file(path, ".sgm")
    text, markup = read_sgm(text_path)
    apf = Apf(path)
    if next(apf.root.iter("document"), None) is None:
        raise apf.error(apf.root, "there is no <document>, so this is not an APF file")
    draft = Draft()
    draft.remarks[Remark.RELATION] += len(list(apf.root.iter("relation_mention")))
    _add_events(draft, apf, text, _add_entities(draft, apf, text, options))
    with located(text_path):
        return text_windows(document_name(path), text, draft, options.window_sentences, markup)


def _add_entities(draft: Draft, apf: Apf, text: str, options: Options) -> dict[str, Span | None]:
    """Returns the span of each mention's id, or None where the options leave it out."""
    spans: dict[str, Span | None] = {}
    for kind in ("entity", "value", "timex2"):
        for owner in apf.root.iter(kind):
            label = "TIME" if kind == "timex2" else apf.attribute(owner, "TYPE")
            for mention in owner.iter(f"{kind}_mention"):
                if (name := apf.attribute(mention, "ID")) in spans:
                    raise apf.error(mention, "this id is defined twice")
                if kind != "entity" and not options.times_and_values:
                    spans[name] = None
                    draft.remarks[Remark.TIME_MENTION] += 1
                    continue
                by_head = options.mentions == "head" and mention.find("head") is not None
                spans[name] = span = _span(apf, text, mention, "head" if by_head else "extent")
                draft.entities.append(Mention(span, label))
    return spans


def _add_events(draft: Draft, apf: Apf, text: str, spans: dict[str, Span | None]) -> None:
    for event in apf.root.iter("event"):
        label = ":".join(filter(None, (apf.attribute(event, "TYPE"), event.get("SUBTYPE"))))
        for mention in event.iter("event_mention"):
            frame = [Mention(_span(apf, text, mention, "anchor"), label)]
            for argument in mention.iter("event_mention_argument"):
                if (name := apf.attribute(argument, "REFID")) not in spans:
                    raise apf.error(argument, f"refers to {quote(name)}, which is not defined")
                if (span := spans[name]) is None:
                    draft.remarks[Remark.TIME_ARGUMENT] += 1
                else:
                    frame.append(Mention(span, apf.attribute(argument, "ROLE")))
            draft.events.append(frame)


def _span(apf: Apf, text: str, mention: Element, part: str) -> Span:
    if (charseq := mention.find(f"{part}/charseq")) is None:
        raise apf.error(mention, f"<{mention.tag}> has no <{part}> with a <charseq>")
    first, last = apf.attribute(charseq, "START"), apf.attribute(charseq, "END")
    try:
        span = Span(int(first), int(last) + 1)
    except ValueError as error:
        raise apf.error(
            charseq, f"START={quote(first)} and END={quote(last)} must be numbers"
        ) from error
    if not 0 <= span.start < span.end <= len(text):
        raise apf.error(
            charseq, f"the span {first}-{last} is not within the text's {len(text):,} characters"
        )
    found, quoted = text[span.start : span.end], charseq.text or ""
    if squeezed(quoted) not in (squeezed(found), squeezed(unescaped(found))):
        raise apf.error(charseq, misquoted(f"{first}-{last}", found, quoted))
    return span

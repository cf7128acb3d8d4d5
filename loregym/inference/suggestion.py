"""From unlabelled text to drafts of the documents or sentences that are most worth annotating."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from loregym.agents.rollouts import Rollout
from loregym.corpora.annotations import Corpus, Span, Window
from loregym.corpora.loading import CorpusSource, corpus_of, lasting_name
from loregym.corpora.near_duplicates import KnownText
from loregym.corpora.text.mentions import Mention
from loregym.corpora.text.streaming import Passage
from loregym.errors import LoregymError, printable
from loregym.inference.documents import InputDocument, Texts, check_entities
from loregym.inference.drafts import DRAFT_FORMATS
from loregym.inference.entities import MarkedText, entity_file
from loregym.inference.extraction import input_documents, input_sources, loaded_extractor
from loregym.inference.parts import Part
from loregym.inference.records import Fields
from loregym.inference.selection import Candidate, candidate, choose
from loregym.inference.sources import UTF8, File
from loregym.outputs import check_folder, run_files
from loregym.storage import FilePath

Played = Iterable[tuple[Passage, Rollout | None]]

_LINE_END = re.compile("[\n-\r\x1c-\x1e\x85\u2028\u2029]")


class _Excerpt(NamedTuple):
    """All that is kept of a candidate's text until it is chosen, and then read again."""

    name: str
    marked: MarkedText

    def document(self) -> InputDocument:
        return InputDocument(self.name, [self.marked.text], lambda: self.marked)


def suggest(
    run: FilePath,
    *files: File,
    out: FilePath,
    count: int = 20,
    unit: str = "document",
    format: str = "brat",
    corpus: CorpusSource | None = None,
    text: Texts | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    encoding: str = UTF8,
    language: str | None = None,
    overwrite: bool = False,
) -> list[dict[str, Any]]:
    """Choose what to annotate next, and write it as drafts with the run's own guesses.

    The inputs are given as for `extract`, and are read as a stream.

    Args:
        run: The folder of a run that was trained to extract events.
        out: A new or empty folder for the drafts.
        count: How many to choose. There are fewer if too few are new.
        unit: "document" or "sentence".
        format: "brat" or "label-studio".
        corpus: The corpus whose text is not to be chosen, if it is not where the run read it.
        overwrite: Whether drafts in `out` may be replaced.

    Returns:
        For each choice, best first, its `name`, its `tokens`, and its `doubt`: the number of
        decisions in it that the run expects to get wrong.
    """
    _check_request(count, unit, format)
    fields = Fields(text_field, id_field)
    sources = input_sources(files, text, encoding, fields)
    inputs = [*(source.origin for source in sources), *run_files(run)]
    inputs += filter(None, map(entity_file, sources))
    check_folder(Path(out), overwrite=overwrite, inputs=inputs, loss="drafts, corrections and all")
    documents = input_documents(sources, text, fields)
    extractor = loaded_extractor(run, language, None)
    if extractor.player.process.gold_entities:
        check_entities(sources, text, fields)

    known = _known_text(Path(run), corpus)
    chosen = choose(UNITS[unit](extractor.play(documents)), count, known)
    if not chosen:
        raise LoregymError(
            f"there is nothing to suggest: every {unit} is empty, or the corpus has it already"
        )
    with DRAFT_FORMATS[format](Path(out), extractor) as writer:
        for finding in extractor.find(each.item.document() for each in chosen):
            writer.add(finding)
    return [
        {"name": each.item.name, "tokens": each.tokens, "doubt": sum(each.doubts.values(), 0.0)}
        for each in chosen
    ]


def _check_request(count: int, unit: str, format: str) -> None:
    if not isinstance(count, int) or count < 1:
        raise LoregymError(f"the count is a whole number from 1, not {count!r}")
    if unit not in UNITS:
        raise LoregymError(f"unknown unit {unit!r}; choose from {', '.join(UNITS)}")
    if format not in DRAFT_FORMATS:
        raise LoregymError(f"unknown format {format!r}; choose from {', '.join(DRAFT_FORMATS)}")


def _known_text(run: Path, source: CorpusSource | None) -> KnownText:
    """What the run was trained on, and every split of its corpus as that is today."""
    from loregym.runs.folder import TRAINED_TEXT, RunFolder  # It needs torch.

    folder = RunFolder(run)
    known = KnownText()
    if folder.has(TRAINED_TEXT):
        known.add_documents(folder.trained_text().fingerprint)
    corpus = _current_corpus(folder.config().env_arguments, source)
    if corpus:
        known.add_windows(corpus.windows("all"))
    return known


def _current_corpus(arguments: dict[str, Any], source: CorpusSource | None) -> Corpus | None:
    if isinstance(source, Corpus):
        return source
    if source is not None and lasting_name(str(source)) != arguments.get("corpus"):
        try:
            return corpus_of(arguments | {"corpus": source})
        except LoregymError:  # It need not be a corpus of the run's format and options.
            return corpus_of({"corpus": source})
    stored = Path(arguments.get("corpus", ""))
    if stored.is_absolute() and not stored.exists():
        message = (
            f"This run's corpus {stored} is gone, so its dev and test texts and any that were "
            "added could be suggested. Say where it is now with --corpus."
        )
        logging.getLogger("loregym").warning(printable(message))
        return None
    return corpus_of(arguments)


def _documents(played: Played) -> Iterator[Candidate[_Excerpt]]:
    """A candidate for each document, or for each part of one that is too long for a draft."""
    part = Part()
    rollouts: list[Rollout] = []
    for passage, rollout in played:
        if not part.takes(passage):
            if rollouts:
                yield candidate(_part_excerpt(part), rollouts)
            part = part.following(passage)
            rollouts = []
        part.add(passage)
        if rollout:
            rollouts.append(rollout)
    if rollouts:
        yield candidate(_part_excerpt(part), rollouts)


def _part_excerpt(part: Part) -> _Excerpt:
    entities = _given_entities(part.windows, part.passages[0].start)
    return _Excerpt(part.name("{}_part{}"), MarkedText(part.text, entities))


def _sentences(played: Played) -> Iterator[Candidate[_Excerpt]]:
    """A candidate for each window. It is put on one line, so that it is cut no further alone."""
    for passage, rollout in played:
        window = passage.window
        if window and rollout:
            text = _LINE_END.sub(" ", window.source_text or "") + "\n"
            entities = _given_entities([window], window.token_offsets[0][0])
            yield candidate(_Excerpt(window.id, MarkedText(text, entities)), [rollout])


def _given_entities(windows: Sequence[Window], first: int) -> list[Mention]:
    """The entities that came with a text, with spans that count characters from `first`."""
    mentions = []
    for window in windows:
        for span, label in window.entities:
            start, end = (offset - first for offset in window.characters(span) or ())
            mentions.append(Mention(Span(start, end), label))
    return mentions


UNITS: dict[str, Callable[[Played], Iterator[Candidate[_Excerpt]]]] = {
    "document": _documents,
    "sentence": _sentences,
}

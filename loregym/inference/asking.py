"""The part that a person has in one call of `extract`: earlier answers, and new questions."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from loregym.corpora.answers import AnswerIndex
from loregym.corpora.formats.answer_lines import check_appendable, read_answers
from loregym.errors import LoregymError
from loregym.inference.documents import InputDocument
from loregym.inference.extractor import Finding, TextExtractor
from loregym.inference.questions import Annotator
from loregym.inference.sources import Source
from loregym.outputs import check_file
from loregym.storage import FilePath


class Asking:
    """Reads and checks a file of answers at once, so that a fault shows before any work is done.

    With no `path`, it leaves the extractor's findings as they are.
    """

    def __init__(
        self, path: FilePath | None, count: int | None = None, annotator: Annotator | None = None
    ) -> None:
        if count is not None and (not isinstance(count, int) or count < 0):
            raise LoregymError(f"ask is a number of questions, such as 20, not {count!r}")
        if count and (path is None or annotator is None):
            raise LoregymError("ask= needs annotator= to reply, and answers= to name their file")
        self.path = None if path is None else Path(path)
        self._count = count
        self._annotator = annotator
        self._answers = AnswerIndex()
        if self.path:
            self._read(self.path)

    def _read(self, path: Path) -> None:
        if self._count:
            check_file(path, overwrite=True)
        if path.exists() or self._count is None:
            self._answers = AnswerIndex(read_answers(path))
            if self._count:
                check_appendable(path)
        elif not self._count:
            logging.getLogger("loregym").warning("There is no %s, so nothing is corrected.", path)

    def other_sources(self, sources: Sequence[Source]) -> list[Source]:
        """Leave the file of answers out of the inputs, as it may lie in a folder of them."""
        others = [source for source in sources if not self._is_own_file(source)]
        if sources and not others:
            raise LoregymError(f"{self.path} is for the answers; name the text that they are about")
        return others

    def _is_own_file(self, source: Source) -> bool:
        if self.path is None or not isinstance(source.origin, Path):
            return False
        return os.path.realpath(source.origin) == os.path.realpath(self.path)

    def findings(
        self, extractor: TextExtractor, documents: Iterable[InputDocument]
    ) -> Iterator[Finding]:
        """Put any questions now, and return the findings under all the answers."""
        if self.path is None:
            return extractor.find(documents)
        # These need torch, which is slow to import.
        from loregym.agents.extractors.candidates import as_extractor
        from loregym.inference.corrections import corrected_findings
        from loregym.inference.interview import Interview

        as_extractor(extractor.player)
        if self._count and self._annotator:
            # The text is read twice, which a pipe would not allow.
            documents = [document._replace(blocks=list(document.blocks)) for document in documents]
            interview = Interview(extractor, self._answers, self.path)
            interview.ask(documents, self._count, self._annotator)
        return corrected_findings(extractor, documents, self._answers)

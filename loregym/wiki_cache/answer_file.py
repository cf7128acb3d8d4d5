"""The file of answers worked out once, which needs no model and no pages to use."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, TypeAdapter

from loregym.errors import LoregymError, validating
from loregym.storage import read_text, write_json
from loregym.wiki_cache.kinds import QUESTIONS
from loregym.wiki_cache.monsters import PACKAGE_DATA, monster_table

PACKAGED_ANSWERS = PACKAGE_DATA / "answers.json"
STATED_ANSWERS = PACKAGE_DATA / "stated-answers.json"
_ADVICE = "write the file again with `loregym wiki answers`"


@dataclass(frozen=True)
class Facts:
    """The answers on one monster, as sorted lists of kinds."""

    page: str  # the hash of the page that they came from
    resists: list[str]
    confers: list[str]
    attacks: list[str]


@dataclass(frozen=True)
class Citation:
    """Where a sentence stands in its page, in characters, and the kinds that it supports."""

    start: NonNegativeInt
    end: NonNegativeInt
    kinds: list[str]


@dataclass(frozen=True)
class AnswerFile:
    """The answers on every monster, and how they were found. It holds no text of the wiki."""

    method: str
    model: str | None  # its fingerprint
    pages: str  # where they came from
    monsters: dict[str, Facts]
    # By monster and question, where the method keeps its sentences' places. Format 2 added it.
    citations: dict[str, dict[str, list[Citation]]] = field(default_factory=dict)
    format: Literal[1, 2] = 2

    def write(self, path: Path) -> None:
        """Save the answers as JSON, in format 1 if that can hold them."""
        fields = asdict(self)
        if not self.citations:
            del fields["citations"]
            fields["format"] = 1
        write_json(path, fields)


def read_answer_file(path: Path) -> AnswerFile:
    """Read a file of answers, and check that it names only known monsters and kinds."""
    with validating(f"{path}:", _ADVICE):
        file = TypeAdapter(AnswerFile).validate_json(read_text(path))
    for monster, facts in file.monsters.items():
        if monster not in monster_table():
            raise LoregymError(f"{path}: unknown monster {monster!r}; {_ADVICE}")
        for question, kinds in QUESTIONS.items():
            where = f"{path}, at '{monster}.{question}'"
            answer = set(getattr(facts, question))
            unknown = sorted(answer - set(kinds))
            if unknown:
                raise LoregymError(f"{where}: unknown kind {unknown[0]!r}; {_ADVICE}")
            citations = file.citations.get(monster, {}).get(question, [])
            cited = {kind for citation in citations for kind in citation.kinds}
            if file.citations and cited != answer:
                raise LoregymError(f"{where}: the answer and its citations differ; {_ADVICE}")
    return file

"""The file of answers worked out once, which needs no model and no pages to use."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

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
class AnswerFile:
    """The answers on every monster, and how they were found. It holds no text of the wiki."""

    method: str
    model: str | None  # its fingerprint
    pages: str  # where they came from
    monsters: dict[str, Facts]
    format: Literal[1] = 1

    def write(self, path: Path) -> None:
        """Save the answers as JSON."""
        write_json(path, asdict(self))


def read_answer_file(path: Path) -> AnswerFile:
    """Read a file of answers, and check that it names only known monsters and kinds."""
    with validating(f"{path}:", _ADVICE):
        file = TypeAdapter(AnswerFile).validate_json(read_text(path))
    for monster, facts in file.monsters.items():
        if monster not in monster_table():
            raise LoregymError(f"{path}: unknown monster {monster!r}; {_ADVICE}")
        for question, kinds in QUESTIONS.items():
            unknown = sorted(set(getattr(facts, question)) - set(kinds))
            if unknown:
                raise LoregymError(
                    f"{path}, at '{monster}.{question}': unknown kind {unknown[0]!r}; {_ADVICE}"
                )
    return file

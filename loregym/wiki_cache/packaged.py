"""Answers worked out once and kept as a table, which needs no model and no pages."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from loregym.errors import LoregymError, validating
from loregym.storage import read_text, write_json
from loregym.wiki_cache.kinds import QUESTIONS
from loregym.wiki_cache.methods import Evidence, rules
from loregym.wiki_cache.monsters import PACKAGE_DATA, monster_table
from loregym.wiki_cache.oracle import UNKNOWN, Answer, query_keys
from loregym.wiki_cache.pages import load_pages, page_hash

PACKAGED_ANSWERS = PACKAGE_DATA / "answers.json"
_ADVICE = "write the file again with `loregym wiki answers`"


@dataclass(frozen=True)
class Facts:
    page: str  # the hash of the page that they came from
    resists: list[str]
    confers: list[str]
    attacks: list[str]


@dataclass(frozen=True)
class AnswerFile:
    method: str
    model: str | None  # its fingerprint
    pages: str
    monsters: dict[str, Facts]
    format: Literal[1] = 1

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))


def read_answer_file(path: Path) -> AnswerFile:
    with validating(f"{path}:", _ADVICE):
        file = TypeAdapter(AnswerFile).validate_json(read_text(path))
    for monster, facts in file.monsters.items():
        if monster not in monster_table():
            raise LoregymError(f"{path}: unknown monster {monster!r}; {_ADVICE}")
        for question, kinds in QUESTIONS.items():
            strange = sorted(set(getattr(facts, question)) - set(kinds))
            if strange:
                raise LoregymError(
                    f"{path}, at '{monster}.{question}': unknown kind {strange[0]!r}; {_ADVICE}"
                )
    return file


def describe(method: str, model: str | None, pages: str) -> str:
    return f"method {method}, {f'model {model}' if model else 'no model'}, on {pages}"


class StoredOracle:
    """Answers from a file that `loregym wiki answers` wrote."""

    def __init__(self, path: Path = PACKAGED_ANSWERS) -> None:
        file = read_answer_file(path)
        self.provenance = f"stored answers: {describe(file.method, file.model, file.pages)}"
        self._page_hashes = {monster: facts.page for monster, facts in file.monsters.items()}
        self._answers = {
            (monster, question): Answer(frozenset(getattr(facts, question)))
            for monster, facts in file.monsters.items()
            for question in QUESTIONS
        }

    def answer(self, monsters: Sequence[str], question: str) -> list[Answer]:
        return [
            self._answers.get((key, question), UNKNOWN) for key in query_keys(monsters, question)
        ]

    def explain(self, monster: str, question: str) -> list[Evidence]:
        """Find the answer's sentences again in its page, since the file holds no text."""
        [key] = query_keys([monster], question)
        if key not in self._page_hashes:
            return []
        page = load_pages().get(key, "")
        if page_hash(page) != self._page_hashes[key]:
            raise LoregymError(
                f"the stored page on {key!r} is not the one that this answer came from"
            )
        kinds = self._answers[key, question].kinds
        return [
            replace(item, kinds=item.kinds & kinds)
            for item in rules({key: page}, question)[key]
            if item.kinds & kinds
        ]

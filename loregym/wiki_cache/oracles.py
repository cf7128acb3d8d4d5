"""Oracles, which answer an agent's questions about monsters.

`StoredOracle` looks answers up in a file, and `LiveOracle` reads them from the wiki's pages.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Protocol, runtime_checkable

from loregym.errors import LoregymError
from loregym.wiki_cache.answer_file import (
    PACKAGED_ANSWERS,
    STATED_ANSWERS,
    AnswerFile,
    Citation,
    Facts,
    read_answer_file,
)
from loregym.wiki_cache.kinds import QUESTIONS, kinds_of
from loregym.wiki_cache.methods import INFERRING, WITH_MODEL, WITHOUT_MODEL, rules
from loregym.wiki_cache.model import DEFAULT_MODEL, QAModel
from loregym.wiki_cache.monsters import monster_key
from loregym.wiki_cache.pages import PageStore, load_pages, load_store, page_hash
from loregym.wiki_cache.rationales import Pages, Rationale
from loregym.wiki_cache.reader import READER_MODEL

# These never mean a model's folder, which is reached as `./name`.
ORACLE_NAMES = ("live", *WITHOUT_MODEL)


@dataclass(frozen=True)
class Answer:
    """An oracle's answer to one question about one monster.

    Attributes:
        kinds: The kinds of resistance or attack that it names, such as "fire".
        known: False if the monster has no page, or the wrong one.
    """

    kinds: frozenset[str]
    known: bool = True


UNKNOWN = Answer(frozenset(), known=False)


@runtime_checkable
class Oracle(Protocol):
    """What an env needs of the object that answers its queries."""

    @property
    def provenance(self) -> str:
        """The model and the method behind the answers, to be recorded with results."""

    def answer(self, monsters: Sequence[str], question: str) -> list[Answer]:
        """Return each monster's answer to the question "resists", "confers" or "attacks"."""


def load_oracle(oracle: str | Oracle | None = None) -> Oracle:
    """Return the oracle that an env's `oracle=` argument names.

    Args:
        oracle: None gives the packaged answers, "live" the default model, and "keyword" or
            "rules" that method. A path that ends in .json is a file from `loregym wiki answers`.
            Another string is a model or its folder. An `Oracle` is returned as it is.
    """
    if oracle is None:
        return StoredOracle()
    return _named_oracle(oracle, "focused")


def load_stated_oracle(oracle: str | Oracle | None = None) -> Oracle:
    """Return an oracle whose answer to each question is only what the page says on that question.

    The answers of `load_oracle` also hold what the other two questions imply.

    Args:
        oracle: What `load_oracle` takes. None gives the packaged answers of the method "reader",
            and a model is asked by that method. "rules" gives "rules-stated". A file that was
            written by "rules" or "focused" is refused.
    """
    if oracle is None:
        return StoredOracle(STATED_ANSWERS)
    if oracle == "rules":
        return LiveOracle("rules-stated")
    loaded = _named_oracle(oracle, "reader")
    if isinstance(oracle, str) and isinstance(loaded, StoredOracle) and loaded.method in INFERRING:
        raise LoregymError(
            f"{oracle}: the method {loaded.method!r} mixes the answers to the three questions; "
            "write the file with `loregym wiki answers --method reader`"
        )
    return loaded


def _named_oracle(oracle: str | Oracle, method: str) -> Oracle:
    """Return the oracle of that name. If the name is a model's, `method` asks it."""
    if isinstance(oracle, Oracle):
        return oracle
    if not isinstance(oracle, str):
        raise LoregymError(
            f"an oracle is a string, or has `answer` and `provenance`; got {oracle!r}"
        )
    if oracle in WITHOUT_MODEL:
        return LiveOracle(oracle)
    if oracle.endswith(".json"):
        return StoredOracle(Path(oracle))
    return LiveOracle(method, None if oracle == "live" else oracle)


class StoredOracle:
    """An oracle that looks answers up in a file from `loregym wiki answers`."""

    def __init__(self, path: Path = PACKAGED_ANSWERS) -> None:
        file = read_answer_file(path)
        self.method = file.method
        self.provenance = f"stored answers: {_provenance(file.method, file.model, file.pages)}"
        self._page_hashes = {monster: facts.page for monster, facts in file.monsters.items()}
        self._citations = file.citations
        self._pages: Pages = {}
        self._answers = {
            (monster, question): Answer(frozenset(getattr(facts, question)))
            for monster, facts in file.monsters.items()
            for question in QUESTIONS
        }

    def answer(self, monsters: Sequence[str], question: str) -> list[Answer]:
        """Return each monster's stored answer."""
        keys = _query_keys(monsters, question)
        return [self._answers.get((key, question), UNKNOWN) for key in keys]

    def explain(self, monster: str, question: str) -> list[Rationale]:
        """Return the sentences behind an answer. It needs the pages, as the file holds no text."""
        [key] = _query_keys([monster], question)
        if key not in self._page_hashes:
            return []
        page = self._page(key)
        if self._citations:
            citations = self._citations.get(key, {}).get(question, [])
            return [_quote(citation, page) for citation in citations]
        find_again = WITHOUT_MODEL.get(self.method, rules)
        kinds = self._answers[key, question].kinds
        return [
            replace(rationale, kinds=rationale.kinds & kinds)
            for rationale in find_again({key: page}, question)[key]
            if rationale.kinds & kinds
        ]

    def _page(self, key: str) -> str:
        """Return the page that a monster's answers came from. The store is read only once."""
        if page_hash(self._pages.get(key, "")) != self._page_hashes[key]:
            self._pages = load_pages()
        page = self._pages.get(key, "")
        if page_hash(page) != self._page_hashes[key]:
            raise LoregymError(
                f"the stored page on {key!r} is not the one that this answer came from"
            )
        return page


class LiveOracle:
    """An oracle that reads a monster's page when it is first asked about it.

    Args:
        method: "reader", "focused", "paper" or "paper-cut", which ask a model; or "rules",
            "rules-stated" or "keyword".
        model: A Hugging Face name, a folder or a `QAModel`. The default is flan-t5-large for
            "reader", and otherwise UnifiedQA.
        store: The pages. The default is those that `loregym wiki fetch` or `import` stored.
    """

    def __init__(
        self,
        method: str = "focused",
        model: str | QAModel | None = None,
        store: PageStore | None = None,
    ) -> None:
        if method not in WITH_MODEL and method not in WITHOUT_MODEL:
            known = ", ".join([*WITH_MODEL, *WITHOUT_MODEL])
            raise LoregymError(f"unknown method {method!r}; choose one of: {known}")
        if method in WITHOUT_MODEL and model is not None:
            raise LoregymError(f"the method {method!r} uses no model; leave the model out")
        store = store or load_store()
        self.method = method
        self._source = store.source
        self._pages = store.texts
        if method in WITHOUT_MODEL:
            self._read = WITHOUT_MODEL[method]
            self._model_identity = None
        else:
            if not isinstance(model, QAModel):
                default = READER_MODEL if method == "reader" else DEFAULT_MODEL
                model = QAModel(default if model is None else model)
            self._read = partial(WITH_MODEL[method], model)
            self._model_identity = model.identity
        self.provenance = _provenance(method, self._model_identity, self._source)
        self._answers: dict[tuple[str, str], Answer] = {}
        self._rationales: dict[tuple[str, str], list[Rationale]] = {}

    def answer(self, monsters: Sequence[str], question: str) -> list[Answer]:
        """Return each monster's answer. The pages that are still unread are read as one batch."""
        keys = _query_keys(monsters, question)
        unread = {
            key: self._pages[key]
            for key in keys
            if key in self._pages and (key, question) not in self._answers
        }
        if unread:
            for key, rationales in self._read(unread, question).items():
                kinds = frozenset(kind for rationale in rationales for kind in rationale.kinds)
                self._answers[key, question] = Answer(kinds)
                self._rationales[key, question] = rationales
        return [self._answers.get((key, question), UNKNOWN) for key in keys]

    def explain(self, monster: str, question: str) -> list[Rationale]:
        """Return the sentences, or the model's replies, behind an answer."""
        [key] = _query_keys([monster], question)
        self.answer([key], question)
        return list(self._rationales.get((key, question), []))

    def answer_all(self) -> AnswerFile:
        """Answer every question on every monster that has a page."""
        monsters = list(self._pages)
        answers = {question: self.answer(monsters, question) for question in QUESTIONS}
        facts = {}
        for index, monster in enumerate(monsters):
            kinds = {question: sorted(answers[question][index].kinds) for question in QUESTIONS}
            facts[monster] = Facts(page_hash(self._pages[monster]), **kinds)
        citations: dict[str, dict[str, list[Citation]]] = {}
        for monster, question in product(monsters, QUESTIONS):
            cited = _citations(self._rationales[monster, question])
            if cited:
                citations.setdefault(monster, {})[question] = cited
        return AnswerFile(self.method, self._model_identity, self._source, facts, citations)


def _citations(rationales: list[Rationale]) -> list[Citation]:
    return [
        Citation(rationale.start, rationale.start + len(rationale.text), sorted(rationale.kinds))
        for rationale in rationales
        if rationale.start is not None
    ]


def _quote(citation: Citation, page: str) -> Rationale:
    sentence = page[citation.start : citation.end]
    return Rationale(frozenset(citation.kinds), "stated", sentence, citation.start)


def _query_keys(monsters: Sequence[str], question: str) -> list[str]:
    """Check a query, and return the keys of its monsters."""
    kinds_of(question)
    if isinstance(monsters, str):
        raise LoregymError(f"give a list of monsters, such as [{monsters!r}], and not one string")
    return [monster_key(monster) for monster in monsters]


def _provenance(method: str, model: str | None, pages: str) -> str:
    reader = f"model {model}" if model else "no model"
    return f"method {method}, {reader}, on {pages}"

"""The oracle that reads pages."""

from collections.abc import Sequence
from functools import partial

from loregym.errors import LoregymError
from loregym.wiki_cache.kinds import QUESTIONS
from loregym.wiki_cache.methods import WITH_MODEL, WITHOUT_MODEL, Evidence
from loregym.wiki_cache.model import DEFAULT_MODEL, QAModel
from loregym.wiki_cache.oracle import UNKNOWN, Answer, query_keys
from loregym.wiki_cache.packaged import AnswerFile, Facts, describe
from loregym.wiki_cache.pages import PageStore, load_store, page_hash


class LiveOracle:
    """Answers by one of the methods, from the page store or from the `store` given.

    `model` is a Hugging Face name, a folder or a `QAModel`. The default is UnifiedQA.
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
        self._method = method
        self._source = store.source
        self._pages = store.texts
        if method in WITHOUT_MODEL:
            self._read = WITHOUT_MODEL[method]
            self._model = None
        else:
            if not isinstance(model, QAModel):
                model = QAModel(DEFAULT_MODEL if model is None else model)
            self._read = partial(WITH_MODEL[method], model)
            self._model = model.identity
        self.provenance = describe(method, self._model, self._source)
        self._answers: dict[tuple[str, str], Answer] = {}

    def answer(self, monsters: Sequence[str], question: str) -> list[Answer]:
        keys = query_keys(monsters, question)
        new = {
            key: self._pages[key]
            for key in keys
            if key in self._pages and (key, question) not in self._answers
        }
        if new:
            for key, evidence in self._read(new, question).items():
                self._answers[key, question] = Answer(
                    frozenset().union(*(item.kinds for item in evidence))
                )
        return [self._answers.get((key, question), UNKNOWN) for key in keys]

    def explain(self, monster: str, question: str) -> list[Evidence]:
        """The sentences, or the model's replies, behind an answer."""
        [key] = query_keys([monster], question)
        return self._read({key: self._pages[key]}, question)[key] if key in self._pages else []

    def answer_all(self) -> AnswerFile:
        """Every question on every monster that has a page, as facts with no text of the wiki."""
        monsters = list(self._pages)
        columns = {question: self.answer(monsters, question) for question in QUESTIONS}
        facts = {
            monster: Facts(
                page_hash(self._pages[monster]),
                **{question: sorted(column[row].kinds) for question, column in columns.items()},
            )
            for row, monster in enumerate(monsters)
        }
        return AnswerFile(self._method, self._model, self._source, facts)

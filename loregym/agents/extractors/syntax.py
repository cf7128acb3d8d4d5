"""Parts of speech and dependencies: the corpus's own, or else spaCy's on the same tokens."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from loregym.agents.extractors.network import Text
from loregym.corpora.annotations import Span, Syntax, Window
from loregym.errors import LoregymError

_NOTHING = Syntax((), (), ())


def syntax_of(texts: Sequence[Text], parser: str) -> list[Syntax]:
    """Each text's own syntax, or else what the spaCy pipeline named `parser` finds."""
    missing = list(dict.fromkeys(text.tokens for text in texts if text.tokens and not text.syntax))
    parsed = dict(zip(missing, _parse(missing, parser), strict=True)) if missing else {}
    return [text.syntax or parsed.get(text.tokens, _NOTHING) for text in texts]


def labels_of(windows: Sequence[Window], parser: str) -> tuple[list[str], list[str]]:
    """The parts of speech and the relations that `syntax_of` can give for these windows."""
    tags = {tag for window in windows if window.syntax for tag in window.syntax.tags}
    relations = {label for window in windows if window.syntax for label in window.syntax.relations}
    if any(window.tokens and not window.syntax for window in windows):
        from spacy.parts_of_speech import IDS  # type: ignore[import-not-found]

        labels = _pipeline(parser).pipe_labels
        tags.update(labels.get("tagger", IDS))
        relations.update(labels.get("parser", ()))
    return sorted(tags), sorted(relations)


def _parse(texts: Sequence[Sequence[str]], parser: str) -> list[Syntax]:
    from spacy.tokens import Doc

    pipeline = _pipeline(parser)
    # spaCy refuses an empty token.
    docs = (Doc(pipeline.vocab, [token or " " for token in text]) for text in texts)
    return [
        Syntax(
            tags=tuple(token.tag_ or token.pos_ for token in doc),
            heads=tuple(token.head.i for token in doc),
            relations=tuple(token.dep_ for token in doc),
        )
        for doc in pipeline.pipe(docs)
    ]


@cache
def _pipeline(name: str) -> Any:
    import spacy

    is_folder = Path(name, "config.cfg").is_file()
    # spaCy would import any installed package of that name, and call its `load`.
    if not is_folder and name not in spacy.util.get_installed_models():
        raise LoregymError(
            "the paper's agent needs parts of speech and dependencies, and spaCy has no pipeline "
            f"{name!r}; run `python -m spacy download en_core_web_sm`, or name another with "
            "--set parser=NAME"
        )
    pipeline = spacy.load(Path(name) if is_folder else name, exclude=["ner", "lemmatizer"])
    if not pipeline.has_pipe("parser"):
        raise LoregymError(f"the spaCy pipeline {name!r} has no dependency parser")
    return pipeline


def relation(syntax: Syntax, trigger: Span, argument: Span) -> tuple[str, bool]:
    """The label of an arc between the spans, or "", and whether it leads down from the trigger."""
    for dependent, governor in ((argument, trigger), (trigger, argument)):
        for token in range(*dependent):
            head = syntax.heads[token]
            if head != token and governor.start <= head < governor.end:
                return syntax.relations[token], dependent is argument
    return "", False

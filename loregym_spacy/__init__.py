"""The spaCy component `loregym`, which puts the events that a trained run finds on a `Doc`.

spaCy imports this package for every pipeline that anyone makes, through the entry point
`spacy_factories`. So it lies outside `loregym`, which is imported only once the component is added.
"""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc

from loregym_spacy.events import DEFAULT_KEY, DocArgument, DocEvent, DocMention, read_events

__all__ = ["DocArgument", "DocEvent", "DocMention", "make_component", "read_events"]


@Language.factory(
    "loregym",
    default_config={"key": DEFAULT_KEY, "language": None, "min_confidence": None},
    assigns=["doc.spans"],
)
def make_component(
    nlp: Language, name: str, run: str, key: str, language: str | None, min_confidence: float | None
) -> Callable[[Doc], Doc]:
    """Make the component, as `nlp.add_pipe("loregym", config={"run": ...})` does."""
    from loregym_spacy.component import EventComponent, check_key_is_free

    check_key_is_free(nlp, key)
    options = {"language": language, "min_confidence": min_confidence}
    return EventComponent(name, run, key, options)

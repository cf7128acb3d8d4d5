"""The pipeline component, which hands documents to `loregym.extract` a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import minibatch

import loregym
from loregym.errors import LoregymError
from loregym.inference.extractor import TextExtractor
from loregym.runs.export import export_run
from loregym.storage import FilePath, scratch_folder
from loregym_spacy.events import Fields, read_events, store_events

SAVED_RUN = "run"  # below the component's folder in a saved pipeline


class EventComponent(Pipe):
    """This component finds events with a trained run, and keeps them on each `Doc`.

    Attributes:
        name: Its name in the pipeline.
        run: The run's folder.
        key: The name of the events in `doc._` and `doc.spans`.
        options: Keyword arguments for `loregym.extract`.
    """

    def __init__(self, name: str, run: FilePath, key: str, options: dict[str, Any]) -> None:
        self.name = name
        self.run = Path(run).expanduser().absolute()
        self.key = key
        self.options = options
        _register_attribute(key)

    def __reduce__(self) -> tuple[Any, ...]:
        """Have another process register the attribute and load the run for itself."""
        return type(self), (self.name, self.run, self.key, self.options), self.get_error_handler()

    def __setstate__(self, error_handler: Callable[..., Any]) -> None:
        self.set_error_handler(error_handler)

    @cached_property
    def extractor(self) -> TextExtractor:
        """The run is loaded on first use.

        `spacy.load` makes the component with the run's first folder, which may be gone, and only
        then names the saved copy.
        """
        return loregym.load_extractor(self.run)

    def __call__(self, doc: Doc) -> Doc:
        """Put its events on one document."""
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Put their events on many documents, whose sentences share the agent's batches."""
        for docs in minibatch(stream, batch_size):
            try:
                self._annotate(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def _annotate(self, docs: Sequence[Doc]) -> None:
        named = {str(number): doc for number, doc in enumerate(docs)}
        events: dict[str, list[Fields]] = {name: [] for name in named}
        for line in loregym.extract(self.extractor, text=named, **self.options):
            events[line["doc_id"]] += line["event_mentions"]
        for doc, found in zip(docs, events.values(), strict=True):
            store_events(doc, self.key, found)

    def to_disk(self, path: FilePath, *, exclude: Iterable[str] = ()) -> None:
        """Save a copy of the run, so that the pipeline works wherever it is moved."""
        saved = Path(path, SAVED_RUN)
        # The run may be the very copy that is replaced.
        with scratch_folder(saved.parent) as scratch:
            export_run(self.run, scratch / "new")
            if saved.exists():
                saved.rename(scratch / "replaced")
            (scratch / "new").rename(saved)

    def from_disk(self, path: FilePath, *, exclude: Iterable[str] = ()) -> Self:
        """Load the copy of the run that `to_disk` saved."""
        self.run = Path(path, SAVED_RUN).absolute()
        self.extractor = loregym.load_extractor(self.run)
        return self


def check_key_is_free(nlp: Language, key: str) -> None:
    """Refuse a key under which another component of the pipeline keeps its events."""
    for name, component in nlp.components:
        if isinstance(component, EventComponent) and component.key == key:
            raise LoregymError(
                f"the component {name!r} already keeps its events under {key!r}; "
                "give this one another `key` in its config"
            )


def _register_attribute(key: str) -> None:
    if not Doc.has_extension(key):
        Doc.set_extension(key, getter=partial(read_events, key=key))
    _, _, getter, _ = Doc.get_extension(key)
    if getattr(getter, "func", None) is not read_events:
        raise LoregymError(
            f"other code has registered doc._.{key}; give the component another `key` in its config"
        )

"""The languages whose text loregym can cut into tokens and sentences: those of spaCy."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from loregym.errors import LoregymError


@cache
def language_codes() -> tuple[str, ...]:
    """The codes of spaCy's blank pipelines, found without importing spaCy, which takes seconds."""
    spec = find_spec("spacy")
    assert spec and spec.origin
    packages = Path(spec.origin).parent.glob("lang/*/__init__.py")
    return tuple(sorted(package.parent.name for package in packages))


def checked_language(code: str) -> str:
    """Refuse a code that spaCy lacks, since spaCy would import whatever module the code names."""
    if code not in language_codes():
        raise LoregymError(
            f"unknown language {code!r}; choose from {', '.join(language_codes())} "
            "(xx is for any other language)"
        )
    return code

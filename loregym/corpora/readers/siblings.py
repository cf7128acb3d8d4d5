"""The files of one document: they share a name, and differ in an ending of either case."""

from pathlib import Path

from loregym.errors import LoregymError

APF = ".apf.xml"


def ending(path: Path) -> str:
    return APF if path.name.lower().endswith(APF) else path.suffix.lower()


def document_name(path: Path) -> str:
    return path.name[: len(path.name) - len(ending(path))]


def sibling(path: Path, wanted: str) -> Path | None:
    candidates = (
        path.with_name(document_name(path) + spelling) for spelling in (wanted, wanted.upper())
    )
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def text_file(annotations: Path, wanted: str) -> Path:
    path = sibling(annotations, wanted)
    if path is None:
        raise LoregymError(
            f"{annotations}: its text, {document_name(annotations)}{wanted}, is missing"
        )
    return path

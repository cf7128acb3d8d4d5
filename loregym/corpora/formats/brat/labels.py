"""Names that brat accepts for a schema's labels, and the way back from them.

brat cannot spell a label such as `Life:Die`, so comments in `annotation.conf` say what each such
name stands for.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from loregym.corpora.annotations import UNTYPED
from loregym.corpora.formats.brat.draft_mark import MARK_TYPE
from loregym.corpora.formats.names import DistinctNames
from loregym.corpora.schema import Schema

LabelKind = Literal["entity", "event", "role"]
BratNames = dict[tuple[LabelKind, str], str]  # brat's name for each label

ANNOTATION_CONF = "annotation.conf"

_COMMENT = re.compile(r"^# loregym (type|role) ([\w-]+) = ([!-~]+)", re.MULTILINE | re.ASCII)
# With a count after it, as in A2, such a name reads as another role unless a comment explains it.
_AMBIGUOUS_ROLE = re.compile(r"(?i)a|arg|.*[-_]")


class OriginalLabels(NamedTuple):
    """These are the labels behind the names that were given for brat's sake, by name."""

    types: dict[str, str]
    roles: dict[str, str]


def brat_names(
    schema: Schema, declared: dict[LabelKind, Collection[str]], configuration: str = ""
) -> BratNames:
    """Choose brat's name for each label of a schema.

    `configuration` is the text of an `annotation.conf`, and `declared` has the names in it. A label
    keeps the name that it has there, and a new name differs from all of those. Entity and event
    types share one set of names, and roles have another.
    """
    type_labels, role_labels = explained_labels(configuration)
    taken_types = [MARK_TYPE, *declared["entity"], *declared["event"], *type_labels]
    types = _reserved("{}_{}", taken_types)
    roles = _reserved("{}{}_", [*declared["role"], *role_labels])
    labels: dict[LabelKind, Iterable[str]] = {
        "entity": dict.fromkeys((*schema.entity_roles, UNTYPED)),
        "event": schema.roles,
        "role": schema.role_names,
    }
    names: BratNames = {}
    for kind, kind_labels in labels.items():
        meanings = role_labels if kind == "role" else type_labels
        known = {meanings.get(name, name): name for name in declared[kind] if name != MARK_TYPE}
        for label in kind_labels:
            if label in known:
                names[kind, label] = known[label]
            elif kind == "role":
                # brat reads a number at a role's end as a count, as in Theme2.
                names[kind, label] = roles.take(re.sub(r"(?<=\d)$", "_", _safe(label)))
            else:
                names[kind, label] = types.take(_safe(label))
    return names


def label_comments(names: BratNames) -> list[str]:
    """Return the comments with which `original_labels` reads these names back."""
    comments = []
    for (kind, label), name in names.items():
        if name != label or (kind == "role" and _AMBIGUOUS_ROLE.fullmatch(name)):
            family = "role" if kind == "role" else "type"
            comments.append(f"# loregym {family} {name} = {quote(label, safe=':/')}")
    return comments


def original_labels(folder: Path) -> OriginalLabels:
    """Read the types and the roles behind the names in a folder's documents."""
    path = nearest_file(folder, ANNOTATION_CONF)
    configuration = path.read_text(encoding="utf-8-sig", errors="replace") if path else ""
    return explained_labels(configuration)


def nearest_file(folder: Path, name: str) -> Path | None:
    """Return the file that holds for a folder: as in brat, the nearest in it or above it."""
    candidates = (place / name for place in (folder, *folder.parents))
    return next(filter(Path.is_file, candidates), None)


def explained_labels(configuration: str) -> OriginalLabels:
    """Read the types and the roles behind the names in the text of an `annotation.conf`."""
    labels: dict[str, dict[str, str]] = {"type": {}, "role": {}}
    for family, name, label in _COMMENT.findall(configuration):
        labels[family][name] = unquote(label)
    return OriginalLabels(types=labels["type"], roles=labels["role"])


def _reserved(pattern: str, taken: Iterable[str]) -> DistinctNames:
    names = DistinctNames(pattern)
    for name in {name.casefold() for name in taken}:
        names.take(name)
    return names


def _safe(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]|^-", "_", label)

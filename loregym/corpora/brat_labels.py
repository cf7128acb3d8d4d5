"""Names that brat accepts for a schema's labels, and the way back from them.

brat cannot spell a label such as `Life:Die`, so comments in `annotation.conf` say what each name stands for.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from loregym.corpora.annotations import UNTYPED
from loregym.corpora.names import DistinctNames
from loregym.corpora.schema import Schema

Kind = Literal["entity", "event", "role"]
Names = dict[tuple[Kind, str], str]

_CONF = "annotation.conf"
_COMMENT = re.compile(rb"^# loregym (?:(type)|role) ([\w-]+) = ([!-~]+)", re.MULTILINE)


def brat_names(schema: Schema) -> Names:
    """The name of each label. Entity and event types share one set of names, and roles have another."""
    types, roles = DistinctNames("{}_{}"), DistinctNames("{}{}_")
    names: Names = {}
    for label in dict.fromkeys((*schema.entity_roles, UNTYPED)):
        names["entity", label] = types.take(_safe(label))
    for label in schema.roles:
        names["event", label] = types.take(_safe(label))
    for label in schema.role_names:
        # brat reads a number at a role's end as a count, as in Theme2.
        names["role", label] = roles.take(re.sub(r"(?<=\d)$", "_", _safe(label)))
    return names


def _safe(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]|^-", "_", label)


def configuration(schema: Schema, names: Names) -> dict[str, str]:
    """The files that let brat edit these labels, and show them as the schema spells them."""
    shown = (
        f"{name} | {' '.join(label.replace('|', ' ').split())}"
        for (_, label), name in names.items()
    )
    visual = ("[labels]", *dict.fromkeys(shown), "", "[drawing]", "")
    return {
        _CONF: "\n".join(_annotation_lines(schema, names)) + "\n",
        "visual.conf": "\n".join(visual),
    }


def _annotation_lines(schema: Schema, names: Names) -> Iterator[str]:
    yield "# Keep the lines below: with them, loregym reads these names as the labels that they stand for."
    for (kind, label), name in names.items():
        yield f"# loregym {'role' if kind == 'role' else 'type'} {name} = {quote(label, safe=':/')}"
    yield "\n[entities]"
    yield from (name for (kind, _), name in names.items() if kind == "entity")
    yield "\n[relations]\n<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>"
    yield "\n[events]"
    for label, roles in schema.roles.items():
        arguments = ", ".join(f"{names['role', role]}*:<ENTITY>" for role in roles)
        yield f"{names['event', label]}\t{arguments}".rstrip()
    yield "\n[attributes]"


def original_labels(folder: Path) -> tuple[dict[str, str], dict[str, str]]:
    """The types and the roles behind the names in a folder. As in brat, the nearest configuration holds."""
    types: dict[str, str] = {}
    roles: dict[str, str] = {}
    if conf := next(
        filter(Path.is_file, (place / _CONF for place in (folder, *folder.parents))), None
    ):
        for is_type, name, label in _COMMENT.findall(conf.read_bytes()):
            (types if is_type else roles)[name.decode()] = unquote(label)
    return types, roles

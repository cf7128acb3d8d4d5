"""The mark by which a brat draft says that nobody has reviewed it yet.

A draft is an `.ann` file that `loregym extract` wrote for a person to correct. Its mark is a span
of the type `Unreviewed` on the document's first token. A note on that span holds a digest of the
drafted annotations, which tells a corrected draft from an untouched one.

Without its mark, a draft that has no annotations is an empty file, like that of a text which nobody
has opened. So a hidden file in the folder lists the drafts.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from string import digits

from loregym.storage import read_text

MARK_TYPE = "Unreviewed"
_NOTE = re.compile(r"loregym draft ([0-9a-f]{16})")
_LIST = ".drafts"


def list_draft(folder: Path, name: str) -> None:
    """Record that the folder's document of this name, without its ending, began as a draft."""
    with (folder / _LIST).open("a", encoding="utf-8") as file:
        file.write(f"{name}\n")


def listed_drafts(folder: Path) -> set[str]:
    """Return the names of a folder's documents that began as drafts."""
    path = folder / _LIST
    return set(read_text(path).splitlines()) if path.is_file() else set()


def mark_lines(span_id: str, note_id: str, start: int, token: str, digest: str) -> list[str]:
    """Return the mark's two lines, without line ends, for a first `token` at offset `start`."""
    return [
        f"{span_id}\t{MARK_TYPE} {start} {start + len(token)}\t{token}",
        f"{note_id}\tAnnotatorNotes {span_id}\tloregym draft {digest}",
    ]


def noted_digest(note: str) -> str | None:
    """Return the digest in the note on a mark, or None for any other note."""
    match = _NOTE.search(note)
    return match[1] if match else None


def annotation_digest(lines: Iterable[str]) -> str:
    """Return a digest of the lines of an `.ann` file, whatever their order, ids and line ends.

    Notes and the mark itself do not count: a comment on a draft does not correct it.
    """
    fields = _fields(lines)
    spans = {name: " ".join(words) for name, words in fields.items() if name.startswith("T")}
    targets = dict(spans)
    for name, words in fields.items():
        if name.startswith("E"):
            # An event that another line refers to is known by its trigger.
            trigger = words[0].rpartition(":")[2]
            targets[name] = f"event {spans.get(trigger)}"
    annotations = [[span] for span in spans.values() if span.split()[0] != MARK_TYPE]
    for name, words in fields.items():
        if not name.startswith(("T", "#")):
            annotations.append(_resolved(words, targets))
    return hashlib.sha256(json.dumps(sorted(annotations)).encode()).hexdigest()[:16]


def _resolved(words: list[str], targets: dict[str, str]) -> list[str]:
    """A line's words, in order, with each id replaced by what it refers to."""
    partitions = [word.rpartition(":") for word in words]
    roles = {role for role, _, _ in partitions}
    resolved = []
    for role, _, target in partitions:
        # brat numbers the repeats of a role, as in Theme2, in an order of its own.
        bare = role.rstrip(digits)
        name = bare if bare in roles else role
        resolved.append(f"{name} {targets.get(target, target)}")
    return sorted(resolved)


def _fields(lines: Iterable[str]) -> dict[str, list[str]]:
    """The words between each line's first and second tab, by the line's id."""
    fields = {}
    for number, line in enumerate(lines):
        name, _, rest = line.partition("\t")
        words = rest.partition("\t")[0].split()
        if words:
            fields[f"*{number}" if name == "*" else name] = words
    return fields

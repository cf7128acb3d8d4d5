"""brat's `.conf` files: finding a corpus's own, reading their limits, and extending them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from loregym.corpora.annotations import UNTYPED
from loregym.corpora.formats.brat.draft_mark import MARK_TYPE
from loregym.corpora.formats.brat.labels import (
    ANNOTATION_CONF,
    BratNames,
    LabelKind,
    brat_names,
    explained_labels,
    label_comments,
    nearest_file,
)
from loregym.corpora.formats.files import ending, files_below, sibling
from loregym.corpora.schema import ANY_ENTITY, ANY_EVENT, Schema, UnseenPairs
from loregym.storage import atomic

Configuration = dict[str, bytes]  # the content of each file, by its name

VISUAL_CONF = "visual.conf"
FILE_NAMES = (ANNOTATION_CONF, VISUAL_CONF, "tools.conf", "kb_shortcuts.conf")

_ANNOTATION_SECTIONS = ("entities", "relations", "events", "attributes")
_ANY_OVERLAP = "<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>"
_MARK_OVERLAPS = (
    f"<OVERLAP>\tArg1:{MARK_TYPE}, Arg2:<ANY>, <OVL-TYPE>:<ANY>",
    f"<OVERLAP>\tArg1:<ANY>, Arg2:{MARK_TYPE}, <OVL-TYPE>:<ANY>",
)
_KEEP = "# Keep the comments that start with 'loregym': they say which label a name stands for."
_HEADING = re.compile(r"\s*\[(.*)\]\s*")
_MACRO = re.compile(r"(<[\w-]+>)=\s*(.*)")
_ENTRY = re.compile(r"\s*!?([^\s#|=\[-][^\s|=]*)")
_ROLE = re.compile(r"[\s,]([^\s,:<?*+{]+)[?*+]?(?:\{[\d-]+\})?:\s*([^,]*)")
_ANY = "<ANY>"


def find_configuration(root: Path) -> Configuration:
    """Return the files under which the corpus at `root` was annotated, if it was in brat."""
    files = files_below(root) if root.is_dir() else [sibling(root, ".ann")]
    folders = Counter(path.parent for path in files if path and ending(path) == ".ann")
    configuration = {}
    for name in FILE_NAMES:
        documents: Counter[Path] = Counter()  # how many each file of this name holds for
        for folder, count in folders.items():
            path = nearest_file(folder, name)
            if path:
                documents[path] += count
        if documents:
            # The files of drafts that joined the corpus are only copies, perhaps old ones.
            originals = [path for path in documents if not _belongs_to_drafts(path)]
            commonest = max(originals or documents, key=documents.__getitem__)
            configuration[name] = commonest.read_bytes()
    return configuration


def declared_pairs(configuration: Configuration) -> UnseenPairs:
    """Return the roles and fillers that a corpus's `annotation.conf` allows each event type."""
    annotation = _ConfFile(configuration.get(ANNOTATION_CONF, b""))
    labels = explained_labels("\n".join(annotation.lines))
    events = annotation.roles()

    def fillers(names: Collection[str]) -> tuple[str, ...]:
        if _ANY in names:
            return ANY_ENTITY, ANY_EVENT
        found = {ANY_EVENT if name in events else labels.types.get(name, name) for name in names}
        return tuple(sorted(found))

    declared = {}
    for name, roles in events.items():
        declared[labels.types.get(name, name)] = {
            labels.roles.get(role, role): fillers(names) for role, names in roles.items()
        }
    return UnseenPairs(declared)


def read_configuration(folder: Path) -> Configuration:
    """Read the `.conf` files in this very folder."""
    paths = [folder / name for name in FILE_NAMES]
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def write_configuration(folder: Path, configuration: Configuration) -> None:
    """Write the files that are new to a folder or differ from those in it."""
    present = read_configuration(folder)
    for name, content in configuration.items():
        if present.get(name) != content:
            with atomic(folder / name) as scratch:
                scratch.write_bytes(content)


def draft_configuration(
    schema: Schema, corpus: Mapping[str, bytes], present: Mapping[str, bytes]
) -> tuple[Configuration, BratNames]:
    """Return the files for a folder of drafts, and the name that each label has in them.

    They start from the files `present` in that folder, or else from those of the `corpus`, and only
    gain lines and roles.
    """
    files = {**corpus, **present}
    annotation = _ConfFile(files.get(ANNOTATION_CONF, b""))
    is_new = not annotation.lines
    for section in _ANNOTATION_SECTIONS:
        annotation.add(section)
    if is_new:
        annotation.add("relations", _ANY_OVERLAP)
    annotation.adopt(_ConfFile(corpus.get(ANNOTATION_CONF, b"")))
    names = brat_names(schema, _declared(annotation), "\n".join(annotation.lines))
    _declare_labels(annotation, schema, names)
    _declare_mark(annotation)
    files[ANNOTATION_CONF] = annotation.content()
    files[VISUAL_CONF] = _visual(files.get(VISUAL_CONF, b""), names)
    return files, names


class _ConfFile:
    """A file of sections, each a `[heading]` and lines that start with the name they declare."""

    def __init__(self, content: bytes) -> None:
        # Bytes that are not UTF-8 go back into the file as they came.
        text = content.decode("utf-8-sig", "surrogateescape")
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self.lines = re.split(r"\r\n|\r|\n", text.rstrip()) if text.strip() else []

    def content(self) -> bytes:
        text = "".join(line + self._line_end for line in self.lines)
        return text.encode("utf-8", "surrogateescape")

    def entries(self, section: str) -> dict[str, int]:
        """The index of the line that declares each name. A macro's name is in angle brackets."""
        matches = ((_ENTRY.match(self.lines[index]), index) for index in self._indices(section))
        return {match[1]: index for match, index in matches if match}

    def roles(self) -> dict[str, dict[str, list[str]]]:
        """The roles that each event type declares, in a macro or not, and what can fill each."""
        macros: dict[str, str] = {}
        roles: dict[str, dict[str, list[str]]] = {}
        for name, index in self.entries("events").items():
            line = self.lines[index]
            macro = _MACRO.match(line)
            if macro:
                macros[macro[1]] = macro[2]
                continue
            for placeholder, value in macros.items():
                line = line.replace(placeholder, value)
            roles[name] = {}
            for role, fillers in _ROLE.findall(line):
                roles[name].setdefault(role, []).extend(fillers.replace("|", " ").split())
        return roles

    def add(self, section: str, *lines: str) -> None:
        """Put lines at the end of a section, which is made if it is missing."""
        if not self._indices(section):
            self.lines += ["", f"[{section}]"] if self.lines else [f"[{section}]"]
        filled = [index for index in self._indices(section) if self.lines[index].strip()]
        end = filled[-1] + 1
        self.lines[end:end] = lines

    def adopt(self, other: "_ConfFile") -> None:
        """Take over the declarations of another `annotation.conf` whose names this one lacks."""
        for section in _ANNOTATION_SECTIONS:
            present = self.entries(section)
            offered = other.entries(section)
            missing = [index for name, index in offered.items() if name not in present]
            # An indent would put a type under whichever happens to come before it here.
            self.add(section, *(other.lines[index].lstrip() for index in missing))

    def _indices(self, section: str) -> list[int]:
        """Return the indices of a section's lines, its heading included."""
        indices = []
        current = None
        for index, line in enumerate(self.lines):
            heading = _HEADING.fullmatch(line)
            if heading:
                # brat takes [spans] for another name of [entities].
                current = "entities" if heading[1] == "spans" else heading[1]
            if current == section:
                indices.append(index)
        return indices


def _belongs_to_drafts(path: Path) -> bool:
    annotation = read_configuration(path.parent).get(ANNOTATION_CONF, b"")
    return b"# loregym " in annotation or MARK_TYPE in _ConfFile(annotation).entries("entities")


def _declared(annotation: _ConfFile) -> dict[LabelKind, Collection[str]]:
    roles = annotation.roles()
    return {
        "entity": annotation.entries("entities"),
        "event": roles,
        "role": dict.fromkeys(role for event_roles in roles.values() for role in event_roles),
    }


def _declare_labels(annotation: _ConfFile, schema: Schema, names: BratNames) -> None:
    entity_labels = list(schema.entity_roles)
    if schema.strategy == "tagging" and UNTYPED not in entity_labels:
        entity_labels.append(UNTYPED)  # for the arguments that are no entity
    entity_names = [names["entity", label] for label in entity_labels]
    entities = annotation.entries("entities")
    annotation.add("entities", *(name for name in entity_names if name not in entities))

    events = annotation.entries("events")
    declared_roles = annotation.roles()
    new_events = []
    for label in schema.roles:
        name = names["event", label]
        declared = declared_roles.get(name, {})
        event_roles = schema.legal_roles(label, ANY_EVENT) if schema.nesting else []
        missing = ", ".join(
            f"{names['role', role]}*:{_ANY if role in event_roles else ANY_ENTITY}"
            for role in dict.fromkeys(schema.legal_roles(label) + event_roles)
            if names["role", role] not in declared
        )
        if name not in events:
            new_events.append(f"{name}\t{missing}".rstrip())
        elif missing:
            line = annotation.lines[events[name]].rstrip(", \t")
            has_arguments = len(line.split()) > 1
            separator = ", " if has_arguments else "\t"
            annotation.lines[events[name]] = line + separator + missing
    annotation.add("events", *new_events)

    present = set(annotation.lines)
    comments = [line for line in label_comments(names) if line not in present]
    if comments:
        annotation.lines += comments if _KEEP in present else ["", _KEEP, *comments]


def _declare_mark(annotation: _ConfFile) -> None:
    if MARK_TYPE in annotation.entries("entities"):
        return
    annotation.add("entities", MARK_TYPE)
    if _ANY_OVERLAP not in annotation.lines:
        annotation.add("relations", *_MARK_OVERLAPS)


def _visual(content: bytes, names: BratNames) -> bytes:
    """A `visual.conf` that shows each label as the schema spells it."""
    visual = _ConfFile(content)
    labelled = visual.entries("labels")
    shown = {
        name: " ".join(label.replace("|", " ").split())
        for (_, label), name in names.items()
        if name != label and name not in labelled
    }
    if visual.lines and not shown:
        return content
    visual.add("labels", *(f"{name} | {label}" for name, label in shown.items()))
    visual.add("drawing")
    return visual.content()

"""Folders of entries in, a leaderboard out."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from loregym.benchmark.entries import Entry, Evidence, read_entry
from loregym.benchmark.leaderboard import formats
from loregym.benchmark.leaderboard.standings import Table, table_of
from loregym.benchmark.leaderboard.verification import VerifiedEntry, Verifier
from loregym.benchmark.suites import known_tasks
from loregym.errors import LoregymError, printable
from loregym.outputs import check_folder
from loregym.storage import FilePath, atomic

CSV = "leaderboard.csv"
MARKDOWN = "leaderboard.md"
PAGE = "index.html"
MAX_REASON = 400  # characters; a reason quotes from the entry


class Leaderboard(NamedTuple):
    """A table for each task that has entries, and the reason for each entry that was rejected."""

    tables: list[Table]
    rejected: dict[Path, str]


def build_leaderboard(
    folders: FilePath | Iterable[FilePath],
    out: FilePath,
    *,
    suites: Iterable[FilePath] = (),
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Leaderboard:
    """Check the entries in the folders, and rank those that pass in a page, Markdown and a CSV.

    `suites` names the files that define any tasks of your own. No file in `out` is replaced
    without `overwrite`.
    """
    out = Path(out)
    tasks = known_tasks(suites)
    paths = _entry_paths([folders] if isinstance(folders, str | os.PathLike) else folders)
    check_folder(out, overwrite=overwrite, inputs=paths, names=(CSV, MARKDOWN, PAGE))

    verifier = Verifier(tasks)
    accepted: dict[str, dict[Path, VerifiedEntry]] = {name: {} for name in tasks}
    rejected = {}
    for done, path in enumerate(paths, 1):
        about = ""
        try:
            entry = read_entry(path)
            about = f"({entry.job}) "
            of_task = accepted.get(entry.job.task.name, {})
            if not _is_copy(entry, of_task):
                verified = verifier.check(entry)
                # The evidence is large, and has done its work.
                slim = entry.model_copy(update={"evidence": Evidence()})
                of_task[path] = verified._replace(entry=slim)
        except LoregymError as error:
            rejected[path] = printable(about + str(error).removeprefix(f"{path}: "))[:MAX_REASON]
        progress(done, len(paths))

    tables = [table_of(tasks[name], found.values()) for name, found in accepted.items() if found]
    if not tables:
        raise LoregymError(f"no leaderboard was written, since {describe_rejected(rejected)}")
    board = Leaderboard(tables, rejected)
    _write(board, out)
    return board


def describe_rejected(rejected: dict[Path, str]) -> str:
    """Return a message with a line for each rejected entry and its reason."""
    lines = [f"  {printable(str(path))}: {reason}" for path, reason in rejected.items()]
    return "\n".join(["these entries were rejected:", *lines])


def _write(board: Leaderboard, out: Path) -> None:
    reasons = []
    for path, reason in board.rejected.items():
        line = printable(f"{path.parent.name}/{path.name}: {reason}")
        # The files are published, so a path loses its folders.
        reasons.append(re.sub(r"(?<![\w.:/])/.*/", "", line))
    texts = {
        # Excel reads a CSV as UTF-8 only after a byte-order mark.
        CSV: "\ufeff" + formats.spreadsheet(board.tables),
        MARKDOWN: formats.markdown(board.tables, reasons),
        PAGE: formats.page(board.tables, reasons),
    }
    for name, text in texts.items():
        with atomic(out / name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="\n")


def _entry_paths(folders: Iterable[FilePath]) -> list[Path]:
    paths: dict[Path, Path] = {}
    for folder in map(Path, folders):
        found = [folder] if folder.is_file() else sorted(folder.rglob("[!.]*.json.gz"))
        if not found:
            cause = "holds no entries (*.json.gz)" if folder.exists() else "does not exist"
            raise LoregymError(f"{folder} {cause}; `loregym benchmark` makes entries")
        paths |= {path.resolve(): path for path in found}
    return list(paths.values())


def _is_copy(entry: Entry, accepted: dict[Path, VerifiedEntry]) -> bool:
    """Tell whether it repeats an accepted entry. One name on a task must stand for one agent."""
    job = entry.job
    for path, (other, *_) in accepted.items():
        if other.job.entrant.name != job.entrant.name:
            continue
        difference = _difference(other, entry)
        if difference:
            raise LoregymError(
                f"{path} has this name for {difference}; enter one under a new --name"
            )
        if (other.job.seed, other.job.subset) == (job.seed, job.subset):
            same_job = other.job.model_copy(update={"entrant": job.entrant}) == job
            same_evidence = other.checksum == entry.evidence.checksum()
            if not (same_job and same_evidence and other.scores == entry.scores):
                raise LoregymError(f"{path} has another result for this agent and seed")
            return True
    return False


def _difference(first: Entry, second: Entry) -> str | None:
    """Say why two entries of one name may not share a row, if they may not."""
    if not first.job.entrant.matches(second.job.entrant) or not _same_settings(first, second):
        return "another agent, or for other settings"
    if first.source_hash != second.source_hash:
        return "another version of the agent's source"
    # A task may give each seed an encoder, as it gives each a split.
    same_choice = first.job.env_arguments.get("encoder") == second.job.env_arguments.get("encoder")
    if same_choice and _encoder_weights(first) != _encoder_weights(second):
        return "another encoder"
    return None


def _encoder_weights(entry: Entry) -> str | None:
    return entry.encoder_weights or (entry.trained.encoder_weights if entry.trained else None)


def _same_settings(first: Entry, second: Entry) -> bool:
    """Compare the settings that both have, since a release may add one."""
    if not (first.trained and second.trained):
        return first.trained == second.trained
    shared = first.trained.settings.keys() & second.trained.settings.keys()
    return all(first.trained.settings[name] == second.trained.settings[name] for name in shared)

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
from loregym.storage import FilePath, atomic

CSV, MARKDOWN, PAGE = "leaderboard.csv", "leaderboard.md", "index.html"
MAX_REASON = 400  # characters; a reason quotes from the entry


class Leaderboard(NamedTuple):
    tables: list[Table]
    rejected: dict[Path, str]  # with the reason


def build_leaderboard(
    folders: FilePath | Iterable[FilePath],
    out: FilePath,
    *,
    suites: Iterable[FilePath] = (),
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Leaderboard:
    """Check every entry in the folders, and write those that pass to `out` as a page, Markdown and CSV.

    `suites` names the files that define any tasks of your own.
    """
    out, tasks = Path(out), known_tasks(suites)
    paths = _entry_paths([folders] if isinstance(folders, str | os.PathLike) else folders)
    if not (out / CSV).exists() and (
        taken := [name for name in (MARKDOWN, PAGE) if (out / name).exists()]
    ):
        raise LoregymError(
            f"{out / taken[0]} is no leaderboard's, and would be lost; choose another folder"
        )
    out.mkdir(parents=True, exist_ok=True)

    verifier, rejected = Verifier(tasks), {}
    accepted: dict[str, dict[Path, VerifiedEntry]] = {name: {} for name in tasks}
    for done, path in enumerate(paths, 1):
        about = ""
        try:
            entry = read_entry(path)
            about = f"({entry.job}) "
            if not _repeats(entry, accepted.get(entry.job.task.name, {})):
                checked = verifier.check(entry)
                # The evidence is large, and has done its work.
                accepted[entry.job.task.name][path] = checked._replace(
                    entry=entry.model_copy(update={"evidence": Evidence()})
                )
        except LoregymError as error:
            rejected[path] = printable(about + str(error).removeprefix(f"{path}: "))[:MAX_REASON]
        progress(done, len(paths))

    tables = [table_of(tasks[name], own.values()) for name, own in accepted.items() if own]
    if not tables:
        raise LoregymError(f"no leaderboard was written, since {describe_rejected(rejected)}")
    reasons = [
        printable(f"{path.parent.name}/{path.name}: {reason}") for path, reason in rejected.items()
    ]
    # The files are published, so a path loses its folders.
    reasons = [re.sub(r"(?<![\w.:/])/.*/", "", reason) for reason in reasons]
    texts = (
        formats.spreadsheet(tables),
        formats.markdown(tables, reasons),
        formats.page(tables, reasons),
    )
    for name, text in zip((CSV, MARKDOWN, PAGE), texts, strict=True):
        with atomic(
            out / name
        ) as scratch:  # Excel reads a CSV as UTF-8 only after a byte-order mark.
            scratch.write_text(text, encoding="utf-8-sig" if name == CSV else "utf-8", newline="\n")
    return Leaderboard(tables, rejected)


def describe_rejected(rejected: dict[Path, str]) -> str:
    return "these entries were rejected:" + "".join(
        f"\n  {printable(str(p))}: {why}" for p, why in rejected.items()
    )


def _entry_paths(folders: Iterable[FilePath]) -> list[Path]:
    paths: dict[Path, Path] = {}
    for folder in map(Path, folders):
        found = [folder] if folder.is_file() else sorted(folder.rglob("[!.]*.json.gz"))
        if not found:
            cause = "holds no entries (*.json.gz)" if folder.exists() else "does not exist"
            raise LoregymError(f"{folder} {cause}; `loregym benchmark` makes entries")
        paths |= {path.resolve(): path for path in found}
    return list(paths.values())


def _repeats(entry: Entry, accepted: dict[Path, VerifiedEntry]) -> bool:
    """Whether it is a copy of an accepted entry. One name on a task must stand for one agent."""
    job = entry.job
    for path, (other, *_) in accepted.items():
        if other.job.entrant.name != job.entrant.name:
            continue
        if other.job.entrant != job.entrant or not _same_settings(other, entry):
            raise LoregymError(
                f"{path} has this name for another agent, or for other settings; enter one under a new --name"
            )
        if (other.job.seed, other.job.subset) == (job.seed, job.subset):
            if (other.job, other.checksum, other.scores) != (
                job,
                entry.evidence.checksum(),
                entry.scores,
            ):
                raise LoregymError(f"{path} has another result for this agent and seed")
            return True
    return False


def _same_settings(first: Entry, second: Entry) -> bool:
    """A release may add a setting, which the entries of an earlier one lack."""
    if not (first.trained and second.trained):
        return first.trained == second.trained
    own, other = first.trained.settings, second.trained.settings
    return all(own[name] == other[name] for name in own.keys() & other.keys())

"""A short run of extraction and of NetHack on embedded data, and a page about it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job, jobs_for, make_entrant
from loregym.benchmark.runner import Progress, run_jobs
from loregym.benchmark.suites import load_suite
from loregym.envs.registry import make_envs
from loregym.errors import LoregymError
from loregym.evaluation.highlighting import STYLE, highlight
from loregym.evaluation.scores import evaluate
from loregym.markup import TEMPLATES
from loregym.outputs import check_folder
from loregym.storage import FilePath, atomic, scratch_folder
from loregym.training.curves import comparison_svg

PAGE = "demo.html"
FILM = "demo.gif"
EXAMPLES = 5
SHORT = {"steps": 40_960, "checkpoints": 5, "dev_episodes": 20}  # a third of the tuned run
EVENTS = (
    "Event extraction, learned from a GAIL discriminator",
    "Test F1 for triggers with their types (TC) and for arguments with their roles (AC). The agent "
    "saw the GAIL reward for every legal action, from a live expert and flags taken from the gold. "
    "The embedded corpus is model-written, so these scores say nothing about real text.",
)
NETHACK = (
    "NetHack: learning when to ask the wiki",
    "Kills in a level of 12 monsters, and how often the first attack on a monster that resists one "
    "wand is made with the other. PPO saw the env's reward for the action taken, with forced "
    "queries at the start. try-and-see never asks.",
)


class DemoSection(NamedTuple):
    """What the page shows about extraction, or about NetHack."""

    title: str
    about: str
    figures: Sequence[str] = ()
    scores: dict[str, list[float]] | None = None  # by agent
    curve: bytes = b""
    examples: Sequence[Markup] = ()
    film: bytes = b""


def demo(
    out: FilePath, progress: Progress = lambda *_: None, *, overwrite: bool = False
) -> list[DemoSection]:
    """Train, score and write `demo.html` in `out`. It reuses the runs that are there."""
    out = Path(out)
    check_folder(out, overwrite=overwrite, names=(PAGE, FILM))
    extractors = [make_entrant("transformer-gail"), make_entrant("random")]
    events = jobs_for(load_suite("embedded"), extractors, seeds=1)
    players = [
        make_entrant("ppo-env", "ppo-env-short", settings=SHORT),
        make_entrant("try-and-see"),
    ]
    nethack = jobs_for(load_suite("weapon-query"), players, seeds=1)
    skipped = None
    try:
        make_envs(nethack[0].task.env, 1).close()
    except LoregymError as error:
        nethack = []
        skipped = DemoSection(NETHACK[0], f"This half was not run: {error}")

    entries = []
    for result in run_jobs(events + nethack, out, overwrite=overwrite, progress=progress):
        if not result.entry:
            raise LoregymError(f"{result.job}: {result.error}")
        entries.append(result.entry)
    first = _section(*EVENTS, ("TC", "AC"), entries[:2])
    first = first._replace(examples=_examples(events[0], entries[0]))
    if skipped:
        second = skipped
    else:
        second = _section(*NETHACK, ("return", "first_attack_choice"), entries[2:])
        second = second._replace(film=_film(nethack[0], out))

    sections = [first, second]
    page = TEMPLATES.get_template(PAGE).render(sections=sections, style=STYLE)
    for name, content in ((FILM, second.film), (PAGE, page.encode())):
        if content:
            with atomic(out / name) as scratch:
                scratch.write_bytes(content)
    return sections


def _section(
    title: str, about: str, figures: Sequence[str], entries: Sequence[Entry]
) -> DemoSection:
    scores = {
        entry.job.entrant.name: [entry.scores[name] or 0.0 for name in figures] for entry in entries
    }
    curves = {entry.job.entrant.name: [entry.trained.curve] for entry in entries if entry.trained}
    names = ["kills" if name == "return" else name.replace("_", " ") for name in figures]
    return DemoSection(
        title, about, names, scores, comparison_svg(curves, entries[0].job.task.score)
    )


def _examples(job: Job, entry: Entry) -> list[Markup]:
    """Highlight the first test sentences in which it found something, right or wrong."""
    found = entry.evidence.predictions
    windows = [window for window in job.task.corpus(job.seed).windows("test") if found[window.id]]
    return [highlight(replace(window, events=found[window.id])) for window in windows[:EXAMPLES]]


def _film(job: Job, out: Path) -> bytes:
    with scratch_folder(out) as folder:
        evaluate(job.run_folder(out), split="test", episodes=1, gif=folder / FILM)
        return (folder / FILM).read_bytes()

"""A short run of both halves on embedded data, and a page about it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job, jobs_for, make_entrant
from loregym.benchmark.runner import Progress, run_jobs
from loregym.benchmark.suites import load_suite
from loregym.envs.making import make_envs
from loregym.errors import LoregymError
from loregym.evaluation.scores import evaluate
from loregym.inference.highlighting import STYLE, highlight
from loregym.markup import TEMPLATES
from loregym.storage import FilePath, atomic
from loregym.training.curves import compared

PAGE, FILM, EXAMPLES = "demo.html", "demo.gif", 5
SHORT = {"steps": 40_960, "checkpoints": 5, "dev_episodes": 20}  # a third of the tuned run
EVENTS = (
    "Event extraction, from a GAIL reward alone",
    "Test F1 for triggers with their types (TC) and for arguments with their roles (AC). The embedded corpus "
    "is model-written, so these scores say nothing about real text.",
)
NETHACK = (
    "NetHack: learning when to ask the wiki",
    "Kills in a level of 12 monsters, and how often the first attack on a monster that resists one wand is "
    "made with the other. try-and-see never asks.",
)


class Half(NamedTuple):
    title: str
    about: str
    figures: Sequence[str] = ()
    scores: dict[str, list[float]] | None = None  # by agent
    curve: bytes = b""
    examples: Sequence[Markup] = ()
    film: bytes = b""


def demo(out: FilePath, progress: Progress = lambda *_: None) -> list[Half]:
    """Train, score and write `demo.html` in `out`. Run again, it reuses what is there."""
    out = Path(out)
    events = jobs_for(
        load_suite("embedded"), [make_entrant("transformer-gail"), make_entrant("random")], 1
    )
    agents = [make_entrant("ppo-env", "ppo-env-short", settings=SHORT), make_entrant("try-and-see")]
    nethack, absent = jobs_for(load_suite("weapon-query"), agents, 1), None
    try:
        make_envs(nethack[0].task.env, 1).close()
    except LoregymError as error:
        nethack, absent = [], Half(NETHACK[0], f"This half was not run: {error}")

    entries = []
    for result in run_jobs(events + nethack, out, progress=progress):
        if not result.entry:
            raise LoregymError(f"{result.job}: {result.error}")
        entries.append(result.entry)
    halves = [
        _half(*EVENTS, ("TC", "AC"), entries[:2])._replace(
            examples=_examples(events[0], entries[0])
        ),
        absent
        or _half(*NETHACK, ("return", "first_attack_choice"), entries[2:])._replace(
            film=_film(nethack[0], out)
        ),
    ]
    with atomic(out / PAGE) as scratch:
        scratch.write_text(
            TEMPLATES.get_template(PAGE).render(halves=halves, style=STYLE), encoding="utf-8"
        )
    return halves


def _half(title: str, about: str, figures: Sequence[str], entries: Sequence[Entry]) -> Half:
    scores = {
        entry.job.entrant.name: [entry.scores[name] or 0.0 for name in figures] for entry in entries
    }
    curves = {entry.job.entrant.name: [entry.trained.curve] for entry in entries if entry.trained}
    names = [{"return": "kills"}.get(name, name.replace("_", " ")) for name in figures]
    return Half(title, about, names, scores, compared(curves, entries[0].job.task.score))


def _examples(job: Job, entry: Entry) -> list[Markup]:
    """The first test sentences in which it found something, right or wrong."""
    windows, found = job.task.corpus(job.seed).windows("test"), entry.evidence.predictions
    return [highlight(replace(w, events=found[w.id])) for w in windows if found[w.id]][:EXAMPLES]


def _film(job: Job, out: Path) -> bytes:
    evaluate(job.run_folder(out), split="test", episodes=1, gif=out / FILM, overwrite=True)
    return (out / FILM).read_bytes()

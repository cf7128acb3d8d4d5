"""`loregym benchmark`, `loregym leaderboard` and `loregym demo`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loregym.cli.options import EnvArguments, Overwrite, Settings, parse_assignments
from loregym.cli.output import messages, print_table, progress_bar, results
from loregym.errors import LoregymError

if TYPE_CHECKING:
    from loregym.benchmark.runner import JobResult, Progress

DEMO_FOLDER = Path("runs/demo")


def benchmark(
    suite: Annotated[
        str, typer.Argument(help="quick, events, nethack, all, one task, or a .toml file.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the entries.")],
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            help="A built-in agent such as ppo-gail, a module:factory, or a file of predictions. "
            "Repeatable. By default, each task's own agents.",
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The agent's name on the leaderboard.")] = None,
    settings: Settings = None,
    env_arguments: EnvArguments = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds 0 to N-1. By default, the task's.")
    ] = None,
    subset: Annotated[
        bool, typer.Option("--subset", help="Play only each task's small subset.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(help="Runs at a time. By default, one for each CPU.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Run again the jobs whose entries are damaged or outdated."
        ),
    ] = False,
) -> None:
    """Run agents on a suite of tasks. Run again, it does only what is missing."""
    from loregym.benchmark.runner import run_suite

    with _job_progress() as progress:
        job_results = run_suite(
            suite,
            out,
            agents=agents or (),
            name=name,
            settings=parse_assignments(settings),
            env_arguments=parse_assignments(env_arguments),
            seeds=seeds,
            subset=subset,
            workers=workers,
            ray=ray,
            overwrite=overwrite,
            progress=progress,
        )
    kept = sum(result.was_there for result in job_results)
    failed = [result for result in job_results if result.error]
    new = len(job_results) - kept - len(failed)
    results.print(f"Entries in {out}: {new} new, and {kept} already there.")
    if failed:
        causes = _describe_failures(failed)
        raise LoregymError(f"{len(failed)} of {len(job_results)} runs failed:\n{causes}")


def leaderboard(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of entries.")],
    out: Annotated[Path, typer.Option(help="The folder for the page, the Markdown and the CSV.")],
    suites: Annotated[
        list[Path] | None,
        typer.Option("--suite", help="A .toml file with tasks of your own. Repeatable."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Check entries against their evidence, and rank them."""
    from loregym.benchmark.leaderboard import formats, site

    with progress_bar() as advance:
        board = site.build_leaderboard(
            folders, out, suites=suites or (), overwrite=overwrite, progress=advance
        )
    for table in board.tables:
        for group, rows in table.groups.items():
            results.print(f"{table.task.name}: {group}")
            lines = [formats.header(table), *(formats.cells(table, row) for row in rows)]
            # A terminal has room for only the first columns and the last.
            header, *body = ([*line[:4], line[-1]] for line in lines)
            print_table(header, body)
            results.print()
    results.print(f"The leaderboard is {out / site.PAGE}")
    if board.rejected:
        raise LoregymError(site.describe_rejected(board.rejected))


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the runs and the page.")] = DEMO_FOLDER,
    overwrite: Overwrite = False,
) -> None:
    """Train an extractor and a NetHack agent on embedded data, and write a page about them."""
    from loregym.benchmark import demo

    messages.print("Training on embedded data. This takes a minute or two.")
    with _job_progress() as progress:
        sections = demo.demo(out, progress, overwrite=overwrite)
    for section in sections:
        results.print(f"\n{section.title}\n{section.about}")
        if section.scores:
            rows = ([name, *scores] for name, scores in section.scores.items())
            print_table(["agent", *section.figures], rows)
    results.print(f"\nThe page is {out / demo.PAGE}")


@contextmanager
def _job_progress() -> Iterator["Progress"]:
    """Yield a callback that reports each finished job. After Ctrl-C, say how to go on."""

    def show(result: "JobResult", done: int, total: int) -> None:
        advance(done, total)
        if not result.was_there:
            messages.print(f"[{done}/{total}] {result.job}: {_describe_result(result)}")

    try:
        with progress_bar() as advance:
            yield show
    except KeyboardInterrupt:
        messages.print("Stopped. To go on, run the same command again.")
        raise typer.Exit(130) from None


def _describe_result(result: "JobResult") -> str:
    if result.error:
        return f"failed: {result.error}"
    score = result.job.task.score
    value = result.entry.scores[score] if result.entry else None
    rounded = None if value is None else round(value, 2)
    return f"{score} {rounded}"


def _describe_failures(failed: list["JobResult"]) -> str:
    """Return a line for each cause, with the jobs that it stopped."""
    jobs_by_cause: dict[str | None, list[str]] = {}
    for result in failed:
        jobs_by_cause.setdefault(result.error, []).append(str(result.job))
    return "\n".join(f"  {'; '.join(jobs)}: {cause}" for cause, jobs in jobs_by_cause.items())

"""Printing: results to standard output, the rest to standard error, and no text as markup."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from loregym.errors import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

# The keys of scores that are no figures.
_ADDITIONS = ("intervals", "resampled", "per_episode", "text_play")

results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
messages = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the work done and the work in all, and moves a bar.

    The bar shows only on a terminal.
    """
    from rich import progress as bars

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(
        *columns, console=messages, transient=True, disable=not messages.is_terminal
    ) as display:
        bar = display.add_task("", total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)


def print_json(value: object) -> None:
    """Print a value as the command's result, in JSON."""
    print(json.dumps(value, indent=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns, with floats to two decimals."""
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell_text, row))
    results.print(table)


def print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    """Print extraction's scores, with a row for each metric, or another env's figures."""
    if as_json:
        print_json(scores)
        return
    if "per_episode" in scores:
        _print_episodes(scores["per_episode"])
    if "TC" in scores:
        _print_extraction_scores(scores)
    else:
        names = [name for name in scores if name not in _ADDITIONS]
        _print_with_intervals(["figure", "value"], [[name, scores[name]] for name in names], scores)
    if "text_play" in scores:
        results.print()
        print_table(["in text", "value"], scores["text_play"].items())


def print_comparison(compared: Mapping[str, Any], as_json: bool) -> None:
    """Print two policies' F1 scores, with a row for each metric."""
    from loregym.corpora.scoring import METRICS

    if as_json:
        print_json(compared)
        return
    rows = []
    for metric in METRICS:
        row = compared[metric]
        low, high = row["interval"]
        test = (f"{row['difference']:+.2f}", f"{low:+.2f} to {high:+.2f}", f"{row['p_value']:.4f}")
        rows.append([metric, row["first"], row["second"], *test])
    print_table(["F1", "first", "second", "difference", "95% interval", "p"], rows)
    resampled = compared["resampled"]
    results.print(
        f"The intervals and the paired test are over {resampled['count']:,} {resampled['unit']}. "
        "They do not cover the seed of training."
    )
    if "reveals" in compared:
        revealed = " and ".join(compared["reveals"])
        results.print(f"One or both could ask an oracle, whose answers reveal {revealed}.")
    _print_caveat(compared)


def _print_episodes(episodes: Sequence[Mapping[str, Any]]) -> None:
    """Print a line for each episode. A rich `Table` would take seconds for thousands."""
    names = list(episodes[0])
    results.file.write("\t".join(names) + "\n")
    for episode in episodes:
        results.file.write("\t".join(_episode_cell(episode.get(name)) for name in names) + "\n")
    results.print()


def _episode_cell(cell: Any) -> str:
    if isinstance(cell, dict):  # A window with nothing to find, and nothing found, has no F1.
        cell = cell["f1"] if cell["gold"] or cell["predicted"] else None
    if isinstance(cell, list):  # a rate's hits and total
        return "/".join(map(str, cell))
    return "" if cell is None else _cell_text(cell)


def _print_with_intervals(
    header: Sequence[str], rows: Sequence[Sequence[Any]], scores: Mapping[str, Any]
) -> None:
    """Print a table whose rows each begin with a score's name, and add any intervals."""
    if not scores.get("intervals"):
        print_table(header, rows)
        return
    intervals = scores["intervals"]
    texts = {name: f"{low:.2f} to {high:.2f}" for name, (low, high) in intervals.items()}
    print_table([*header, "95% interval"], ([*row, texts.get(row[0], "")] for row in rows))
    resampled = scores["resampled"]
    subject = "F1's intervals" if "TC" in scores else "The intervals"
    results.print(f"{subject} are from resampling {resampled['count']:,} {resampled['unit']}.")


def _print_extraction_scores(scores: Mapping[str, Any]) -> None:
    from loregym.corpora.scoring import METRICS

    columns = list(scores["TC"])
    totals = [[name, *scores[name].values()] for name in METRICS]
    _print_with_intervals(["", *columns], totals, scores)
    if "questions" in scores:
        _print_questions(scores)
    if "ceiling" in scores:
        _print_ceiling(**scores["ceiling"])
    for key, title in (("types", "type (TC)"), ("roles", "role (AC)")):
        if scores.get(key):
            rows = ([label, *row.values()] for label, row in scores[key].items())
            results.print()
            print_table([title, *columns], rows)
    for mistake in scores.get("errors", ()):
        _print_mistake(**mistake)
    if "error_totals" in scores:
        _print_mistake_totals(scores["error_totals"], scores["confusions"])
    for subject, described in scores.get("calibration", {}).items():
        _print_calibration(subject, described)
    _print_caveat(scores)


def _print_questions(scores: Mapping[str, Any]) -> None:
    rate = scores["questions_per_sentence"]
    results.print(f"\nQuestions: {scores['questions']:,}, or {rate:.2f} per sentence.")
    results.print(printable(f"Oracle: {scores['oracle']}."))
    if "reveals" in scores:
        results.print(f"Its answers reveal {' and '.join(scores['reveals'])}.")


def _print_caveat(scores: Mapping[str, Any]) -> None:
    if "unverified" in scores:
        results.print(f"\nNot verified as held out: {scores['unverified']}")


def _print_ceiling(f1: Mapping[str, float], misses: Mapping[str, int]) -> None:
    figures = " and ".join(f"{metric} {value:.2f}" for metric, value in f1.items())
    results.print(f"\nThe ceiling is low: even the expert, who knows the gold, scores {figures}.")
    if misses:
        print_table(["what the expert misses", "count"], misses.items())


def _print_mistake_totals(
    totals: Mapping[str, int], confusions: Sequence[Mapping[str, Any]]
) -> None:
    results.print()
    print_table(["mistakes", "count"], [*totals.items(), ("all", sum(totals.values()))])
    if confusions:
        results.print()
        print_table(["confusions", "gold", "predicted", "count"], map(_values, confusions))


def _print_calibration(subject: str, described: Mapping[str, Any]) -> None:
    results.print(
        f"\nCalibration error of {subject}: {described['error']:.3f} "
        f"({described['raw_error']:.3f} for the raw confidences)"
    )
    print_table(list(described["thresholds"][0]), map(_values, described["thresholds"]))


def _values(row: Mapping[str, Any]) -> list[Any]:
    return list(row.values())


def _print_mistake(
    window: str, kind: str, gold: str | None, predicted: str | None, context: str
) -> None:
    sides = {"gold": gold, "predicted": predicted}
    comparison = "; ".join(f"{side} {label}" for side, label in sides.items() if label)
    results.print()
    results.print(printable(f"{window}: {kind}: {comparison}"))
    results.print(printable(f"  {context}"))


def _cell_text(cell: object) -> str:
    return f"{cell:.2f}" if isinstance(cell, float) else printable(str(cell))

"""`loregym corpus` and `loregym score`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loregym.cli.output import AsJson, messages, print_json, print_scores, print_table, results
from loregym.errors import LoregymError
from loregym.outputs import check_file

if TYPE_CHECKING:
    from loregym.corpora import Corpus, Window
    from loregym.corpora.options import Options
    from loregym.corpora.scoring import Scores

app = typer.Typer(help="Get, inspect and convert annotated corpora.", no_args_is_help=True)

CorpusArgument = Annotated[
    str, typer.Argument(help="A catalog name such as phee or phee:2, a file or a folder.")
]
SplitOption = Annotated[str, typer.Option(help="train, dev, test or all.")]
FormatOption = Annotated[
    str | None,
    typer.Option(
        help="textee, oneie, dygie, nlpcl, rams, brat, bionlp or ace. Default: told from the files."
    ),
]
CorpusOptions = Annotated[
    str | None,
    typer.Option(metavar="JSON", help="""Reader options, such as '{"window_sentences": 3}'."""),
]

_HeaderAndRows = tuple[list[str], list[Any]]
_METRICS = ("textee", "bionlp")
_COUNTS = ("documents", "windows", "sentences", "tokens", "entities", "events", "arguments")


@app.command()
def get(
    name: Annotated[str, typer.Argument(help="phee, genia2013, cg2013, casie or ace2005-splits.")],
) -> None:
    """Download a public corpus, check its hashes and show its licence."""
    from loregym.corpora.catalog.table import download_named

    download = download_named(name)
    with messages.status(f"Getting {download.name}"):
        terms = download.fetch()
    results.print(f"{terms}\n\nThe files are in {download.folder}")


@app.command()
def stats(
    corpus: CorpusArgument,
    split: SplitOption = "all",
    format: FormatOption = None,
    corpus_options: CorpusOptions = None,
    as_json: AsJson = False,
) -> None:
    """Show a corpus's counts, its schema, all that was dropped, and the expert's score."""
    from loregym.evaluation.corpus_stats import corpus_stats

    found = corpus_stats(_load(corpus, format, corpus_options), split)
    for note in found["notes"]:
        messages.print(note)
    if as_json:
        print_json(found)
    else:
        _print_stats(found)


@app.command()
def convert(
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(help="The file to write.")],
    split: SplitOption = "all",
    format: FormatOption = None,
    corpus_options: CorpusOptions = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file if it exists.")
    ] = False,
) -> None:
    """Write a corpus as TextEE JSON Lines."""
    from loregym.corpora import conversion
    from loregym.corpora.options import Options

    check_file(out, overwrite=overwrite, inputs=conversion.corpus_paths(corpus))
    loaded = _load(corpus, format, corpus_options)
    if conversion.is_model_output(loaded):
        options = Options.checked(_parsed(corpus_options))
        count = conversion.convert_predictions(loaded, split, out, options)
        summary = f"Wrote the predictions for {count:,} windows, without their gold, to {out}"
    else:
        count = conversion.convert(loaded, split, out)
        summary = f"Wrote {count:,} windows to {out}"
    for note in (*loaded.notes, summary):
        messages.print(note)


def score(
    gold: CorpusArgument,
    predictions: Annotated[
        Path,
        typer.Argument(
            help="TextEE JSON Lines, DyGIE++'s output, or for bionlp a folder of .a2 files."
        ),
    ],
    split: Annotated[
        str, typer.Option(help="The part of GOLD to score: train, dev, test or all.")
    ] = "all",
    metric: Annotated[
        str, typer.Option(help="textee for the six scores, or bionlp for that task's whole events.")
    ] = "textee",
    format: FormatOption = None,
    corpus_options: CorpusOptions = None,
    as_json: AsJson = False,
) -> None:
    """Score predicted events against gold ones."""
    from loregym.corpora import scoring
    from loregym.corpora.adjustments import unlearnable_notes
    from loregym.corpora.options import Options

    if metric not in _METRICS:
        raise LoregymError(f"unknown metric {metric!r}; choose from {', '.join(_METRICS)}")
    if predictions.is_dir() and metric != "bionlp":
        raise LoregymError(f"{predictions} is a folder; to score .a2 files, add --metric bionlp")
    loaded = _load(gold, format, corpus_options)
    windows = loaded.windows(split)
    options = Options.checked(_parsed(corpus_options))
    if metric == "bionlp":
        _print_event_score(_bionlp_score(windows, predictions, options), as_json)
        return
    found = _predicted_windows(windows, predictions, options)
    # Where all windows are scored, how they were split does not matter.
    notes = unlearnable_notes(windows) if split == "all" else loaded.notes
    for note in notes:
        messages.print(note)
    print_scores(scoring.score(windows, {window.id: window.events for window in found}), as_json)


def _predicted_windows(gold: Sequence["Window"], path: Path, options: "Options") -> list["Window"]:
    from loregym.corpora.formats.reading import read_predictions

    found = read_predictions(path, gold, options)
    ids = {window.id for window in found}
    _note_missing(
        [window.id for window in gold if window.id not in ids], len(gold), "windows", path
    )
    return found


def _bionlp_score(gold: Sequence["Window"], path: Path, options: "Options") -> "Scores":
    from loregym.corpora import bionlp_score

    if not path.is_dir():
        # This score is of whole events, however the corpus was read.
        whole = [replace(window, nested=True) for window in gold]
        return bionlp_score.score_windows(gold, _predicted_windows(whole, path, options))
    files = bionlp_score.prediction_files(gold, path)
    missing = [gold_file.stem for gold_file, file in files.items() if file is None]
    _note_missing(missing, len(files), "documents", path)
    return bionlp_score.score_files(files)


def _note_missing(missing: Sequence[str], total: int, what: str, predictions: Path) -> None:
    if missing:
        messages.print(
            f"{len(missing)} of {total} {what} are missing from {predictions} and count "
            f"as no predictions; the first is {missing[0]!r}."
        )


def _print_event_score(scores: "Scores", as_json: bool) -> None:
    if as_json:
        print_json(scores)
    else:
        print_table(["", *scores["event"]], [["event", *scores["event"].values()]])


def _load(source: str, format: str | None, options: str | None) -> "Corpus":
    from loregym.corpora import load_corpus

    return load_corpus(source, format, _parsed(options))


def _parsed(options: str | None) -> Any:
    try:
        return json.loads(options or "{}")
    except (ValueError, RecursionError) as error:
        raise LoregymError(f"--corpus-options must be a JSON object: {error}") from error


def _print_stats(found: dict[str, Any]) -> None:
    print_table([found["split"], "count"], ((name, found[name]) for name in _COUNTS))
    for header, rows in _stats_tables(found):
        if rows:
            results.print()
            print_table(header, rows)


def _stats_tables(found: dict[str, Any]) -> Iterator[_HeaderAndRows]:
    """Yield each table that follows the counts."""
    if found["repeats"]:
        repeats = ("training windows with a copy in dev or test", found["repeats"])
        yield ["repeats", "count"], [repeats]
    splits = [(split, *counts.values()) for split, counts in found["splits"].items()]
    yield ["split", "documents", "events", "of types that train lacks"], splits
    if found["schema"]:
        yield from _schema_tables(found["schema"], found["event_types"])
    yield ["dropped", "count"], list(found["dropped"].items()) or [("nothing", 0)]
    yield ["changed", "count"], list(found["changed"].items())
    yield ["missed by the expert", "count"], list(found["expert_misses"].items())
    if found["expert"]:
        rows = [_f1_row("from text alone", found["expert"])]
        if found["expert_with_gold_entities"]:
            rows.append(_f1_row("with gold entities", found["expert_with_gold_entities"]))
        if found["expert_with_unseen_pairs"] not in (None, found["expert"]):
            rows.append(_f1_row("with unseen pairs", found["expert_with_unseen_pairs"]))
        yield ["expert's F1", *found["expert"]], rows


def _schema_tables(schema: dict[str, Any], counts: dict[str, int]) -> Iterator[_HeaderAndRows]:
    """`counts` has the number of events of each type."""
    event_types = []
    for name in {**schema["roles"], **counts}:
        roles = schema["roles"].get(name, ["(not in training)"])
        event_types.append((name, counts.get(name, 0), ", ".join(roles)))
    yield ["event type", "events", "roles"], event_types
    entity_types = [(name, ", ".join(roles)) for name, roles in schema["entity_roles"].items()]
    yield ["entity type", "roles"], entity_types
    yield ["process", ""], [(name, schema[name]) for name in ("strategy", "multi_type", "reach")]


def _f1_row(name: str, scores: dict[str, dict[str, float]]) -> list[Any]:
    return [name, *(metric["f1"] for metric in scores.values())]

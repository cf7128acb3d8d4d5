"""`loregym corpus` and `loregym score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loregym.cli.output import AsJson, messages, print_json, print_scores, print_table, results
from loregym.errors import LoregymError
from loregym.outputs import check_file

if TYPE_CHECKING:
    from loregym.corpora import Corpus

app = typer.Typer(help="Get, inspect and convert annotated corpora.", no_args_is_help=True)

Source = Annotated[
    str, typer.Argument(help="A catalog name such as phee or phee:2, a file or a folder.")
]
Split = Annotated[str, typer.Option(help="train, dev, test or all.")]
Format = Annotated[
    str | None,
    typer.Option(
        help="textee, oneie, dygie, nlpcl, brat, bionlp or ace. Default: told from the files."
    ),
]
CorpusOptions = Annotated[
    str | None,
    typer.Option(metavar="JSON", help="""Reader options, such as '{"window_sentences": 3}'."""),
]

_COUNTS = ("documents", "windows", "sentences", "tokens", "entities", "events", "arguments")


@app.command()
def get(
    name: Annotated[str, typer.Argument(help="phee, genia2013, cg2013 or ace2005-splits.")],
) -> None:
    """Download a public corpus, check its hashes and show its licence."""
    from loregym.corpora.pins import download_named

    download = download_named(name)
    with messages.status(f"Getting {download.name}"):
        terms = download.fetch()
    results.print(f"{terms}\n\nThe files are in {download.folder}")


@app.command()
def stats(
    corpus: Source,
    split: Split = "all",
    format: Format = None,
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
    corpus: Source,
    out: Annotated[Path, typer.Option(help="The file to write.")],
    split: Split = "all",
    format: Format = None,
    corpus_options: CorpusOptions = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file if it exists.")
    ] = False,
) -> None:
    """Write a corpus as TextEE JSON Lines."""
    from loregym.corpora import conversion

    check_file(out, overwrite=overwrite, inputs=conversion.corpus_paths(corpus))
    loaded = _load(corpus, format, corpus_options)
    count = conversion.convert(loaded, split, out)
    for note in (*loaded.notes, f"Wrote {count:,} windows to {out}"):
        messages.print(note)


def score(
    gold: Source,
    predictions: Annotated[Path, typer.Argument(help="A file of TextEE JSON Lines.")],
    split: Annotated[
        str, typer.Option(help="The part of GOLD to score: train, dev, test or all.")
    ] = "all",
    format: Format = None,
    corpus_options: CorpusOptions = None,
    as_json: AsJson = False,
) -> None:
    """Score predicted events against gold ones."""
    from loregym.corpora import scoring
    from loregym.corpora.readers.textee import read_textee
    from loregym.corpora.remarks import unlearnable

    loaded = _load(gold, format, corpus_options)
    windows = loaded.windows(split)
    predicted = {window.id: window.events for window in read_textee(predictions, windows)}
    for note in unlearnable(windows) if split == "all" else loaded.notes:
        messages.print(note)
    if missing := [window.id for window in windows if window.id not in predicted]:
        messages.print(
            f"{len(missing)} of {len(windows)} windows are missing from {predictions} and count as "
            f"no predictions; the first is {missing[0]!r}."
        )
    print_scores(scoring.score(windows, predicted), as_json)


def _load(source: str, format: str | None, options: str | None) -> "Corpus":
    from loregym.corpora import load_corpus

    try:
        chosen = json.loads(options or "{}")
    except (ValueError, RecursionError) as error:
        raise LoregymError(f"--corpus-options must be a JSON object: {error}") from error
    return load_corpus(source, format, chosen)


def _print_stats(found: dict[str, Any]) -> None:
    print_table([found["split"], "count"], ((name, found[name]) for name in _COUNTS))
    splits = [(part, *counts.values()) for part, counts in found["splits"].items()]
    tables: list[tuple[list[str], list[Any]]] = [
        (["split", "documents", "events", "of types that train lacks"], splits)
    ]
    if schema := found["schema"]:
        types = dict.fromkeys(schema["roles"], 0) | found["event_types"]
        rows = [
            (name, n, ", ".join(schema["roles"].get(name, ["(not in training)"])))
            for name, n in types.items()
        ]
        tables.append((["event type", "events", "roles"], rows))
        tables.append(
            (
                ["entity type", "roles"],
                [(k, ", ".join(v)) for k, v in schema["entity_roles"].items()],
            )
        )
        tables.append(
            (
                ["process", ""],
                [(name, schema[name]) for name in ("strategy", "multi_type", "reach")],
            )
        )
    tables.append((["dropped", "count"], list(found["dropped"].items()) or [("nothing", 0)]))
    tables.append((["changed", "count"], list(found["changed"].items())))
    tables.append((["missed by the expert", "count"], list(found["expert_misses"].items())))
    if found["expert"]:
        experts = {
            "from text alone": found["expert"],
            "with gold entities": found["expert_with_gold_entities"],
        }
        scores = [
            [name, *(row["f1"] for row in own.values())] for name, own in experts.items() if own
        ]
        tables.append((["expert's F1", *found["expert"]], scores))
    for header, body in tables:
        if body:
            results.print()
            print_table(header, body)

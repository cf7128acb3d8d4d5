"""`loregym corpus` and `loregym score`."""

from pathlib import Path
from typing import Annotated

import typer

from loregym.cli.output import AsJson, messages, print_scores, results

app = typer.Typer(help="Get and inspect annotated corpora.", no_args_is_help=True)


@app.callback()
def _group() -> None:
    """Keeps `get` a subcommand."""


@app.command()
def get(name: Annotated[str, typer.Argument(help="A name from the catalog, such as phee.")]) -> None:
    """Download a public corpus, check its hashes and show its licence."""
    from loregym.corpora.catalog import public_corpus

    corpus = public_corpus(name)
    with messages.status(f"Getting {corpus.name}"):
        licence = corpus.download()
    results.print(f"{corpus.credit}\n\n{licence.strip()}\n\nThe files are in {corpus.folder}")


def score(
    gold: Annotated[str, typer.Argument(help="A file of TextEE JSON Lines, or a corpus.")],
    predictions: Annotated[Path, typer.Argument(help="A file of TextEE JSON Lines.")],
    split: Annotated[str, typer.Option(help="The part of GOLD to score: train, dev, test or all.")] = "all",
    as_json: AsJson = False,
) -> None:
    """Score predicted events against gold ones."""
    from loregym.corpora import load_corpus, scoring
    from loregym.corpora.textee import read_textee

    windows = load_corpus(gold).windows(split)
    predicted = {window.id: window.events for window in read_textee(predictions, windows)}
    if missing := [window.id for window in windows if window.id not in predicted]:
        messages.print(
            f"{len(missing)} of {len(windows)} windows are missing from {predictions} and count as "
            f"no predictions; the first is {missing[0]!r}."
        )
    print_scores(scoring.score(windows, predicted), as_json)

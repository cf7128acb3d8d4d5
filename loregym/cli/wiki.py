"""`loregym wiki`: the page store, and the oracle that reads it."""

from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loregym.cli.options import Overwrite
from loregym.cli.output import AsJson, messages, print_json, print_table, results
from loregym.errors import LoregymError
from loregym.outputs import check_file

if TYPE_CHECKING:
    from loregym.wiki_cache.oracles import LiveOracle, StoredOracle
    from loregym.wiki_cache.pages import PageStore

app = typer.Typer(
    help="NetHack's wiki and the answers read from it.", no_args_is_help=True, rich_markup_mode=None
)

NETHACK_WIKI = "https://nethackwiki.com/api.php"
# From then on, the wiki describes a later game than NLE's.
BEFORE_NETHACK_5 = datetime(2026, 5, 2)

Method = Annotated[
    str | None,
    typer.Option(
        help="reader, focused, paper or paper-cut; with no model, rules, rules-stated or keyword."
    ),
]
Model = Annotated[
    str | None,
    typer.Option(
        help="A T5-style model's name or folder. Default: UnifiedQA; for reader, flan-t5-large."
    ),
]
Stated = Annotated[
    bool,
    typer.Option("--stated", help="Use the reader's packaged answers, which the Bestiary gives."),
]


@app.command()
def fetch(
    live: Annotated[
        bool, typer.Option("--live", help="Read the wiki itself, not the paper's pages.")
    ] = False,
    api: Annotated[str, typer.Option(help="With --live: the wiki's api.php.")] = NETHACK_WIKI,
    as_of: Annotated[
        datetime, typer.Option(help="With --live: the pages at this time, in UTC.")
    ] = BEFORE_NETHACK_5,
    interval: Annotated[
        float, typer.Option(min=0, help="With --live: seconds between requests.")
    ] = 1.0,
    overwrite: Overwrite = False,
) -> None:
    """Fill the page store."""
    from rich.progress import track

    from loregym.storage import data_dir
    from loregym.wiki_cache import pages
    from loregym.wiki_cache.mediawiki import Wiki

    if not live and (api, as_of) != (NETHACK_WIKI, BEFORE_NETHACK_5):
        raise LoregymError("--api and --as-of apply to the wiki itself; add --live")
    # The paper's pages have a file of their own, but count only once the user's are gone.
    if live or pages.store_path().exists():
        check_file(pages.store_path(), overwrite=overwrite)
    if live:
        wiki = Wiki(api, as_of.replace(tzinfo=UTC), interval)
        progress = partial(track, description="pages", console=messages, transient=True)
        pages.save_store(wiki.fetch(progress))
    else:
        pages.PAPER_PAGES.fetch(data_dir())
        if pages.store_path().exists():
            pages.store_path().unlink()
    _report(pages.load_store())


@app.command("import")
def import_pages(file: Path, overwrite: Overwrite = False) -> None:
    """Fill the page store from MiniHack's JSON Lines, or a JSON object of names and texts."""
    from loregym.wiki_cache import pages
    from loregym.wiki_cache.user_pages import read_pages

    check_file(pages.store_path(), overwrite=overwrite, inputs=[file])
    store = read_pages(file)
    pages.save_store(store)
    _report(store)


@app.command()
def ask(
    monster: str,
    question: Annotated[str, typer.Argument(help="resists, confers or attacks.")],
    method: Method = None,
    model: Model = None,
    stated: Stated = False,
    as_json: AsJson = False,
) -> None:
    """Show an answer and the sentences behind it. It is the packaged one by default."""
    from loregym.wiki_cache import QUESTIONS

    oracle = _oracle(method, model, stated)
    [answer] = oracle.answer([monster], question)
    kinds = [kind for kind in QUESTIONS[question] if kind in answer.kinds]
    try:
        rationales = oracle.explain(monster, question)
    except LoregymError as error:  # The packaged answers stand without the pages.
        messages.print(f"cannot show the sentences: {error}")
        rationales = []
    if as_json:
        evidence = [asdict(item) | {"kinds": sorted(item.kinds)} for item in rationales]
        reply = {"kinds": kinds, "known": answer.known, "evidence": evidence}
        print_json(reply | {"oracle": oracle.provenance})
        return
    if answer.known:
        results.print(", ".join(kinds) or "none found")
    else:
        results.print("unknown: no usable page")
    for rationale in rationales:
        supported = ", ".join(sorted(rationale.kinds)) or "none"
        results.print(f"  {supported} ({rationale.basis}): {rationale.text}")
    messages.print(oracle.provenance)


@app.command()
def answers(
    out: Path = Path("answers.json"),
    method: Method = None,
    model: Model = None,
    overwrite: Overwrite = False,
) -> None:
    """Answer every question on every page, and write a file that `oracle=` accepts."""
    from loregym.wiki_cache import pages

    if out.suffix != ".json":
        raise LoregymError(f"{out}: the name must end in .json")
    check_file(out, overwrite=overwrite, inputs=pages.page_files())
    file = _live_oracle(method, model).answer_all()
    file.write(out)
    results.print(f"wrote the answers on {len(file.monsters)} monsters to {out}")


@app.command()
def evaluate(
    split: Annotated[
        str, typer.Option(help="The test or the dev half of the paper's pages, or all.")
    ] = "test",
    method: Method = None,
    model: Model = None,
    stated: Stated = False,
    as_json: AsJson = False,
) -> None:
    """Score answers against the game's table. They are the packaged ones by default."""
    from loregym.wiki_cache import QUESTIONS
    from loregym.wiki_cache.methods import TUNED_ON_EVERY_PAGE
    from loregym.wiki_cache.scoring import monsters_of, score

    monsters = monsters_of(split)
    oracle = _oracle(method, model, stated)
    scores = {question: asdict(score(oracle, monsters, question)) for question in QUESTIONS}
    if oracle.method in TUNED_ON_EVERY_PAGE:
        messages.print(
            f"The cue words of {oracle.method!r} are tuned on every page of the paper, so scores "
            "on those are not held out. --stated scores a reader that was made on the dev half."
        )
    if as_json:
        print_json({**scores, "split": split, "oracle": oracle.provenance})
        return
    rows = ([question, *row.values()] for question, row in scores.items())
    print_table(["question", *scores["resists"]], rows)
    messages.print(f"split {split}; {oracle.provenance}")


def _oracle(method: str | None, model: str | None, stated: bool) -> "LiveOracle | StoredOracle":
    from loregym.wiki_cache.answer_file import PACKAGED_ANSWERS, STATED_ANSWERS
    from loregym.wiki_cache.oracles import StoredOracle

    if method is None and model is None:
        return StoredOracle(STATED_ANSWERS if stated else PACKAGED_ANSWERS)
    if stated:
        raise LoregymError(
            "--stated takes no --method or --model; to read the pages anew, use --method reader"
        )
    return _live_oracle(method, model)


def _live_oracle(method: str | None, model: str | None) -> "LiveOracle":
    from loregym.wiki_cache import LiveOracle

    return LiveOracle(method or "focused", model)


def _report(store: "PageStore") -> None:
    from loregym.wiki_cache import monster_table

    share = f"{len(store.pages)} of {len(monster_table())}"
    results.print(f"{share} monsters have a usable page in {store.source}")

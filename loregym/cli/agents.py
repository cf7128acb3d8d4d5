"""`loregym train` and `loregym evaluate`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from loregym.cli.options import EnvArguments, Settings, parse_assignments, parse_env_arguments
from loregym.cli.output import AsJson, messages, print_scores, results
from loregym.cli.status import status_display
from loregym.errors import LoregymError

if TYPE_CHECKING:
    from loregym.runs.history import CurvePoint

CorpusOption = Annotated[
    str | None, typer.Option(help="embedded, a catalog name such as phee or phee:2, or a path.")
]
EncoderOption = Annotated[
    str | None, typer.Option(help="lexical, or a Hugging Face encoder's name or folder.")
]
EnvOption = Annotated[
    str | None,
    typer.Option(help="An env id or module:Id. By default the run's, or EventExtraction-v0."),
]
SplitOption = Annotated[str, typer.Option(help="train, dev, test or all.")]

DEFAULT_ERRORS = 10


class TrainCommand(TyperCommand):
    """The `train` command, which reads the table of agents only when its help is shown."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """End the help with the agents that can be trained, those of plugins among them."""
        from loregym.agents.table import learning_agents

        self.epilog = f"Agents: {', '.join(learning_agents())}."
        super().format_help(ctx, formatter)


class EvaluateCommand(TyperCommand):
    """The `evaluate` command, whose `--errors` may go without its number. Typer cannot say that."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give a bare `--errors` its default number."""
        filled = []
        for word, following in zip(args, [*args[1:], ""], strict=False):
            is_bare = word == "--errors" and not following.removeprefix("-").isdecimal()
            filled.append(f"--errors={DEFAULT_ERRORS}" if is_bare else word)
        return super().parse_args(ctx, filled)


def train(
    env: Annotated[
        str, typer.Argument(help="An env id, such as EventExtraction-v0, or your module:Id.")
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the run.")],
    agent: Annotated[
        str | None,
        typer.Option(
            help="One of those below. The default is transformer on extraction, and ppo elsewhere."
        ),
    ] = None,
    reward: Annotated[
        str | None,
        typer.Option(
            help="gail, env, supervised (the default for transformer), or your module:function."
        ),
    ] = None,
    corpus: CorpusOption = None,
    encoder: EncoderOption = None,
    size: Annotated[
        str | None,
        typer.Option(help="For transformer: small, base (the default), or large for a GPU."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The default is 0.")] = None,
    steps: Annotated[
        int | None, typer.Option(help="For ppo, dqn, bc and dagger: --set steps=N.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="For the extractors: --set epochs=N.")] = None,
    answers: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Answers from extract --ask, to learn from as well."),
    ] = None,
    settings: Settings = None,
    env_arguments: EnvArguments = None,
    start_from: Annotated[
        Path | None,
        typer.Option("--from", metavar="RUN", help="Start from this run's weights and settings."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in the folder.")
    ] = False,
) -> None:
    """Train an agent, keeping the checkpoint that scores best on dev."""
    from loregym.runs.folder import REPORT, RunFolder
    from loregym.training import loop

    def show(done: int, total: int, checkpoint: "CurvePoint | None") -> None:
        if checkpoint:
            messages.print(_describe(checkpoint))

    try:
        with status_display() as show_status:
            history = loop.train(
                env,
                out,
                agent=agent,
                reward=reward,
                seed=seed,
                env_arguments=parse_assignments(env_arguments, corpus=corpus, encoder=encoder),
                settings=parse_assignments(
                    settings, size=size, steps=steps, epochs=epochs, answers=answers
                ),
                start_from=start_from,
                resume=resume,
                progress=show,
                status=show_status,
            )
    except KeyboardInterrupt:
        messages.print(
            "Stopped. To go on from the last checkpoint, run the same command with --resume."
        )
        raise typer.Exit(130) from None
    if RunFolder(out).config().keeps == "last":
        results.print(f"Last: {_describe(history[-1])}")
    else:  # Of checkpoints that score the same, the run keeps the latest.
        best = max(reversed(history), key=lambda checkpoint: checkpoint.score)
        results.print(f"Best: {_describe(best)}")
    results.print(f"The run is in {out}")
    if (out / REPORT).is_file():
        results.print(f"Its report of precision against recall is {out / REPORT}")


def evaluate(
    agent: Annotated[
        str | None,
        typer.Argument(help="A run's folder, random, expert, lm, a baseline or module:factory."),
    ] = None,
    named_agent: Annotated[
        str | None, typer.Option("--agent", help="The same, as `benchmark` takes it.")
    ] = None,
    settings: Settings = None,
    env: EnvOption = None,
    corpus: CorpusOption = None,
    split: SplitOption = "dev",
    episodes: Annotated[
        int | None, typer.Option(help="On extraction, only the first N windows.")
    ] = None,
    seed: int = 0,
    env_arguments: EnvArguments = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add the table's 95% intervals to --json.")
    ] = False,
    per_episode: Annotated[
        bool, typer.Option("--per-episode", help="Add each episode's own result.")
    ] = False,
    worth: Annotated[
        bool | None,
        typer.Option(
            help="On the Bestiary, play again without each question, to value it. "
            "By default, yes but for lm."
        ),
    ] = None,
    by_label: Annotated[
        bool, typer.Option("--by-label", help="Add the scores of each type and role.")
    ] = False,
    errors: Annotated[
        int,
        typer.Option(
            metavar="[N]",
            help="Total the mistakes by kind, with the commonest confusions, and list the first N "
            f"in their context ({DEFAULT_ERRORS} with no number).",
            show_default=False,
        ),
    ] = 0,
    calibration: Annotated[
        bool,
        typer.Option(
            "--calibration", help="Add the error of a run's confidences, and scores by minimum."
        ),
    ] = False,
    predictions: Annotated[
        Path | None, typer.Option(help="Write the events to this file, or for bionlp this folder.")
    ] = None,
    format: Annotated[
        str, typer.Option(help="Of the predictions: textee (JSON Lines), or bionlp (.a2 files).")
    ] = "textee",
    html: Annotated[
        Path | None, typer.Option(help="Write a page that shows gold beside predicted.")
    ] = None,
    gif: Annotated[Path | None, typer.Option(help="Write a film of the first episode.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace those files if they exist.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score a run or an agent."""
    from loregym.evaluation.scores import evaluate as evaluate_policy

    if (agent is None) == (named_agent is None):
        raise LoregymError("name one agent, such as a run's folder, random or lm")
    options: dict[str, Any] = {
        "settings": parse_assignments(settings),
        "split": split,
        "episodes": episodes,
        "seed": seed,
        "intervals": intervals or not as_json,
        "per_episode": per_episode,
        "worth": worth,
        "by_label": by_label,
        "errors": errors,
        "calibration": calibration,
        "predictions": predictions,
        "predictions_format": format,
        "html": html,
        "gif": gif,
        "overwrite": overwrite,
    }
    reserved = (*options, "policy", "env_id")
    arguments = parse_env_arguments(env_arguments, "evaluate", reserved, corpus=corpus)
    with redirect_stdout(sys.stderr):  # A user's agent may print.
        scores = evaluate_policy(agent or named_agent, env, **options, **arguments)
    print_scores(scores, as_json)


def _describe(checkpoint: "CurvePoint") -> str:
    figures = ", ".join(f"{name} {value:.2f}" for name, value in checkpoint.dev.items())
    return f"step {checkpoint.steps:,} ({checkpoint.seconds:.0f} s), dev {figures}"

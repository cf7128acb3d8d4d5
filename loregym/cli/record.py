"""`loregym record`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from loregym.cli.agents import CorpusOption, EncoderOption
from loregym.cli.options import EnvArguments, Overwrite, parse_assignments
from loregym.cli.output import progress_bar, results


def record(
    env: Annotated[str, typer.Argument(help="An env id, such as MiniHack-WeaponQuery-v0.")],
    out: Annotated[Path, typer.Option(help="A new file, or for Minari a new folder.")],
    agent: Annotated[
        str, typer.Option(help="expert, random, a baseline, a run's folder or module:factory.")
    ] = "expert",
    episodes: Annotated[int, typer.Option(help="How many to play.")] = 100,
    seed: Annotated[int, typer.Option(help="Picks the episodes, and any random actions.")] = 0,
    format: Annotated[str, typer.Option(help="safetensors or minari.")] = "safetensors",
    corpus: CorpusOption = None,
    encoder: EncoderOption = None,
    env_arguments: EnvArguments = None,
    overwrite: Overwrite = False,
) -> None:
    """Record an agent's episodes, for imitation or offline RL."""
    from loregym.evaluation import recording

    arguments = parse_assignments(env_arguments, corpus=corpus, encoder=encoder)
    with progress_bar() as advance, redirect_stdout(sys.stderr):  # A user's agent may print.
        recorded = recording.record(
            env,
            out,
            agent=agent,
            episodes=episodes,
            seed=seed,
            format=format,
            env_arguments=arguments,
            overwrite=overwrite,
            progress=advance,
        )
    assert recorded.rewards is not None
    results.print(
        f"Episodes: {episodes:,}. Steps: {len(recorded.actions):,}. "
        f"Mean return: {recorded.rewards.sum() / episodes:.2f}.\nThe recording is in {out}"
    )

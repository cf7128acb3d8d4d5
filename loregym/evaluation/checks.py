"""What `evaluate` and `record` both refuse before they play an episode."""

from pathlib import Path
from typing import Any

from loregym.corpora.conversion import corpus_paths
from loregym.errors import LoregymError
from loregym.outputs import run_files


def check_episodes_and_seed(episodes: int | None, seed: int) -> None:
    """Refuse fewer than one episode, or a negative seed."""
    if (episodes is not None and episodes < 1) or seed < 0:
        raise LoregymError(
            f"episodes must be at least 1 and seed at least 0, not {episodes} and {seed}"
        )


def input_files(policy: Any, corpus: Any) -> list[Path]:
    """Return the files and folders that the command reads, which no output may replace."""
    return [*corpus_paths(corpus), *run_files(policy)]


def check_outside_corpus(output: Path, corpus: Any) -> None:
    """Refuse an output among the corpus's files, even a new one."""
    if any(output.resolve().is_relative_to(source) for source in corpus_paths(corpus)):
        raise LoregymError(
            f"{output} would be read as part of the corpus {corpus}; write it somewhere else"
        )

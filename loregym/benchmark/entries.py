"""An entry: what one job did, with the evidence to score it again. Its file is gzipped JSON."""

import gzip
import hashlib
import zlib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from loregym.benchmark.jobs import Job
from loregym.benchmark.suites import StrictModel, Values
from loregym.corpora.annotations import Event
from loregym.errors import LoregymError, validating
from loregym.runs.history import CurvePoint

MAX_BYTES = 2**26  # unpacked
MAX_FIGURE = 1e12
Seconds = Annotated[float, Field(ge=0, le=MAX_FIGURE)]
Scores = dict[str, float | None]


class Evidence(StrictModel, frozen=True):
    """What the leaderboard scores again: predictions on extraction, and elsewhere the episodes.

    Where an agent can ask about extraction, it has the predictions and each window's actions.
    """

    predictions: dict[str, tuple[Event, ...]] = {}  # by window
    first_seed: NonNegativeInt = 0  # of the first reset, from which the env draws all episodes
    actions: list[list[NonNegativeInt]] = []
    returns: list[float] = []

    def checksum(self) -> str:
        """Return a hash of everything that it holds."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()


class TrainingRecord(StrictModel, frozen=True):
    """How an agent was trained, as its job reports it."""

    steps: NonNegativeInt
    cpu_seconds: Seconds
    curve: list[CurvePoint]
    settings: Values = {}  # of a built-in agent, in full
    encoder_weights: str | None = None
    uncounted: bool = False  # whether it had more steps than were counted, as from an earlier run
    user_reward: str | None = None  # the user's function that paid it; a name to show, not to load

    @property
    def is_counted(self) -> bool:
        """Whether the agent trained on the counted envs, and as far as is known on no others."""
        return self.steps > 0 and not self.uncounted

    @model_validator(mode="after")
    def _plottable(self) -> Self:
        for point in self.curve:
            in_range = all(abs(figure) <= MAX_FIGURE for figure in point.dev.values())
            if not in_range or not 0 <= point.steps <= self.steps:
                raise ValueError(
                    "its curve has a step outside the run, or a score that is out of range"
                )
        return self


class TextPlayRecord(StrictModel, frozen=True):
    """How an agent played in text, as its job reports it. The rest is `lm`'s alone."""

    replies: NonNegativeInt
    unreadable_replies: NonNegativeInt
    illegal_replies: NonNegativeInt
    model: str | None = None
    model_version: str | None = None
    prompt_hash: str | None = None
    examples: NonNegativeInt | None = None
    requests: NonNegativeInt | None = None
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    cut_off_replies: NonNegativeInt | None = None


class Entry(StrictModel, frozen=True):
    """The result of one job. Entries are made to be published."""

    format: Literal[1]
    job: Job
    versions: dict[str, str]
    data_hashes: dict[str, str]  # by split
    oracle: str | None
    source_hash: str | None = None  # of a user's agent, env and reward function
    encoder_weights: str | None = None  # of the encoder that a user's agent was given
    trained: TrainingRecord | None
    text_play: TextPlayRecord | None = None
    read_gold_rewards: bool = False  # whether its policy was told what each test step earned
    cpu_seconds: Seconds  # to play the test episodes
    scores: Scores  # a claim, until the leaderboard has checked it
    checksum: str
    evidence: Evidence

    def packed(self) -> bytes:
        """Return the bytes of its file, which is gzipped JSON."""
        return gzip.compress(self.model_dump_json(exclude_defaults=True).encode(), mtime=0)


def read_entry(path: Path) -> Entry:
    """Read an entry's file. This checks its form, and not its scores."""
    try:
        with gzip.open(path) as file:
            text = file.read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LoregymError(f"{path}: cut off or damaged ({error})") from error
    except OSError as error:
        raise LoregymError(f"{path}: {error.strerror}") from error
    if len(text) > MAX_BYTES:
        raise LoregymError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes when unpacked")
    with validating(f"{path}: cut off, damaged, or from a newer loregym:"):
        return Entry.model_validate_json(text)

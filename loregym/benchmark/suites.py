"""Tasks and suites, which are data: `suites.toml`, or a user's file of the same shape."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from loregym import ENVS
from loregym.corpora.annotations import Corpus
from loregym.corpora.loading import EMBEDDED, corpus_of, is_named
from loregym.envs.family import Family
from loregym.envs.registry import env_spec, family_of, import_env_module
from loregym.errors import LoregymError, validating
from loregym.storage import FilePath, read_text

BUILT_IN = Path(__file__).with_name("suites.toml")
Values = dict[str, JsonValue]


class StrictModel(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A stored value, in which an unknown key or a number that is not finite is an error."""


class TaskSpec(StrictModel, frozen=True):
    """All that makes two scores comparable. A change to any of it takes a new version."""

    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,59}$")]
    version: PositiveInt
    env: str
    env_arguments: Values = {}
    # Further env arguments, which the seeds take in turn.
    by_seed: Annotated[list[Values], Field(min_length=1)] = [{}]
    steps: PositiveInt  # the training budget
    episodes: PositiveInt | None = None  # on extraction, by default every test window
    subset: PositiveInt  # the first so many episodes, for costly agents
    evaluation_seed: NonNegativeInt = 0
    score: str

    def arguments(self, seed: int) -> dict[str, Any]:
        """Return the env arguments for one seed."""
        return self.env_arguments | self.by_seed[seed % len(self.by_seed)]

    @property
    def family(self) -> Family:
        """The family of the task's env."""
        return family_of(self.env, **self.arguments(0))

    def has_own_corpus(self, seed: int) -> bool:
        """Whether it is a user's files, which can change, and not a pinned corpus."""
        return not is_named(self._corpus_arguments(seed).get("corpus", EMBEDDED))

    def corpus(self, seed: int) -> Corpus:
        """Load the corpus that this seed uses."""
        return corpus_of(self._corpus_arguments(seed))

    def _corpus_arguments(self, seed: int) -> dict[str, Any]:
        """A user's id, or its class, may choose the corpus itself."""
        spec = env_spec(self.env)
        arguments = spec.kwargs | self.arguments(seed)
        if "corpus" in arguments or spec.id in ENVS or self.family.evidence != "predictions":
            return arguments
        return self.family.training_arguments(spec, {}) | arguments


class Published(StrictModel, frozen=True):
    """Figures from a paper, which are shown for reference."""

    name: str
    source: str
    scores: dict[str, float]


class Task(TaskSpec, frozen=True):
    """A task of a suite: its specification, its defaults, and what is shown beside it."""

    title: str = ""
    seeds: PositiveInt = 3
    # Who runs by default, with any settings that fit them to the budget.
    agents: dict[str, Values] = {}
    rival: str | None = None  # the simplest agent, which the leaderboard sets beside the best
    published: list[Published] = []
    # Where agents can ask, the questions per sentence within which they are ranked.
    budgets: list[NonNegativeFloat] = []

    @model_validator(mode="after")
    def _scorable(self) -> Self:
        import_env_module(self.env)  # A `Task` is from the user's file. An entry has a `TaskSpec`.
        metrics = self.family.metrics
        if metrics and self.score not in metrics:
            raise ValueError(f"the score must be one of {', '.join(metrics)}, not {self.score!r}")
        if self.episodes is None and self.family.test_episodes is not None:
            raise ValueError(f"a task on {self.env} must fix its number of episodes")
        if self.episodes and self.subset > self.episodes:
            raise ValueError(
                f"a subset of {self.subset} is larger than the {self.episodes} episodes"
            )
        self._check_budgets()
        return self

    def _check_budgets(self) -> None:
        if bool(self.budgets) != self.family.counts_questions:
            wanted = "no budgets" if self.budgets else "budgets, such as [0.25, 0.5, 1]"
            raise ValueError(f"a task on {self.env} has {wanted}")
        turns = range(len(self.by_seed))
        # An agent's presets may change these arguments, and with them which actions are legal.
        for name in ("unseen_pairs", "answer_spans"):
            if self.budgets and not all(name in self.arguments(turn) for turn in turns):
                raise ValueError(f"its actions are replayed, so env_arguments must fix {name}")

    @property
    def spec(self) -> TaskSpec:
        """The part of the task that an entry records."""
        return TaskSpec(**self.model_dump(include=set(TaskSpec.model_fields)))


def load_suite(suite: FilePath) -> list[Task]:
    """The tasks of a built-in suite, one built-in task, or all tasks of a TOML file."""
    if Path(suite).suffix.lower() == ".toml":
        return list(_read(Path(suite))[0].values())
    tasks, suites = _read(BUILT_IN)
    named = suites | {"all": list(tasks)}
    if suite not in named and suite not in tasks:
        raise LoregymError(
            f"unknown suite {str(suite)!r}; name a .toml file, a suite ({', '.join(named)}) "
            f"or one task ({', '.join(tasks)})"
        )
    return [tasks[name] for name in named.get(str(suite), [suite])]


def known_tasks(files: Iterable[FilePath] = ()) -> dict[str, Task]:
    """Return the built-in tasks and those of the user's files, by name."""
    tasks = _read(BUILT_IN)[0]
    for file in files:
        for task in load_suite(file):
            if tasks.setdefault(task.name, task) != task:
                raise LoregymError(f"{file}: there is already another task named {task.name}")
    return tasks


def _read(path: Path) -> tuple[dict[str, Task], dict[str, Any]]:
    try:
        data = tomllib.loads(read_text(path, 2**20))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LoregymError(f"{path}: {error}") from error
    tables = data.get("tasks")
    if (
        not isinstance(tables, dict)
        or not tables
        or not all(isinstance(t, dict) for t in tables.values())
    ):
        raise LoregymError(f"{path}: expected a [tasks.NAME] table for each task")
    tasks = {}
    for name, fields in tables.items():
        with validating(f"{path}, task {name!r}:"):
            task = Task.model_validate(fields | {"name": name})
        tasks[name] = task
        for arguments in (task.env_arguments, *task.by_seed):
            corpus = arguments.get("corpus")
            if isinstance(corpus, str) and not is_named(corpus):
                expanded = os.path.expanduser(corpus)  # noqa: PTH111
                arguments["corpus"] = str((path.parent / expanded).resolve())
    return tasks, data.get("suites", {})

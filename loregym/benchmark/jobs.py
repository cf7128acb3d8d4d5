"""A job is one agent on one task with one seed."""

import hashlib
import os
import pkgutil
import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Any, Literal

from pydantic import NonNegativeInt, field_validator

from loregym.agents.table import AGENTS, learning_agents
from loregym.benchmark.redaction import same_settings, short_hash, without_folders, without_secrets
from loregym.benchmark.source_hash import source_hash
from loregym.benchmark.suites import StrictModel, Task, TaskSpec, Values
from loregym.envs.events.user_reward import is_user_reward
from loregym.envs.registry import split_id
from loregym.errors import LoregymError, validating
from loregym.evaluation.policies import baselines
from loregym.storage import FilePath

OPEN_ARGUMENTS = ("text", "encoder")  # They change how an agent is shown a state, and not the task.
MAX_NAME = 80
FROM = "from"  # A built-in agent's setting that names the run to start from, perhaps with {seed}.


def learners() -> dict[str, tuple[str, str]]:
    """Each learning agent with each of its rewards, under a name such as `ppo-gail`.

    An agent that is only ever supervised, such as `bc`, goes by its name alone.
    """
    return {
        agent if spec.rewards == ("supervised",) else f"{agent}-{reward}": (agent, reward)
        for agent, spec in learning_agents().items()
        for reward in spec.rewards
    }


class Entrant(StrictModel, frozen=True):
    """An agent with its settings, under the name that it has on the leaderboard.

    `agent` is a built-in agent's name, a `module:factory`, or the path of a file of predictions.
    """

    name: str
    agent: str
    settings: Values = {}
    env_arguments: Values = {}

    @field_validator("name")
    @classmethod
    def _showable(cls, name: str) -> str:
        if not 0 < len(name) <= MAX_NAME or not name.isprintable() or name != name.strip():
            raise ValueError(
                f"give 1 to {MAX_NAME} printable characters, with no space at either end"
            )
        return name

    @field_validator("env_arguments")
    @classmethod
    def _open(cls, arguments: Values) -> Values:
        fixed = arguments.keys() - OPEN_ARGUMENTS
        if is_user_reward(arguments.get("reward")):  # On extraction it changes no score.
            fixed.remove("reward")
        if fixed:
            raise ValueError(
                f"the task fixes {min(fixed)}; an agent may set {' and '.join(OPEN_ARGUMENTS)}, "
                "and on extraction reward=module:function"
            )
        return arguments

    @property
    def kind(self) -> Literal["learner", "baseline", "factory", "predictions"]:
        """What sort of thing `agent` names."""
        if self.agent in learners():
            return "learner"
        if self.agent in baselines():
            return "baseline"
        is_file = self.agent.lower().endswith((".json", ".jsonl"))
        if not is_file and re.fullmatch(r"[\w.]+:\w+", self.agent):
            return "factory"
        return "predictions"

    @property
    def settings_class(self) -> Any:
        """The class that checks the settings of a baseline that takes any, such as `lm`."""
        spec = AGENTS.get(self.agent)
        return pkgutil.resolve_name(spec.settings) if spec and spec.settings else None

    def matches(self, other: "Entrant") -> bool:
        """Tell whether two entrants, as entries show them, are one agent with the same settings."""
        same_agent = self.model_copy(update={"settings": other.settings}) == other
        return same_agent and same_settings(self.settings, other.settings)


class Job(StrictModel, frozen=True):
    """One entrant on one task with one seed. It leaves one entry."""

    task: TaskSpec
    entrant: Entrant
    seed: NonNegativeInt
    subset: bool = False
    file_hash: str | None = None  # of its predictions

    def __str__(self) -> str:
        return f"{self.task.name}, {self.entrant.name}, seed {self.seed}" + ", subset" * self.subset

    @property
    def episodes(self) -> int | None:
        """How many test episodes it plays. None means every test window."""
        return self.task.subset if self.subset else self.task.episodes

    @property
    def env_arguments(self) -> dict[str, Any]:
        """The entrant's env arguments, with the task's on top."""
        return self.entrant.env_arguments | self.task.arguments(self.seed)

    @property
    def user_modules(self) -> list[str]:
        """The modules of the user's agent, env and reward function."""
        modules = [split_id(self.task.env)[0]]
        if self.entrant.kind == "factory":
            modules.append(self.entrant.agent.partition(":")[0])
        reward = self.env_arguments.get("reward", "")
        if is_user_reward(reward):
            modules.append(reward.partition(":")[0])
        return sorted({module for module in modules if module})

    @property
    def predictions(self) -> Path:
        """The entrant's file of predictions for this seed."""
        path = self.entrant.agent.replace("{seed}", str(self.seed))
        return Path(os.path.expanduser(path))  # noqa: PTH111

    def public(self, declared: Collection[str] = ()) -> "Job":
        """Return the job as its entry shows it. `declared` names a user's public settings."""
        entrant = self.entrant
        settings = without_folders(entrant.settings, marked=True)
        if entrant.kind == "factory":  # A built-in agent takes only settings that it declares.
            settings = without_secrets(settings, declared)
        if entrant.settings_class:
            unpublished = entrant.settings_class.unpublished
            settings = {name: settings[name] for name in settings if name not in unpublished}
        shown = {
            "agent": PurePath(entrant.agent).name,  # A file of predictions is told by its hash.
            "settings": settings,
            "env_arguments": without_folders(entrant.env_arguments, marked=True),
        }
        task = TaskSpec(**without_folders(self.task.model_dump()))
        return self.model_copy(update={"task": task, "entrant": entrant.model_copy(update=shown)})

    def entry_path(self, out: Path) -> Path:
        """Return where its entry goes, below the folder of entries."""
        stem = f"{self._stem}-subset" if self.subset else self._stem
        return out / self.task.name / f"{stem}.json.gz"

    def run_folder(self, out: Path) -> Path:
        """Its name covers the whole request, so that a changed job cannot resume another's run."""
        request = self.public().model_dump_json(exclude={"subset"}, exclude_defaults=True)
        request += source_hash(*self.user_modules) or ""
        return out / "runs" / self.task.name / f"{self._stem}-{short_hash(request)}"

    @property
    def _stem(self) -> str:
        name = self.entrant.name
        plain = "-".join(re.findall("[a-z0-9]+", name.lower()))
        if plain != name:
            plain = f"{plain}_{short_hash(name)}"
        return f"{plain}-{self.seed}"


def make_entrant(agent: FilePath, name: str | None = None, **choices: Any) -> Entrant:
    """`choices` are `settings` and `env_arguments`."""
    agent = os.fspath(agent)
    if callable(choices.get("env_arguments", {}).get("reward")):
        raise LoregymError(
            "a job runs in a process of its own, so give its reward by name, as 'module:function'"
        )
    with validating(f"wrong entry for {agent!r}:"):
        made = Entrant(name=PurePath(agent).name if name is None else name, agent=agent, **choices)
    try:
        made.model_dump_json()
    except ValueError as error:
        raise LoregymError(f"the entry for {agent!r} has a value that is not UTF-8 text") from error
    is_fixed = made.kind in ("baseline", "predictions") and not made.settings_class
    if is_fixed and (made.settings or made.env_arguments):
        raise LoregymError(f"{agent} takes no settings and no env arguments")
    return made


def jobs_for(
    tasks: Iterable[Task],
    entrants: Sequence[Entrant] = (),
    seeds: int | None = None,
    subset: bool = False,
) -> list[Job]:
    """Return a job for each entrant, seed and task that it can play. The task gives defaults."""
    if seeds is not None and seeds < 1:
        raise LoregymError(f"seeds must be at least 1, not {seeds}")
    jobs = []
    for task in tasks:
        for entrant in entrants or map(make_entrant, task.agents):
            if not _can_play(entrant, task):
                continue
            if "reward" in entrant.env_arguments:
                _check_open_reward(entrant, task)
            settings = task.agents.get(entrant.agent, {}) | entrant.settings
            entrant = entrant.model_copy(update={"settings": settings})
            if entrant.settings_class:
                entrant.settings_class.checked(settings)
            for seed in range(_seeds(entrant, task, seeds)):
                job = Job(task=task.spec, entrant=entrant, seed=seed, subset=subset)
                jobs.append(_with_file(job) if entrant.kind == "predictions" else job)
    for entrant in entrants:
        played = {job.task.name for job in jobs if job.entrant.name == entrant.name}
        if not played:
            raise LoregymError(f"{entrant.agent} can play none of these tasks")
        if entrant.kind == "predictions" and len(played) > 1:
            raise LoregymError(
                f"{entrant.agent} is for one task; name one of {', '.join(sorted(played))}"
            )
    return jobs


def _can_play(entrant: Entrant, task: Task) -> bool:
    if entrant.kind == "predictions":
        _check_file(Job(task=task.spec, entrant=entrant, seed=0))  # It may be a misspelt name.
        return task.family.evidence == "predictions" and not task.family.counts_questions
    if "reward" in entrant.env_arguments and task.family.evidence != "predictions":
        return False  # There the reward is the score.
    agent = learners()[entrant.agent][0] if entrant.kind == "learner" else entrant.agent
    spec = AGENTS.get(agent)
    return spec is None or (spec.plays(task.family) and fnmatchcase(task.env, spec.env_pattern))


def _check_open_reward(entrant: Entrant, task: Task) -> None:
    if any("reward" in arguments for arguments in (task.env_arguments, *task.by_seed)):
        raise LoregymError(f"the task {task.name} fixes reward, so {entrant.name} cannot set it")


def _seeds(entrant: Entrant, task: Task, asked: int | None) -> int:
    """More seeds add nothing for an agent that does the same each time."""
    turns = len(task.by_seed)
    if entrant.kind == "predictions":
        return (asked or turns) if "{seed}" in entrant.agent else 1
    wanted = asked or task.seeds
    uses_seed = entrant.kind != "baseline" or entrant.agent == "random" or entrant.settings_class
    return wanted if uses_seed else min(wanted, turns)


def _check_file(job: Job) -> None:
    if not job.predictions.is_file():
        raise LoregymError(
            f"{str(job.predictions)!r} is no file that exists, no module:factory, and none of "
            + ", ".join((*learners(), *baselines()))
        )


def _with_file(job: Job) -> Job:
    _check_file(job)
    with job.predictions.open("rb") as file:
        return job.model_copy(update={"file_hash": hashlib.file_digest(file, "sha256").hexdigest()})

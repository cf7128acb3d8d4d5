"""Starting a run from another's weights: what the new run inherits, and what it must hold out."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from loregym.agents.interfaces import StartingPoint, load_agent
from loregym.agents.presets import merged
from loregym.envs.family import TrainingData
from loregym.envs.registry import env_spec, family_of_env
from loregym.errors import LoregymError, UnusableRunError
from loregym.runs.config import EarlierRun, RunConfig
from loregym.runs.folder import BEST, TRAINED_TEXT, RunFolder
from loregym.runs.migrations import found_training_text
from loregym.runs.trained import TrainedAgent
from loregym.runs.trained_text import TrainedText
from loregym.storage import FilePath
from loregym.training.configuration import Request, new_config, route_encoder


def config_from(run: FilePath, request: Request) -> RunConfig:
    """The config of a new run that takes from `run` whatever the request leaves open."""
    earlier = TrainedAgent(run)
    stored = earlier.config
    if request.agent and stored.agent in load_agent(request.agent).builds_on:
        return _config_on_top(earlier, request)
    if request.agent not in (None, stored.agent):
        raise LoregymError(
            f"{run} has the weights of a {stored.agent} agent, so a {request.agent} agent cannot "
            "start from it"
        )
    agent = load_agent(stored.agent)
    changes, overrides = route_encoder(agent, request.env_arguments, request.settings)
    inherited = stored.settings.model_dump()
    reward = request.reward or stored.reward
    if reward != stored.reward:  # Another reward has its own tuned settings.
        kept = agent.network_settings | {"answers"}
        inherited = {name: inherited[name] for name in kept & inherited.keys()}
    filled = replace(
        request,
        agent=stored.agent,
        reward=reward,
        env_arguments=_env_arguments(earlier, request.env, changes),
        settings=overrides,
    )
    config = new_config(filled, merged(inherited, agent.continuing_settings))
    _check_same_network(run, stored, config)
    if stored.user_reward and not (config.user_reward or request.reward):
        raise LoregymError(
            f"cannot start from {run}: {stored.ask_for_reward()}; or for the built-in reward, "
            "add --reward env"
        )
    return config.model_copy(update={"started_from": _described(earlier.folder)})


def _config_on_top(earlier: TrainedAgent, request: Request) -> RunConfig:
    """An agent that builds on another's run takes only its env arguments."""
    arguments = _env_arguments(earlier, request.env, request.env_arguments)
    config = new_config(replace(request, env_arguments=arguments))
    return config.model_copy(update={"started_from": _described(earlier.folder)})


def _env_arguments(earlier: TrainedAgent, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The earlier run's env arguments with those given. What the id sets is left to the id."""
    spec = env_spec(env_id)
    arguments = earlier.env_arguments(spec, given)
    return {name: x for name, x in arguments.items() if name in given or name not in spec.kwargs}


def _check_same_network(run: FilePath, stored: RunConfig, config: RunConfig) -> None:
    # An encoder is known by its weights, since its folder may have moved.
    names = load_agent(stored.agent).network_settings - {"encoder"}
    old: Mapping[str, object] = stored.settings.model_dump(include=set(names))
    for name, value in config.settings.model_dump(include=set(names)).items():
        if value != old[name]:
            raise LoregymError(
                f"cannot start from {run} with {name}={value!r}: its weights are for {old[name]!r}"
            )
    stored.check_encoder(config.encoder)


def _described(folder: RunFolder) -> EarlierRun:
    with (folder.path / BEST).open("rb") as file:
        weights = hashlib.file_digest(file, "sha256").hexdigest()
    return EarlierRun(path=str(folder.path.resolve()), weights=weights)


def check_same_start(config: RunConfig, run: FilePath) -> None:
    """A resumed run may repeat where it started, and cannot change it."""
    started = config.started_from
    if started is None or started.path != str(Path(run).resolve()):
        was = started.path if started else "no other run"
        raise UnusableRunError(f"cannot resume with --from {run}: this run started from {was}")


def starting_point(
    later: RunConfig, env: Any, data: TrainingData | None
) -> tuple[StartingPoint, TrainedText | None]:
    """Return the weights that the run `later` starts from, and the text that they were trained on.

    `env` is its training env, which must hold out nothing that the earlier run has seen.
    """
    started_from = later.started_from
    assert started_from is not None
    folder = RunFolder(Path(started_from.path))
    config = folder.config()
    weights = folder.best()
    if _described(folder) != started_from:
        raise UnusableRunError(
            f"{folder.path}, which this run started from, has other weights now; "
            "train into a new folder"
        )
    family_of_env(env).check_same_split(env, config.env_arguments)
    if data is None:
        return StartingPoint(config, weights, is_new=()), None
    if config.training_schema is None:
        raise LoregymError(
            f"{folder.path} was not trained on a corpus, so a run on {later.env} cannot start "
            "from it"
        )

    earlier = folder.trained_text() if folder.has(TRAINED_TEXT) else found_training_text(config)
    for split, windows in (("dev", data.dev), ("test", data.test)):
        seen = earlier.seen(windows)
        if seen:
            raise LoregymError(
                f"{folder.path} was trained on {len(seen):,} of the {len(windows):,} windows in "
                f"the {split} split, the first in {seen[0].doc_id!r}, so they would not be held "
                "out; fix the split with folders named train, dev and test, or train afresh"
            )
    is_new = earlier.are_new(data.train)
    if _decisions(config) != _decisions(later):  # Even a known window then has much to teach.
        is_new = [True] * len(is_new)
    return StartingPoint(config, weights, is_new), earlier


def _decisions(config: RunConfig) -> tuple[Any, ...]:
    """What decides which kinds of decision a run makes on a window."""
    process = config.process()
    return process.goal, process.gold_entities, type(process.strategy)

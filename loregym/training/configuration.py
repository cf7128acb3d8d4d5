"""From what a user asks of `train` to a full `RunConfig`, for a new run or a resumed one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stable_baselines3.common.vec_env import VecEnv

from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.settings import SB3_AGENTS, SETTINGS, check_applicable, overridden, tuned
from loregym.corpora.annotations import digest
from loregym.corpora.loading import EMBEDDED, lasting_name
from loregym.encoders.pretrained import pinned
from loregym.envs.making import env_spec, is_extraction
from loregym.errors import LoregymError, validating
from loregym.runs.folder import RunConfig, encoder_weights, window_hash
from loregym.runs.versions import versions
from loregym.wiki_cache.loading import ORACLE_NAMES


def new_config(
    env_id: str,
    choices: Mapping[str, Any],
    arguments: Mapping[str, Any],
    overrides: Mapping[str, Any],
) -> RunConfig:
    """`choices` may hold `agent`, `reward` and `seed`."""
    env_id = env_spec(env_id).id
    extraction = is_extraction(env_id)
    agent, reward = ("transformer", "gail") if extraction else ("ppo", "env")
    chosen = {"agent": agent, "reward": reward, "seed": 0, **choices}
    agent, reward = chosen["agent"], chosen["reward"]
    _check_choices(env_id, agent, reward, arguments)
    arguments = _lasting({"corpus": EMBEDDED, **arguments} if extraction else arguments)
    if arguments.get("split") in ("dev", "test"):
        raise LoregymError(
            f"training on the {arguments['split']} split would leave nothing held out"
        )
    if "goal" in arguments:
        raise LoregymError("the env id sets the goal")
    check_applicable(agent, reward, overrides)
    defaults, env_defaults = tuned(env_id, agent, reward, {**overrides, **arguments})
    arguments, overrides = _shared_out(agent, env_defaults | arguments, overrides)
    asked = set(overrides)
    if "encoder" in defaults:
        overrides = {"encoder": defaults["encoder"]} | overrides
    settings, arguments = overridden(agent, defaults, _lasting(overrides)), _lasting(arguments)
    if isinstance(settings, TransformerSettings) and (unused := asked & settings.unused()):
        raise LoregymError(
            f"the setting {min(unused)} does nothing with encoder={settings.encoder} and "
            f"tuned_layers={settings.tuned_layers}"
        )
    with validating("wrong"):
        config = RunConfig(
            format=1,
            env=env_id,
            env_arguments=arguments,
            settings=settings,
            versions=versions(),
            **chosen,
        )
    return config.model_copy(update={"encoder_weights": encoder_weights(config.encoder)})


def _check_choices(env_id: str, agent: str, reward: str, arguments: Mapping[str, Any]) -> None:
    if agent not in SETTINGS:
        raise LoregymError(f"wrong agent: choose from {', '.join(SETTINGS)}, not {agent!r}")
    if agent in SB3_AGENTS:
        if reward == "supervised":
            raise LoregymError(
                f"supervised training is for the transformer and paper agents, not for {agent}"
            )
    elif not is_extraction(env_id):
        raise LoregymError(f"the {agent} agent extracts events, so it cannot train on {env_id}")
    elif arguments.get("reward") == "sparse":
        raise LoregymError(
            f"the {agent} agent needs a reward for each decision; add --agent ppo or dqn"
        )


def _shared_out(
    agent: str, arguments: Mapping[str, Any], overrides: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """For an extractor, the env's `encoder` argument is a setting of its own."""
    arguments, overrides = dict(arguments), dict(overrides)
    if agent not in SB3_AGENTS and "encoder" in arguments:
        encoder = arguments.pop("encoder")
        if "encoder" in overrides:
            raise LoregymError(f"two encoders are given: {encoder} and {overrides['encoder']}")
        overrides["encoder"] = encoder
    return arguments, overrides


def with_data(config: RunConfig, venv: VecEnv) -> RunConfig:
    """The config with what the training envs say of their data."""
    facts: dict[str, Any] = {}
    if is_extraction(config.env):
        task = venv.get_attr("task")[0]
        facts = {"training_schema": task.schema, "data_hash": digest(task.windows)}
        facts["trained_windows"] = [window_hash(window) for window in task.windows]
    if venv.has_attr("oracle_provenance"):
        facts["oracle"] = venv.get_attr("oracle_provenance")[0]
    return config.model_copy(update=facts)


def check_same_request(
    stored: RunConfig,
    env_id: str,
    choices: Mapping[str, Any],
    arguments: Mapping[str, Any],
    overrides: Mapping[str, Any],
) -> None:
    """A resumed run keeps its settings: whatever the user repeats must agree with them."""
    settings = stored.settings.model_dump()
    arguments, overrides = _shared_out(stored.agent, arguments, overrides)
    pairs = (
        ({"env": env_spec(env_id).id, **choices}, dict(stored)),
        (_lasting(arguments), stored.env_arguments),
        (overridden(stored.agent, settings, _lasting(overrides)).model_dump(), settings),
    )
    for asked, kept in pairs:
        for name, value in asked.items():
            if kept.get(name) != value:
                was = repr(kept[name]) if name in kept else "left at its default"
                raise LoregymError(f"cannot resume with {name}={value!r}: in this run it is {was}")


def _lasting(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as JSON, with names that mean the same from any working folder."""
    lasting = {}
    for name, value in values.items():
        try:
            value = json.loads(json.dumps(str(value) if isinstance(value, Path) else value))
        except TypeError as error:
            raise LoregymError(
                f"a run stores its arguments as JSON, so give {name} as a name or a path"
            ) from error
        if isinstance(value, str) and not (name == "oracle" and value in ORACLE_NAMES):
            if name == "corpus":
                value = lasting_name(value)
            elif name == "encoder" and value != "lexical":
                value = pinned(value)
            elif (
                name in ("demonstrations", "des_file", "oracle", "parser") and Path(value).exists()
            ):
                value = str(Path(value).resolve())
        lasting[name] = value
    return lasting

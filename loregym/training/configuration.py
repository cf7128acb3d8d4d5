"""From what a user asks of `train` to a full `RunConfig`. Settings are resolved here alone."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from loregym.agents.interfaces import Agent, load_agent
from loregym.agents.presets import Defaults, merged, tuned_defaults
from loregym.agents.table import learning_agents
from loregym.corpora.loading import lasting_name
from loregym.encoders.pretrained import pinned
from loregym.envs.events.user_reward import is_user_reward, nearest_built_in, reward_name
from loregym.envs.family import Family
from loregym.envs.registry import env_spec, family_of, split_id
from loregym.errors import LoregymError, UnusableRunError, validating
from loregym.runs.config import RunConfig, encoder_hash
from loregym.runs.versions import versions
from loregym.training.user_envs import check_learns_from_user_reward
from loregym.wiki_cache.oracles import ORACLE_NAMES

# These may name a file or a folder.
_PATHS = ("answers", "demonstrations", "des_file", "oracle", "parser")
_STEPPING_AGENT = "ppo"  # in place of a default agent that would never be paid a user's reward


@dataclass(frozen=True)
class Request:
    """The arguments of `train`, where None leaves the choice to loregym."""

    env: str
    agent: str | None = None
    reward: str | None = None
    seed: int | None = None
    env_arguments: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    user_reward: Callable[..., Any] | str | None = None  # for the env; a run stores only its name

    def with_user_reward(self, reward: Any) -> "Request":
        """Take `train`'s own `reward`, and set apart a user's function wherever it was given."""
        arguments = dict(self.env_arguments)
        if is_user_reward(reward):
            if "reward" in arguments:
                raise LoregymError("the env's reward is given twice; keep one")
            return replace(self, reward="env", user_reward=reward)
        function = arguments.pop("reward") if is_user_reward(arguments.get("reward")) else None
        return replace(self, reward=reward, env_arguments=arguments, user_reward=function)

    @property
    def reward_argument(self) -> dict[str, Any]:
        """What the training envs take beside the run's stored arguments."""
        return {} if self.user_reward is None else {"reward": self.user_reward}


def new_config(request: Request, inherited: Mapping[str, Any] | None = None) -> RunConfig:
    """The config of a new run, without the hashes of its data.

    `inherited` settings take the place of the tuned ones, and yield to the request's.
    """
    spec = env_spec(request.env)
    family = family_of(spec.id, **request.env_arguments)
    env_reward = {**spec.kwargs, **request.env_arguments, **request.reward_argument}.get("reward")
    name, reward = _agent_and_reward(request, family, is_user_reward(env_reward))
    agent = load_agent(name)
    _check_agent_fits(name, reward, spec.id, family)

    given = _lasting(family.training_arguments(spec, request.env_arguments))
    facts = {"agent": name, "family": family.name, "env": spec.id, "training_reward": reward}
    if is_user_reward(env_reward) and family.evidence == "predictions":
        facts["reward"] = nearest_built_in(env_reward)
    defaults = _defaults(name, {**request.settings, **given, **facts})
    env_arguments, overrides = route_encoder(
        agent, defaults.env_arguments | given, request.settings
    )

    settings = merged(agent.settings_class.model_construct().model_dump(), defaults.settings)
    settings = merged(settings, inherited or {})
    encoder = {"encoder": settings["encoder"]} if "encoder" in settings else {}
    with validating("wrong"):
        config = RunConfig(
            env=spec.id,
            env_module=split_id(request.env)[0],
            user_reward=reward_name(env_reward) if is_user_reward(env_reward) else None,
            env_arguments=_lasting(env_arguments),
            agent=name,
            reward=reward,
            seed=request.seed or 0,
            settings=_overridden(name, settings, encoder | overrides),
            versions=versions(),
        )
    check_learns_from_user_reward(config)
    agent.check(config, overrides)
    return config.model_copy(update={"encoder_weights": encoder_hash(config.encoder)})


def _defaults(name: str, facts: Mapping[str, Any]) -> Defaults:
    """The presets of an agent, or what it inherits of another's."""
    inherits = learning_agents()[name].inherits
    if inherits is None:
        return tuned_defaults(facts)
    defaults = tuned_defaults({**facts, "agent": inherits.agent})
    shared = {key: value for key, value in defaults.settings.items() if key in inherits.settings}
    return defaults._replace(settings=shared)


def _agent_and_reward(request: Request, family: Family, has_user_reward: bool) -> tuple[str, str]:
    """Fill in the defaults, which learn from the user's reward if the env has one."""
    name = request.agent or family.default_agent
    if not load_agent(name).steps_env and has_user_reward:
        name = request.agent or _STEPPING_AGENT
    if has_user_reward:
        return name, request.reward or "env"
    preferred = load_agent(name).preferred_reward(request.settings)
    return name, request.reward or preferred or learning_agents()[name].default_reward(family)


def check_same_request(stored: RunConfig, request: Request) -> None:
    """A resumed run keeps its settings, so whatever the user repeats must agree with them."""
    if split_id(request.env)[1] == stored.env:
        stored.check_env_registered("loregym train {} ... --resume")
    agent = load_agent(stored.agent)
    env_arguments, overrides = route_encoder(agent, request.env_arguments, request.settings)
    choices = {name: getattr(request, name) for name in ("agent", "reward", "seed")}
    named = {name: value for name, value in choices.items() if value is not None}
    _check_same({"env": env_spec(request.env).id, **named}, dict(stored))
    _check_same(_lasting(env_arguments), stored.env_arguments)
    settings = stored.settings.model_dump()
    _check_same(_overridden(stored.agent, settings, overrides).model_dump(), settings)


def _check_same(asked: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    for name, value in asked.items():
        if stored.get(name) != value:
            was = repr(stored[name]) if name in stored else "left at its default"
            raise UnusableRunError(f"cannot resume with {name}={value!r}: in this run it is {was}")


def _check_agent_fits(name: str, reward: str, env_id: str, family: Family) -> None:
    spec = learning_agents()[name]
    if not spec.plays(family):
        raise LoregymError(
            f"the {name} agent is for envs of the family {' or '.join(spec.families)}, so it "
            f"cannot train on {env_id}"
        )
    if reward not in spec.rewards:
        raise LoregymError(
            f"wrong reward for the {name} agent: choose from {', '.join(spec.rewards)}, "
            f"not {reward!r}"
        )


def route_encoder(
    agent: Agent, env_arguments: Mapping[str, Any], overrides: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """For an agent that has an encoder of its own, the env's `encoder` argument is a setting."""
    env_arguments = dict(env_arguments)
    overrides = dict(overrides)
    if "encoder" in env_arguments and "encoder" in agent.settings_class.model_fields:
        encoder = env_arguments.pop("encoder")
        if "encoder" in overrides:
            raise LoregymError(f"two encoders are given: {encoder} and {overrides['encoder']}")
        overrides["encoder"] = encoder
    return env_arguments, overrides


def _overridden(name: str, settings: Mapping[str, Any], overrides: Mapping[str, Any]) -> BaseModel:
    agent = load_agent(name)
    known = agent.setting_names()
    for setting in overrides:
        if setting.partition(".")[0] not in known:
            raise LoregymError(_unknown_setting(name, setting))
    with validating("wrong setting"):
        return agent.settings_class(**merged(settings, _lasting(overrides)))


def _unknown_setting(name: str, setting: str) -> str:
    known = ", ".join(sorted(load_agent(name).setting_names()))
    message = f"the {name} agent has no setting {setting!r}; it has {known}"
    for other in learning_agents():
        if setting in load_agent(other).setting_names():
            return f"{message}; for an agent that has it, add --agent {other}"
    return message


def _lasting(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as JSON, with names that mean the same from any working folder."""
    return {name: _lasting_value(name, _as_json(name, value)) for name, value in values.items()}


def _as_json(name: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(str(value) if isinstance(value, Path) else value))
    except TypeError as error:
        raise LoregymError(
            f"a run stores its arguments as JSON, so give {name} as a name or a path"
        ) from error


def _lasting_value(name: str, value: Any) -> Any:
    if not isinstance(value, str) or (name == "oracle" and value in ORACLE_NAMES):
        return value
    if name == "corpus":
        return lasting_name(value)
    if name == "encoder" and value != "lexical":
        return pinned(value)
    if name in _PATHS and Path(value).exists():
        return str(Path(value).resolve())
    return value

"""An agent's settings: the tuned ones of `presets.toml`, under a user's overrides."""

import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt

from loregym.agents.extractors.settings import ExtractorSettings, PaperSettings, TransformerSettings
from loregym.devices import Precision
from loregym.errors import LoregymError, validating

Share = Annotated[float, Field(ge=0, le=1)]
Schedule = (
    NonNegativeFloat | tuple[NonNegativeFloat, NonNegativeFloat]
)  # constant, or from start to end
_ONLY_FOR = {
    "value_arch": "ppo",
    "ent_coef": "ppo",
    "epsilon": "dqn",
    "temperature": "dqn",
    "gail": "gail",
    "demonstrations": "gail",
}


def value_at(schedule: Schedule, progress: float) -> float:
    if isinstance(schedule, tuple):
        return schedule[0] + min(progress, 1.0) * (schedule[1] - schedule[0])
    return schedule


class Settings(BaseModel):
    """Any other name is an argument of SB3's `MaskablePPO` or `DQN`."""

    model_config = ConfigDict(frozen=True, extra="allow")

    steps: PositiveInt
    n_envs: PositiveInt
    checkpoints: PositiveInt = 10  # how often dev is scored and the run is saved
    dev_episodes: PositiveInt | None = None  # by default, as `evaluate`
    net_arch: list[PositiveInt]
    value_arch: list[PositiveInt] | None = None  # ppo's value network, if not as net_arch
    features: Literal["flat", "page_lstm"] = "flat"
    learning_rate: Schedule = 3e-4
    weight_decay: NonNegativeFloat = 0.0
    precision: Precision = "fp32"  # for stored runs that name none; presets.toml has the default
    ent_coef: Schedule = 0.0  # ppo
    epsilon: Schedule = 0.05  # dqn
    temperature: Schedule = 0.0  # dqn: of a softmax over Q in training; 0 is greedy
    forced_query: Share = 0.0  # the share of actions that are forced queries at the start
    forced_query_end: Annotated[float, Field(gt=0, le=1)] = (
        0.5  # the share of the run over which it falls to 0
    )
    demonstrations: str | None = None  # a file for the GAIL reward, in place of the live expert
    gail: dict[
        str, Any
    ] = {}  # see GAILSettings; the discriminator's learning rate falls as the agent's does


SB3_AGENTS = ("ppo", "dqn")
SETTINGS: dict[str, type[Settings | ExtractorSettings]] = {
    "ppo": Settings,
    "dqn": Settings,
    "transformer": TransformerSettings,
    "paper": PaperSettings,
}


def check_applicable(agent: str, reward: str, overrides: Mapping[str, Any]) -> None:
    """Refuse a setting that the run would store and ignore."""
    known = SETTINGS[agent].model_fields
    for name in overrides:
        outer = name.partition(".")[0]
        if agent not in SB3_AGENTS and outer not in known:
            advice = (
                "; for an agent that counts steps, add --agent ppo"
                if outer in Settings.model_fields
                else ""
            )
            raise LoregymError(
                f"the {agent} agent has no setting {name!r}; it has {', '.join(sorted(known))}{advice}"
            )
        if reward == "supervised" and outer in ("tag_rule", "choice_rule", "epsilon", "gamma"):
            raise LoregymError(f"the setting {name} applies only to learning from a reward")
        needed = _ONLY_FOR.get(outer) if agent in SB3_AGENTS or outer == "gail" else None
        if needed not in (None, agent, reward):
            raise LoregymError(
                f"the setting {name} applies only to {needed}, not to {agent} with the {reward} reward"
            )


def tuned(env_id: str, agent: str, reward: str, arguments: Mapping[str, Any]) -> tuple[dict, dict]:
    """The tuned settings for a run, and the env arguments that `train` uses unless told otherwise."""
    settings = {} if agent in SB3_AGENTS else SETTINGS[agent].model_construct().model_dump()
    env_defaults: dict[str, Any] = {}
    presets = tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
    for preset in presets["preset"]:
        if (
            any(fnmatchcase(env_id, pattern) for pattern in preset.get("envs", ["*"]))
            and agent in preset.get("agents", SB3_AGENTS)
            and preset.get("reward", reward) == reward
            and arguments.keys().isdisjoint(preset.get("unless", ()))
            and all(
                fnmatchcase(str(arguments.get(k)), value)
                for k, value in preset.get("when", {}).items()
            )
        ):
            settings = _merged(settings, preset.get("settings", {}))
            env_defaults |= preset.get("env_defaults", {})
    return settings, env_defaults


def overridden(agent: str, settings: Mapping[str, Any], overrides: Mapping[str, Any]) -> Any:
    with validating("wrong setting"):
        return SETTINGS[agent](**_merged(settings, overrides))


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`{"gail": {"dropout": 0}}` and `{"gail.dropout": 0}` both change that one value."""
    merged = dict(base)
    for name, value in changes.items():
        outer, dot, inner = name.partition(".")
        value = {inner: value} if dot else value
        nested = isinstance(value, dict) and isinstance(merged.get(outer), dict)
        merged[outer] = merged[outer] | value if nested else value
    return merged

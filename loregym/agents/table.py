"""The table of agents. It imports none of them, since most need torch, which is slow to import."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from loregym.plugins import load_plugins

if TYPE_CHECKING:  # `loregym train --help` reads the table, and must stay quick.
    from loregym.envs.family import Family


# The settings in which `bc` and `dagger` follow `ppo`, so that only the way of learning differs.
SHARED_WITH_PPO = (
    *("net_arch", "features", "precision", "learning_rate", "weight_decay"),
    *("context_scale", "flag_scale"),
    *("steps", "n_envs", "checkpoints", "dev_episodes"),
)


class Inheritance(NamedTuple):
    """Another agent, whose presets give the env's arguments and the named settings."""

    agent: str
    settings: tuple[str, ...]


@dataclass(frozen=True)
class AgentSpec:
    """One row of `AGENTS`.

    `entry_point` is a `module:name`. For an agent that learns, from one of its `rewards`, it names
    an `Agent`. For a scripted agent, which has no rewards, it names a function from an env to a
    policy. `families` names the env families that the agent can play; by default it plays all.
    `env_pattern` narrows a benchmark's tasks further, to those whose env id fits it.
    `reward_use` says, from a run's settings, which of the rewards the agent reads.
    `supervision` says the same of an agent that is supervised by other than the gold labels.
    `inherits` gives it another agent's presets in place of its own.
    `settings` names, as `module:name`, the settings class of a scripted agent that takes any.
    """

    entry_point: str
    rewards: tuple[str, ...] = ()
    families: tuple[str, ...] = ()
    reward_use: Callable[[Mapping[str, Any]], str] | None = None
    supervision: Callable[[Mapping[str, Any]], str] | None = None
    inherits: Inheritance | None = None
    env_pattern: str = "*"
    settings: str | None = None

    def load(self) -> Any:
        """Import and return what `entry_point` names."""
        return pkgutil.resolve_name(self.entry_point)

    def plays(self, family: "Family") -> bool:
        """Tell whether the agent can play envs of this family."""
        return not self.families or family.name in self.families

    def default_reward(self, family: "Family") -> str:
        """Return the reward of a run that names none."""
        return self.rewards[0] if len(self.rewards) == 1 else family.default_reward


def _sb3(name: str) -> AgentSpec:
    entry_point = f"loregym.agents.sb3.agent:{name}"
    return AgentSpec(entry_point, ("gail", "env"), reward_use=lambda _: "for the action taken")


def _imitation(name: str, supervision: Callable[[Mapping[str, Any]], str]) -> AgentSpec:
    entry_point = f"loregym.agents.sb3.imitation:{name}"
    inherits = Inheritance("ppo", SHARED_WITH_PPO)
    return AgentSpec(entry_point, ("supervised",), supervision=supervision, inherits=inherits)


def _cloning_supervision(settings: Mapping[str, Any]) -> str:
    count = settings.get("episodes")
    episodes = f"{count} episode{'s' * (count != 1)}"
    if settings.get("demonstrations"):
        amount = f"the first {episodes} of " if count else ""
        return f"the actions in {amount}recorded demonstrations"
    amount = episodes if count else f"{settings.get('steps')} steps"
    return f"the expert's actions in {amount} of the expert's own play"


def _dagger_supervision(settings: Mapping[str, Any]) -> str:
    return f"a live expert's action in each of the {settings.get('steps')} states that it reached"


def _extractor(name: str) -> AgentSpec:
    entry_point = f"loregym.agents.extractors.agent:{name}"
    return AgentSpec(entry_point, ("gail", "env", "supervised"), ("events",), _extractor_reward_use)


def _extractor_reward_use(settings: Mapping[str, Any]) -> str:
    reads_all = "weighted" in (settings.get("tag_rule"), settings.get("choice_rule"))
    return "for every legal action" if reads_all else "for the action taken"


def _asker_supervision(settings: Mapping[str, Any]) -> str:
    return "its extractor's scores on dev, and dev's gold and the oracle's answers for each"


def _blind(name: str) -> AgentSpec:
    return AgentSpec(f"loregym.agents.scripted:{name}", families=("weapon", "bestiary"))


def _asking(name: str) -> AgentSpec:
    entry_point = f"loregym.agents.scripted:{name}"
    return AgentSpec(entry_point, families=("bestiary",), env_pattern="*Query*")


AGENTS = {
    "ppo": _sb3("PPO"),
    "dqn": _sb3("DQN"),
    "bc": _imitation("BC", _cloning_supervision),
    "dagger": _imitation("DAGGER", _dagger_supervision),
    "transformer": _extractor("TRANSFORMER"),
    "paper": _extractor("PAPER"),
    "asker": AgentSpec(
        "loregym.agents.asking.agent:ASKER",
        ("supervised",),
        ("events",),
        supervision=_asker_supervision,
        env_pattern="*Query*",
    ),
    "never-ask": _blind("never_ask"),
    "try-and-see": _blind("try_and_see"),
    "ask-resists": _asking("ask_resists"),
    "ask-confers": _asking("ask_confers"),
    "ask-attacks": _asking("ask_attacks"),
    "ask-kin": _asking("ask_kin"),
    "ask-all": _asking("ask_all"),
    "lm": AgentSpec(
        "loregym.agents.lm.agent:language_model", settings="loregym.agents.lm.settings:LMSettings"
    ),
}


def learning_agents() -> dict[str, AgentSpec]:
    """The agents that `train` takes, with those of installed plugins."""
    load_plugins()
    return {name: spec for name, spec in AGENTS.items() if spec.rewards}


def scripted_agents() -> dict[str, AgentSpec]:
    """The agents that follow a rule or a prompt, with those of installed plugins."""
    load_plugins()
    return {name: spec for name, spec in AGENTS.items() if not spec.rewards}

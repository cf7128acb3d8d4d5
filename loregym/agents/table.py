"""The table of agents. It imports none of them, since most need torch, which is slow to import."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from loregym.plugins import load_plugins

if TYPE_CHECKING:  # `loregym train --help` reads the table, and must stay quick.
    from loregym.envs.family import Family


@dataclass(frozen=True)
class AgentSpec:
    """One row of `AGENTS`.

    `entry_point` is a `module:name`. For an agent that learns, from one of its `rewards`, it names
    an `Agent`. For a scripted agent, which has no rewards, it names a function from an env to a
    policy. `families` names the env families that the agent can play; by default it plays all.
    """

    entry_point: str
    rewards: tuple[str, ...] = ()
    families: tuple[str, ...] = ()

    def load(self) -> Any:
        """Import and return what `entry_point` names."""
        return pkgutil.resolve_name(self.entry_point)

    def plays(self, family: "Family") -> bool:
        """Tell whether the agent can play envs of this family."""
        return not self.families or family.name in self.families


_REWARDS = ("gail", "env")
_EXTRACTOR_REWARDS = (*_REWARDS, "supervised")

AGENTS = {
    "ppo": AgentSpec("loregym.agents.sb3.agent:PPO", _REWARDS),
    "dqn": AgentSpec("loregym.agents.sb3.agent:DQN", _REWARDS),
    "transformer": AgentSpec(
        "loregym.agents.extractors.agent:TRANSFORMER", _EXTRACTOR_REWARDS, ("events",)
    ),
    "paper": AgentSpec("loregym.agents.extractors.agent:PAPER", _EXTRACTOR_REWARDS, ("events",)),
    "try-and-see": AgentSpec("loregym.agents.scripted:try_and_see", families=("weapon",)),
}


def learning_agents() -> dict[str, AgentSpec]:
    """The agents that `train` takes, with those of installed plugins."""
    load_plugins()
    return {name: spec for name, spec in AGENTS.items() if spec.rewards}


def scripted_agents() -> dict[str, AgentSpec]:
    """The agents that follow a rule, with those of installed plugins."""
    load_plugins()
    return {name: spec for name, spec in AGENTS.items() if not spec.rewards}

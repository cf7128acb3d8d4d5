"""The best policy of a stored run."""

from pathlib import Path
from typing import Any

from loregym.agents.learner import restore_policy
from loregym.agents.scripted import SCRIPTED
from loregym.benchmark.policies import BATCHED
from loregym.benchmark.runs import Run
from loregym.errors import LoregymError


class StoredAgent:
    def __init__(self, folder: Path) -> None:
        if not folder.exists():
            names = ", ".join((*BATCHED, *SCRIPTED))
            raise LoregymError(
                f"{str(folder)!r} is neither a run's folder nor an agent ({names}, module:factory)"
            )
        run = Run(folder)
        self.config, self._weights = run.config(), run.best()

    def env_arguments(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The run's own arguments and schema, so that the actions keep their meaning on any corpus."""
        config = self.config
        arguments = config.env_arguments | changes
        config.check_encoder(arguments.get("encoder"))
        return arguments | ({"schema": config.training_schema} if config.training_schema else {})

    def policy(self, envs: Any) -> Any:
        spaces = (envs.single_observation_space, envs.single_action_space)
        return restore_policy(self.config.agent, self.config.settings, *spaces, self._weights)

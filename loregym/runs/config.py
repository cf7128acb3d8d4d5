"""`run.json`: all that is needed to repeat, resume or evaluate a run."""

from typing import Any, Literal

from pydantic import BaseModel, field_validator

from loregym.agents.interfaces import TrainingConfig
from loregym.encoders.pretrained import fingerprint
from loregym.envs.events.user_reward import is_user_reward
from loregym.envs.registry import is_registered, split_id
from loregym.errors import LoregymError, UnusableRunError, printable


class EarlierRun(BaseModel, frozen=True):
    """The run whose weights another started from."""

    path: str
    weights: str  # a hash


class RunConfig(TrainingConfig, frozen=True):
    """A run's settings, with what tells whether its encoder and its data are still the same."""

    format: Literal[2] = 2
    versions: dict[str, str]
    encoder_weights: str | None = None  # a hash
    oracle: str | None = None
    data_hash: str | None = None  # of the training windows
    dev_hash: str | None = None
    answers_hash: str | None = None  # of the answers that it trains on
    started_from: EarlierRun | None = None
    keeps: Literal["best", "last"] = "best"  # which checkpoint; "last" if dev is too small to say
    trained_windows: tuple[str, ...] = ()  # only in runs of format 1; see `Format1TrainedText`
    changed_spaces: bool = False  # whether a user's env gave its own observations or actions
    # These two are names to show to the user. Nothing imports them.
    env_module: str | None = None  # which registers the env
    user_reward: str | None = None  # the function that paid the env's reward

    @field_validator("env")
    @classmethod
    def _bare_id(cls, env: str) -> str:
        """`gym.make` would import the module of a `module:Id`."""
        return split_id(env)[1]

    @field_validator("env_arguments")
    @classmethod
    def _no_user_reward(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """The env would import the module of a `module:function`."""
        if is_user_reward(arguments.get("reward")):
            raise ValueError("it names a reward function, and loregym imports none for a run")
        return arguments

    @property
    def full_env_id(self) -> str:
        """How the user would name an env of their own."""
        return f"{self.env_module or 'MODULE'}:{self.env}"

    def check_env_registered(self, command: str) -> None:
        """Refuse a run whose env is unknown here. `command` shows where its full id goes, as {}."""
        if not is_registered(self.env):
            message = (
                f"unknown env {self.env!r} in this run, and loregym imports no module that a run "
                "names; if you trust the module, name it yourself: "
                + command.format(self.full_env_id)
            )
            raise LoregymError(printable(message))

    def ask_for_reward(self) -> str:
        """Say how to name the run's reward function again."""
        name = printable(str(self.user_reward))
        how = f'--env-arg reward={name}, or in Python the env argument reward="{name}"'
        if "<" in name or name.startswith("__main__:"):  # It cannot be imported.
            how = "in Python, pass the same function as reward="
        return (
            f"this run learned from the reward function {name}, and loregym imports no function "
            f"that a run names; if you trust it, name it yourself: {how}"
        )

    @property
    def has_own_encoder(self) -> bool:
        """Whether the agent encodes text itself. Other agents read the env's features."""
        return "encoder" in type(self.settings).model_fields

    @property
    def encoder(self) -> str | None:
        return self.settings.encoder if self.has_own_encoder else self.env_arguments.get("encoder")

    def check_encoder(self, name: str | None) -> None:
        """Refuse an encoder whose weights differ from those of training."""
        if encoder_hash(name) != self.encoder_weights:
            raise UnusableRunError(
                f"the encoder {name} is not the one, or no longer the one, that this run was "
                "trained on"
            )


def encoder_hash(name: str | None) -> str | None:
    return None if name is None or name == "lexical" else fingerprint(name)

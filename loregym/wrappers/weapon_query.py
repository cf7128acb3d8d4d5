"""The entry point of `MiniHack-WeaponQuery-v0`."""

from typing import Any

from gymnasium.envs.registration import EnvSpec

from loregym.envs.nethack.weapon import WeaponEnv
from loregym.wrappers.query_action import QueryAction


class WeaponQuery(QueryAction):
    """The weapon level under `QueryAction`. It takes the arguments of `WeaponEnv`.

    The id cannot list the wrapper in its spec, as `gym.make_vec` then refuses a batched form.
    """

    metadata = WeaponEnv.metadata
    family = WeaponEnv.family

    def __init__(self, **arguments: Any) -> None:
        super().__init__(WeaponEnv(**arguments))

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The id's spec. Its entry point already makes this wrapper."""
        return self.env.spec

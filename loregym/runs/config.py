"""`run.json`: all that is needed to repeat, resume or evaluate a run."""

from typing import Literal

from loregym.agents.interfaces import TrainingConfig
from loregym.encoders.pretrained import fingerprint
from loregym.errors import UnusableRunError


class RunConfig(TrainingConfig, frozen=True):
    """A run's settings, with what tells whether its encoder and its data are still the same."""

    format: Literal[2] = 2
    versions: dict[str, str]
    encoder_weights: str | None = None  # a hash
    oracle: str | None = None
    data_hash: str | None = None  # of the training windows
    dev_hash: str | None = None
    trained_windows: tuple[str, ...] = ()  # only in runs of format 1; see `Format1TrainedText`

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

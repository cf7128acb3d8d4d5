"""A run's folder: JSON and safetensors, each file written whole or not at all."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError, ValidationInfo, field_validator
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from loregym.agents.extractors.blueprint import Blueprint
from loregym.agents.settings import SETTINGS
from loregym.corpora.annotations import Window
from loregym.corpora.brat_configuration import (
    Configuration,
    corpus_configuration,
    read_configuration,
    write_configuration,
)
from loregym.corpora.schema import Schema
from loregym.encoders.pretrained import fingerprint
from loregym.errors import LoregymError, describe_invalid, validating
from loregym.runs.history import Checkpoint
from loregym.storage import atomic, read_text, write_json


def window_hash(window: Window, folders: bool = False) -> str:
    """Without `folders`, it stays the same when a document is moved. Runs of 0.2.0 and before hold them."""
    name = window.doc_id if folders else window.doc_id.rpartition("/")[2]
    return hashlib.shake_128(json.dumps([name, window.tokens]).encode()).hexdigest(6)


def encoder_weights(name: str | None) -> str | None:
    return None if name is None or name == "lexical" else fingerprint(name)


class RunConfig(BaseModel, frozen=True):
    """`run.json`: all that is needed to repeat, resume or evaluate a run."""

    format: Literal[1]
    env: str
    env_arguments: dict[str, Any]
    agent: Literal["ppo", "dqn", "transformer", "paper"]
    reward: Literal["gail", "env", "supervised"]
    seed: NonNegativeInt
    settings: Any  # of the agent's class in SETTINGS
    versions: dict[str, str]
    encoder_weights: str | None = None
    oracle: str | None = None
    data_hash: str | None = None  # of the training windows
    trained_windows: list[str] = []  # see window_hash
    training_schema: Schema | None = None

    @field_validator("settings")
    @classmethod
    def _for_the_agent(cls, settings: Any, info: ValidationInfo) -> Any:
        return (
            SETTINGS[info.data["agent"]].model_validate(settings)
            if "agent" in info.data
            else settings
        )

    @property
    def encoder(self) -> str | None:
        """An extractor has its own. An SB3 agent reads the env's."""
        return self.settings.model_dump().get("encoder", self.env_arguments.get("encoder"))

    def check_encoder(self, name: str | None) -> None:
        if encoder_weights(name) != self.encoder_weights:
            raise LoregymError(
                f"the encoder {name} is not the one, or no longer the one, that this run was trained on"
            )


def _corpus_configuration(config: RunConfig) -> Configuration:
    corpus = config.env_arguments.get("corpus")
    return corpus_configuration(corpus) if isinstance(corpus, str) else {}


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def exists(self) -> bool:
        return (self.folder / "run.json").is_file()

    def config(self) -> RunConfig:
        path = self.folder / "run.json"
        if not self.exists:
            raise LoregymError(f"{self.folder} is not a run: it has no run.json")
        try:
            return RunConfig.model_validate_json(read_text(path))
        except ValidationError as error:
            hint = (
                "; a newer loregym may have written it"
                if error.errors()[0]["loc"] == ("format",)
                else ""
            )
            raise LoregymError(f"{path}: {describe_invalid(error)}{hint}") from error

    def check_unused(self) -> None:
        if self.exists:
            raise LoregymError(
                f"{self.folder} already holds a run; resume it (--resume) or choose another folder"
            )
        if self.folder.exists() and any(
            not path.name.startswith(".") for path in self.folder.iterdir()
        ):
            raise LoregymError(f"{self.folder} is not empty; choose another folder")

    def create(self, config: RunConfig) -> None:
        self.check_unused()
        write_json(self.folder / "run.json", config.model_dump(mode="json"))
        write_configuration(self.folder / "brat-conf", _corpus_configuration(config))

    def brat_configuration(self) -> Configuration:
        """The corpus's `.conf` files, or where it has moved, the copies that the run keeps."""
        stored = read_configuration(self.folder / "brat-conf")
        return stored | _corpus_configuration(self.config())

    def save_blueprint(self, blueprint: Blueprint, frozen: Mapping[str, Tensor]) -> None:
        """What an extractor needs beside its trained weights, so that it needs no Hugging Face model."""
        self._save(
            "frozen.safetensors", {name: w.to("cpu", copy=True) for name, w in frozen.items()}, {}
        )
        with atomic(self.folder / "network.json") as scratch:
            scratch.write_text(json.dumps(blueprint.model_dump(mode="json")), encoding="utf-8")

    def blueprint(self) -> tuple[Blueprint, dict[str, Tensor]]:
        path = self.folder / "network.json"
        with validating(f"{path}:"):
            return Blueprint.model_validate_json(read_text(path)), self._load("frozen.safetensors")[
                0
            ]

    def save_best(self, weights: Mapping[str, Tensor]) -> None:
        self._save("best.safetensors", weights, {})

    def best(self) -> dict[str, Tensor]:
        if not (self.folder / "best.safetensors").exists():
            raise LoregymError(
                f"{self.folder} stopped before its first checkpoint; resume it (--resume)"
            )
        return self._load("best.safetensors")[0]

    def save_checkpoint(self, state: Mapping[str, Tensor], history: list[Checkpoint]) -> None:
        # The history goes inside the checkpoint too, so that no kill can leave the two out of step.
        points = [point.model_dump() for point in history]
        write_json(self.folder / "history.json", points)
        self._save("checkpoint.safetensors", state, {"history": json.dumps(points)})

    def checkpoint(self) -> tuple[dict[str, Tensor], list[Checkpoint]]:
        """The latest state and the history up to it; both are empty before the first checkpoint."""
        if not (self.folder / "checkpoint.safetensors").exists():
            return {}, []
        state, metadata = self._load("checkpoint.safetensors")
        return state, [Checkpoint(**point) for point in json.loads(metadata["history"])]

    def _save(self, name: str, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
        with atomic(self.folder / name) as scratch:
            scratch.write_bytes(save(dict(tensors), metadata or None))

    def _load(self, name: str) -> tuple[dict[str, Tensor], dict[str, str]]:
        try:
            with safe_open(self.folder / name, "pt") as file:
                return {key: file.get_tensor(key).clone() for key in file.keys()}, file.metadata()  # noqa: SIM118
        except FileNotFoundError as error:
            raise LoregymError(f"{self.folder / name} is missing") from error
        except SafetensorError as error:
            raise LoregymError(f"{self.folder / name} is damaged: {error}") from error

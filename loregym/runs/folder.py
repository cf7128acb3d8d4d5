"""A run's folder: JSON and safetensors, each file written whole or not at all."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
from pydantic import JsonValue, TypeAdapter
from safetensors import SafetensorError, safe_open
from torch import Tensor

from loregym.agents.interfaces import FrozenParts, StoredWeights, Tensors
from loregym.corpora.formats.brat.configuration import (
    Configuration,
    read_configuration,
    write_configuration,
)
from loregym.corpora.loading import corpus_configuration
from loregym.errors import LoregymError, UnusableRunError, validating
from loregym.runs.calibration import Calibration
from loregym.runs.config import RunConfig
from loregym.runs.history import CurvePoint
from loregym.runs.migrations import migrated
from loregym.runs.trained_text import TrainedText
from loregym.storage import atomic, read_text, write_json

CONFIG = "run.json"
BEST = "best.safetensors"
CHECKPOINT = "checkpoint.safetensors"
HISTORY = "history.json"
NETWORK = "network.json"
FROZEN = "frozen.safetensors"
TRAINED_TEXT = "trained_text.safetensors"
CALIBRATION = "calibration.json"
REPORT = "report.html"
CURVE = "curve.png"
BRAT_CONFIGURATION = "brat-conf"

_POINTS = TypeAdapter(list[CurvePoint])


@dataclass(frozen=True)
class RunFolder:
    """Reads and writes the files of one run."""

    path: Path

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def check_unused(self) -> None:
        if self.has(CONFIG):
            raise LoregymError(
                f"{self.path} already holds a run; resume it (--resume) or choose another folder"
            )
        if self.path.is_file():
            raise LoregymError(f"{self.path} is a file; choose a new or empty folder")
        if any(not file.name.startswith(".") for file in self.path.glob("*")):
            raise UnusableRunError(f"{self.path} is not empty; choose another folder")

    def create(self, config: RunConfig) -> None:
        self.check_unused()
        write_json(self.path / CONFIG, config.model_dump(mode="json"))
        write_configuration(self.path / BRAT_CONFIGURATION, _corpus_configuration(config))

    def brat_configuration(self) -> Configuration:
        """The corpus's `.conf` files, or where it has moved, the copies that the run keeps."""
        stored = read_configuration(self.path / BRAT_CONFIGURATION)
        return stored | _corpus_configuration(self.config())

    def config(self) -> RunConfig:
        if not self.has(CONFIG):
            raise LoregymError(f"{self.path} is not a run: it has no {CONFIG}")
        stored = migrated(self._load_json(CONFIG))
        known_format = stored.get("format") == 2
        advice = "" if known_format else "a newer loregym may have written it"
        with validating(f"{self.path / CONFIG}:", advice, UnusableRunError):
            return RunConfig.model_validate_json(json.dumps(stored))

    def save_frozen_parts(self, parts: FrozenParts) -> None:
        self._save(FROZEN, {name: x.to("cpu", copy=True) for name, x in parts.tensors.items()})
        with atomic(self.path / NETWORK) as scratch:
            scratch.write_text(json.dumps(parts.description), encoding="utf-8")

    def frozen_parts(self) -> FrozenParts:
        # These are large, and no checkpoint replaces them.
        return FrozenParts(self._load_json(NETWORK), self._load(FROZEN, copy=False)[0])

    def save_trained_text(self, text: TrainedText) -> None:
        with atomic(self.path / TRAINED_TEXT) as scratch:
            scratch.write_bytes(safetensors.numpy.save(text.arrays()))

    def trained_text(self) -> TrainedText:
        arrays = {name: tensor.numpy() for name, tensor in self._load(TRAINED_TEXT)[0].items()}
        try:
            return TrainedText.from_arrays(arrays)
        except KeyError as error:
            raise UnusableRunError(f"{self.path / TRAINED_TEXT} lacks the array {error}") from error

    def save_best(self, weights: Tensors) -> None:
        for name in (CALIBRATION, REPORT):  # They describe the weights that these replace.
            (self.path / name).unlink(missing_ok=True)
        self._save(BEST, weights)

    def best(self) -> StoredWeights:
        if not self.has(BEST) and self.has(CHECKPOINT):
            raise LoregymError(
                f"{self.path / BEST} is missing; put it back, or run train with --resume, which "
                "takes the last checkpoint in its place"
            )
        if not self.has(BEST):
            raise LoregymError(f"{self.path} has no checkpoint yet; run train with --resume")
        return StoredWeights(self.path, self._load(BEST)[0], self.frozen_parts)

    def save_calibration(self, calibration: Calibration, report: str) -> None:
        with atomic(self.path / REPORT) as scratch:
            scratch.write_text(report, encoding="utf-8")
        write_json(self.path / CALIBRATION, calibration.model_dump(mode="json"))

    def calibration(self) -> Calibration | None:
        """The calibration of the best checkpoint, which a run gets as it ends."""
        if not self.has(CALIBRATION):
            return None
        path = self.path / CALIBRATION
        advice = "delete it, and run train with --resume to fit it again"
        with validating(f"{path}:", advice, UnusableRunError):
            return Calibration.model_validate_json(read_text(path))

    def save_checkpoint(self, state: Tensors, history: list[CurvePoint]) -> None:
        # The history goes inside the checkpoint too, so that no kill leaves the two out of step.
        points = [point.model_dump() for point in history]
        write_json(self.path / HISTORY, points)
        self._save(CHECKPOINT, state, {"history": json.dumps(points)})

    def checkpoint(self) -> tuple[Tensors, list[CurvePoint]]:
        """The latest state and the history up to it. Both are empty before the first checkpoint."""
        if not self.has(CHECKPOINT):
            return {}, []
        state, metadata = self._load(CHECKPOINT)
        with validating(
            f"{self.path / CHECKPOINT} has a damaged history:", error_class=UnusableRunError
        ):
            return state, _POINTS.validate_json(metadata.get("history", ""))

    def history(self) -> list[CurvePoint]:
        """The learning curve so far. An exported run has one, though it has no checkpoint."""
        if self.has(CHECKPOINT) or not self.has(HISTORY):
            return self.checkpoint()[1]
        with validating(f"{self.path / HISTORY}:", error_class=UnusableRunError):
            return _POINTS.validate_json(read_text(self.path / HISTORY))

    def _load_json(self, name: str) -> dict[str, Any]:
        path = self.path / name
        with validating(f"{path}:", error_class=UnusableRunError):
            return TypeAdapter(dict[str, JsonValue]).validate_json(read_text(path))

    def _save(self, name: str, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
        with atomic(self.path / name) as scratch:
            scratch.write_bytes(safetensors.torch.save(dict(tensors), metadata))

    def _load(self, name: str, copy: bool = True) -> tuple[dict[str, Tensor], dict[str, str]]:
        """A file's tensors and its metadata."""
        path = self.path / name
        try:
            with safe_open(path, "pt") as file:
                names = file.keys()
                tensors = {key: file.get_tensor(key) for key in names}
                if copy:  # It does not keep the file mapped, so the next checkpoint can replace it.
                    tensors = {key: tensor.clone() for key, tensor in tensors.items()}
                return tensors, file.metadata() or {}
        except FileNotFoundError as error:
            raise UnusableRunError(f"{path} is missing") from error
        except SafetensorError as error:
            raise UnusableRunError(f"{path} is damaged: {error}") from error


def _corpus_configuration(config: RunConfig) -> Configuration:
    corpus = config.env_arguments.get("corpus")
    return corpus_configuration(corpus) if isinstance(corpus, str) else {}

"""Where recorded episodes came from, so that they are not used where they would mislead."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Dict
from pydantic import BaseModel, JsonValue

from loregym.envs.family import FIRST_SEEDS
from loregym.envs.registry import env_attribute, family_of_env
from loregym.errors import LoregymError

_SEEDS_OF_A_SPLIT = FIRST_SEEDS["test"] - FIRST_SEEDS["dev"]
_HELD_OUT = ("dev", "test")
# An extraction env's arguments that do not change what an observation or an action means.
_NOT_FEATURES = (
    *("corpus", "format", "corpus_options", "split", "shuffle"),
    *("reward", "text", "render_mode", "unseen_pairs"),
)


class Start(BaseModel, frozen=True):
    """How one episode began: the arguments of its reset, and on a corpus a hash of its text."""

    seed: int | None = None
    options: dict[str, JsonValue] | None = None
    window: str | None = None

    @classmethod
    def of(cls, seed: Any, options: Mapping[str, Any] | None, window: str | None = None) -> Self:
        """Keep the seed, and those of the options that are one number or string."""
        plain = {
            name: np.asarray(value).item()
            for name, value in (options or {}).items()
            if isinstance(value, str | int | float | np.integer | np.floating)
        }
        return cls(seed=None if seed is None else int(seed), options=plain or None, window=window)


class Origin(BaseModel, frozen=True):
    """What a recording says of the env and the agent that made it.

    Attributes:
        env: The env's id, if it has one.
        agent: Who played.
        starts: How each episode began.
        split: The env's `split` argument, if it has one.
        split_settings: Its other arguments that decide what is held out.
        features: What decides the meaning of its observations, such as the encoder. It is None if
            another tool made the recording.
    """

    env: str | None = None
    agent: str | None = None
    starts: tuple[Start, ...] = ()
    split: str | None = None
    split_settings: dict[str, JsonValue] = {}
    features: dict[str, JsonValue] | None = None

    @classmethod
    def of(cls, env: Any, agent: str | None = None, starts: Iterable[Start] = ()) -> Self:
        """Describe a single or batched env."""
        family = family_of_env(env)
        return cls(
            env=env.spec.id if env.spec else None,
            agent=agent,
            starts=tuple(starts),
            split=family.split_of(env),
            split_settings=family.split_settings(env),
            features=_features(env),
        )

    def check_fits(self, env: Any) -> None:
        """Refuse a single or batched env that has other features, or holds these episodes out.

        None stands for an env that cannot be looked at, which is taken to be a training env.
        """
        here = Origin() if env is None else Origin.of(env)
        name = _first_difference(self.features or {}, here.features or {})
        if name:
            assert self.features and here.features
            raise LoregymError(
                f"the demonstrations were recorded with {name}={self.features[name]!r}, and this "
                f"env has {name}={here.features[name]!r}, so their observations mean something "
                "else; record them again with this env's arguments"
            )
        leak = self._leak(env, here) if here.split in (None, "train") else None
        if leak:
            raise LoregymError(
                f"the demonstrations {leak}, so an agent that learned from them could not be "
                "scored as held out; record them again on the training split"
            )

    def check_trains_on(self, env: Any) -> None:
        """Refuse text that the env does not train on, since a run keeps no record of it."""
        data = family_of_env(env).training_data(env)
        others = self._windows() - _hashes(data.train) if data else ()
        if others:
            raise LoregymError(
                f"{len(others):,} of the demonstrations' windows are not in the training split, "
                "so the run could later be scored on them as held out; record them again on this "
                "corpus"
            )

    def _leak(self, env: Any, here: "Origin") -> str | None:
        """Say what the env holds out of these episodes, if anything."""
        data = None if env is None else family_of_env(env).training_data(env)
        if data and self._windows():  # Then the text alone decides, whatever it was called.
            seen = self._windows() - _hashes(data.train)
            for split, windows in (("dev", data.dev), ("test", data.test)):
                count = len(seen & _hashes(windows))
                if count:
                    return f"hold {count:,} of the {len(windows):,} windows of the {split} split"
            return None
        if self.split in _HELD_OUT:
            return f"were recorded on the {self.split} split"
        name = _first_difference(self.split_settings, here.split_settings)
        if name:
            return f"were recorded with {name}={self.split_settings[name]!r}, another split"
        for seed in (start.seed for start in self.starts if start.seed is not None):
            for split in _HELD_OUT:
                if 0 <= seed - FIRST_SEEDS[split] < _SEEDS_OF_A_SPLIT:
                    return f"were recorded from the seed {seed}, which belongs to {split}"
        return None

    def _windows(self) -> set[str]:
        return {start.window for start in self.starts if start.window}


def current_window(env: Any) -> str | None:
    """Return the hash of the text that a single env is playing, if it has a corpus."""
    task = extraction_task(env)
    return _hash(task.batch.episodes[0].window.tokens) if task else None


def extraction_task(env: Any) -> Any:
    """Return the `ExtractionTask` of a single or batched env, or None if it has no corpus."""
    # `tasks_of` would make every env wait for the corpora's modules to be imported.
    return env.unwrapped.task if family_of_env(env).name == "events" else None


def _features(env: Any) -> dict[str, Any]:
    features = dict(env_attribute(env, "feature_settings") or {})
    reveals = env_attribute(env, "reveals")
    if reveals is not None:
        features["reveals"] = sorted(reveals)
    if isinstance(env.observation_space, Dict):  # Other keys can flatten to the same width.
        features["observation_keys"] = list(env.observation_space)
    task = extraction_task(env)
    if task:
        arguments = vars(task.arguments)
        features |= {name: arguments[name] for name in arguments if name not in _NOT_FEATURES}
        features["schema"] = _hash([task.action_names, list(task.schema.roles)])
    if "encoder" in features:
        features["encoder"] = _encoder_name(features["encoder"])
    return features


def _encoder_name(encoder: Any) -> str:
    """A model is known by its weights, wherever they lie, and any other featurizer by its class."""
    from loregym.encoders.features import EncoderFeaturizer, LexicalFeaturizer, load_featurizer

    featurizer = load_featurizer(encoder)
    if isinstance(featurizer, EncoderFeaturizer):
        return featurizer.weights
    if isinstance(featurizer, LexicalFeaturizer):
        return "lexical"
    return type(featurizer).__qualname__


def _first_difference(one: Mapping[str, Any], other: Mapping[str, Any]) -> str | None:
    return next((name for name in one if name in other and one[name] != other[name]), None)


def _hashes(windows: Iterable[Any]) -> set[str]:
    return {_hash(window.tokens) for window in windows}


def _hash(value: Any) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()

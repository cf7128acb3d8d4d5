"""Where recorded episodes came from, so that they are not used where they would mislead."""

import hashlib
import json
from typing import Any, Self

from pydantic import BaseModel, JsonValue

from loregym.envs.family import Family
from loregym.envs.registry import env_attribute

# An extraction env's arguments that do not change what an observation or an action means.
_NOT_FEATURES = (
    *("corpus", "format", "corpus_options", "split", "shuffle"),
    *("reward", "text", "render_mode"),
)


class Origin(BaseModel, frozen=True):
    """What a recording says of the env and the agent that made it.

    Attributes:
        env: The env's id, if it has one.
        agent: Who played.
        seed: The seed of the first reset.
        split: The env's `split` argument, if it has one.
        split_settings: Its other arguments that decide what is held out.
        features: What decides the meaning of its observations, such as the encoder.
        windows: On a corpus, a hash of each episode's text.
    """

    env: str | None = None
    agent: str | None = None
    seed: int | None = None
    split: str | None = None
    split_settings: dict[str, JsonValue] = {}
    features: dict[str, JsonValue] = {}
    windows: tuple[str, ...] = ()

    @classmethod
    def of(cls, env: Any, **known: Any) -> Self:
        """Describe a single or batched env. `known` has the fields that it cannot tell."""
        family = _family(env)
        return cls(
            env=env.spec.id if env.spec else None,
            split=family.split_of(env),
            split_settings=family.split_settings(env),
            features=_features(env),
            **known,
        )


def current_window(env: Any) -> str | None:
    """Return the hash of the text that a single env is playing, if it has a corpus."""
    task = extraction_task(env)
    return _hash(task.batch.episodes[0].window.tokens) if task else None


def _family(env: Any) -> Family:
    family = getattr(env.unwrapped, "family", None)
    return family if isinstance(family, Family) else Family()


def extraction_task(env: Any) -> Any:
    """Return the `ExtractionTask` of a single or batched env, or None if it has no corpus."""
    if _family(env).name != "events":  # Other envs start sooner without the corpora's modules.
        return None
    return env.unwrapped.task


def _features(env: Any) -> dict[str, Any]:
    features = dict(env_attribute(env, "feature_settings") or {})
    reveals = env_attribute(env, "reveals")
    if reveals is not None:
        features["reveals"] = sorted(reveals)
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


def _hash(value: Any) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()

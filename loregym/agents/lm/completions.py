"""Requests to a language model, and a cache with which none is made twice."""

import hashlib
import json
import threading
from collections import defaultdict
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, NonNegativeInt, ValidationError

from loregym.encoders.cache import write_to_cache
from loregym.envs.text.dialogue import JsonSchema
from loregym.storage import cache_dir

Message = dict[str, str]  # its role and its content


class Request(NamedTuple):
    """What a model is asked. All messages but the last are the same in each of a run's requests."""

    messages: list[Message]
    max_tokens: int
    temperature: float | None
    seed: int | None  # for sampling
    schema: JsonSchema | None  # These two constrain the reply.
    legal_replies: tuple[str, ...] | None


class Completion(BaseModel, frozen=True):
    """What a model replied, and what that cost."""

    text: str
    prompt_tokens: NonNegativeInt
    completion_tokens: NonNegativeInt
    is_cut_off: bool
    model_version: str


class ChatModel(Protocol):
    """A model that replies to a conversation."""

    identity: Any  # JSON; all beside the request that changes a reply
    concurrency: int  # how many requests it takes at once

    def complete(self, request: Request) -> Completion:
        """Ask the model."""


class CachedModel:
    """Keeps each reply on disk as soon as it arrives. Several threads may ask at once."""

    def __init__(self, model: ChatModel) -> None:
        self.used: dict[str, Completion] = {}  # by key, whether or not it came from the disk
        self._model = model
        self._folder = cache_dir() / "completions"
        self._lock = threading.Lock()
        self._key_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def complete(self, request: Request) -> Completion:
        """Return the reply to a request, and ask the model only if none is known."""
        key = digest([self._model.identity, request])
        with self._lock:
            key_lock = self._key_locks[key]
        with key_lock:  # The same request from another thread waits for this one.
            if key not in self.used:
                self.used[key] = self._stored_or_new(key, request)
        return self.used[key]

    def _stored_or_new(self, key: str, request: Request) -> Completion:
        path = self._folder / f"{key}.json"
        try:
            return Completion.model_validate(json.loads(path.read_bytes()))
        except (OSError, ValueError, ValidationError):
            completion = self._model.complete(request)
        write_to_cache(path, json.dumps(completion.model_dump()).encode())
        return completion


def digest(value: Any) -> str:
    """Return the hash of a JSON value."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()

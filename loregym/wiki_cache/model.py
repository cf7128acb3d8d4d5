"""A T5-style question-answering model that reads long texts in windows and caches its replies."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from loregym.devices import choose_device, in_bf16
from loregym.encoders.batching import by_length
from loregym.encoders.cache import write_to_cache
from loregym.encoders.pretrained import fingerprint, load_pretrained
from loregym.storage import cache_dir

DEFAULT_MODEL = "allenai/unifiedqa-t5-base"
WINDOW_TOKENS = 512  # the input length that T5 was trained on
OVERLAP_TOKENS = 32
REPLY_TOKENS = 20
BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Prompt:
    """A question, and the text from which the model is to answer it."""

    question: str
    context: str
    whole: bool = True  # False: read the first window only
    unified: bool = True  # UnifiedQA's input format. False: the context as it is, then the question

    @property
    def head(self) -> str:
        """The text that stands before the context in each of the model's inputs."""
        # UnifiedQA's separator is a backslash and an n, not a line break.
        return f"{self.question} \\n".lower() if self.unified else ""

    @property
    def body(self) -> str:
        """The context as the model reads it."""
        return self.context.lower() if self.unified else self.context

    @property
    def tail(self) -> str:
        """The text that stands after the context in each of the model's inputs."""
        return "" if self.unified else self.question


class QAModel:
    """A model that replies to prompts. Its weights load at the first reply that is not cached.

    Args:
        name: A Hugging Face name or a folder.
        dtype: "float32" or "bfloat16". The default is the second where the hardware has it.
    """

    def __init__(self, name: str = DEFAULT_MODEL, dtype: str | None = None) -> None:
        self.name = name
        self.is_unifiedqa = "unifiedqa" in name.lower()
        self.device = choose_device()
        if not dtype:
            dtype = "bfloat16" if in_bf16("auto", self.device.type) else "float32"
        self.dtype = dtype
        self.identity = f"{fingerprint(name)} ({self.dtype})"
        self.cache = ReplyCache(cache_dir() / "wiki-answers")

    def ask(self, prompts: Sequence[Prompt]) -> list[str]:
        """Reply to each prompt. The replies to the windows of one are joined by semicolons."""
        replies = {prompt: self.cache.get(self._key(prompt)) for prompt in prompts}
        uncached = [prompt for prompt, reply in replies.items() if reply is None]
        windows = {prompt: self.windows(prompt) for prompt in uncached}
        window_replies: dict[Prompt, dict[int, str]] = {prompt: {} for prompt in uncached}
        for batch in _batches(windows):
            texts = self._generate([windows[prompt][index] for prompt, index in batch])
            for (prompt, index), text in zip(batch, texts, strict=True):
                parts = window_replies[prompt]
                parts[index] = text
                if len(parts) == len(windows[prompt]):
                    reply = "; ".join(parts[i] for i in sorted(parts))
                    replies[prompt] = reply
                    self.cache.put(self._key(prompt), reply)
        return [replies[prompt] or "" for prompt in prompts]

    def windows(self, prompt: Prompt) -> list[list[int]]:
        """Return the model's inputs for a prompt, one for each overlapping part of its context.

        They are cut as token ids, because decoding would lose the separator.
        """
        tokenizer, _ = self._loaded
        head = self._token_ids(prompt.head)
        context = self._token_ids(prompt.body)
        end = [*self._token_ids(prompt.tail), tokenizer.eos_token_id]
        room = WINDOW_TOKENS - len(head) - len(end)
        starts = range(0, max(len(context) - OVERLAP_TOKENS, 1), room - OVERLAP_TOKENS)
        if not prompt.whole:
            starts = starts[:1]
        return [head + context[start : start + room] + end for start in starts]

    def _token_ids(self, text: str) -> list[int]:
        tokenizer, _ = self._loaded
        return tokenizer(text, add_special_tokens=False, verbose=False).input_ids

    def _generate(self, inputs: list[list[int]]) -> list[str]:
        tokenizer, model = self._loaded
        batch = tokenizer.pad({"input_ids": inputs}, return_tensors="pt").to(model.device)
        output = model.generate(**batch, max_new_tokens=REPLY_TOKENS, do_sample=False, num_beams=1)
        return tokenizer.batch_decode(output, skip_special_tokens=True)

    def _key(self, prompt: Prompt) -> list[str]:
        reading = f"{WINDOW_TOKENS} {OVERLAP_TOKENS} {REPLY_TOKENS} {prompt.whole}"
        return [self.identity, reading, prompt.head, prompt.context, prompt.tail]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch

        tokenizer, model = load_pretrained(self.name, "AutoModelForSeq2SeqLM")
        return tokenizer, model.to(self.device, getattr(torch, self.dtype))


def _batches(windows: dict[Prompt, list[list[int]]]) -> Iterator[list[tuple[Prompt, int]]]:
    """Group windows of like length, longest first, so that little of a batch is padding."""
    queue = [(prompt, index) for prompt in windows for index in range(len(windows[prompt]))]
    lengths = [len(windows[prompt][index]) for prompt, index in queue]
    for batch in by_length(lengths, BATCH_TOKENS, max_texts=16):
        yield [queue[i] for i in batch]


@dataclass(frozen=True)
class _CachedReply:
    reply: str
    checksum: str  # of the key and the reply
    format: Literal[1] = 1


_CACHED_REPLY = TypeAdapter(_CachedReply)


@dataclass(frozen=True)
class ReplyCache:
    """A model's replies on disk, by key. A key is the strings that determine a reply.

    Each reply has a small file, which appears whole or not at all. So workers can share the
    folder, and a kill loses only the batch in progress. A cache that is full, read-only or damaged
    costs only time.
    """

    folder: Path

    def get(self, key: Sequence[str]) -> str | None:
        """Return the cached reply, or None if it has to be computed."""
        try:
            cached = _CACHED_REPLY.validate_json(self._path(key).read_bytes())
        except (OSError, ValidationError):
            return None
        is_intact = cached.checksum == _digest([*key, cached.reply])
        return cached.reply if is_intact else None

    def put(self, key: Sequence[str], reply: str) -> None:
        """Keep a reply, if the folder can be written."""
        cached = _CachedReply(reply, _digest([*key, reply]))
        write_to_cache(self._path(key), _CACHED_REPLY.dump_json(cached))

    def _path(self, key: Sequence[str]) -> Path:
        return self.folder / f"{_digest(key)}.json"


def _digest(strings: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(list(strings)).encode()).hexdigest()[:32]

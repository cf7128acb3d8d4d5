"""A T5-style question-answering model that reads long texts in windows and caches its replies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from loregym.devices import choose_device, in_bf16
from loregym.encoders.batching import by_length
from loregym.encoders.pretrained import fingerprint, load_pretrained
from loregym.storage import cache_dir
from loregym.wiki_cache.answer_store import AnswerStore

DEFAULT_MODEL = "allenai/unifiedqa-t5-base"
WINDOW_TOKENS = 512  # the input length that T5 was trained on
OVERLAP_TOKENS = 32
REPLY_TOKENS = 20
BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Prompt:
    question: str
    context: str
    whole: bool = True  # False: read the first window only

    @property
    def head(self) -> str:
        # UnifiedQA's separator is a backslash and an n, not a line break.
        return f"{self.question} \\n".lower()


class QAModel:
    """The weights load at the first prompt whose reply is not in the store.

    `dtype` is "float32" or "bfloat16". The default is the second where the hardware has it.
    """

    def __init__(self, name: str = DEFAULT_MODEL, dtype: str | None = None) -> None:
        self.name = name
        self.device = choose_device()
        self.dtype = dtype or ("bfloat16" if in_bf16("auto", self.device.type) else "float32")
        self.identity = f"{fingerprint(name)} ({self.dtype})"
        self.store = AnswerStore(cache_dir() / "wiki-answers")

    def ask(self, prompts: Sequence[Prompt]) -> list[str]:
        """Reply to each prompt. The replies to the windows of one are joined by semicolons."""
        replies = {prompt: self.store.get(self._key(prompt)) for prompt in prompts}
        windows = {
            prompt: self.windows(prompt) for prompt, reply in replies.items() if reply is None
        }
        parts: dict[Prompt, dict[int, str]] = {prompt: {} for prompt in windows}
        for batch in _batches(windows):
            texts = self._generate([windows[prompt][index] for prompt, index in batch])
            for (prompt, index), text in zip(batch, texts, strict=True):
                parts[prompt][index] = text
                if len(parts[prompt]) == len(windows[prompt]):
                    replies[prompt] = reply = "; ".join(
                        text for _, text in sorted(parts[prompt].items())
                    )
                    self.store.put(self._key(prompt), reply)
        return [replies[prompt] or "" for prompt in prompts]

    def windows(self, prompt: Prompt) -> list[list[int]]:
        """The model's inputs. They are cut as tokens, because decoding would lose the separator."""
        tokenizer, _ = self._loaded
        head, context = (
            tokenizer(text, add_special_tokens=False, verbose=False).input_ids
            for text in (prompt.head, prompt.context.lower())
        )
        room = WINDOW_TOKENS - len(head) - 1
        starts = range(
            0, max(len(context) - OVERLAP_TOKENS, 1) if prompt.whole else 1, room - OVERLAP_TOKENS
        )
        return [[*head, *context[start : start + room], tokenizer.eos_token_id] for start in starts]

    def _generate(self, inputs: list[list[int]]) -> list[str]:
        tokenizer, model = self._loaded
        batch = tokenizer.pad({"input_ids": inputs}, return_tensors="pt").to(model.device)
        output = model.generate(**batch, max_new_tokens=REPLY_TOKENS, do_sample=False, num_beams=1)
        return tokenizer.batch_decode(output, skip_special_tokens=True)

    def _key(self, prompt: Prompt) -> list[str]:
        reading = f"{WINDOW_TOKENS} {OVERLAP_TOKENS} {REPLY_TOKENS} {prompt.whole}"
        return [self.identity, reading, prompt.head, prompt.context]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch

        tokenizer, model = load_pretrained(self.name, "AutoModelForSeq2SeqLM")
        return tokenizer, model.to(self.device, getattr(torch, self.dtype))


def _batches(windows: dict[Prompt, list[list[int]]]) -> Iterator[list[tuple[Prompt, int]]]:
    """Windows of like length together, longest first, so that little of a batch is padding."""
    queue = [(prompt, index) for prompt in windows for index in range(len(windows[prompt]))]
    lengths = [len(windows[prompt][index]) for prompt, index in queue]
    for batch in by_length(lengths, BATCH_TOKENS, max_texts=16):
        yield [queue[i] for i in batch]

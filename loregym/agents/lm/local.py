"""A chat model of transformers, in this process."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from itertools import takewhile
from typing import Any

import torch
from jinja2 import TemplateError

from loregym.agents.lm.completions import Completion, Message, Request
from loregym.agents.lm.settings import LMSettings
from loregym.devices import choose_device, in_bf16, limit_kernel_caches
from loregym.encoders.pretrained import fingerprint, load_pretrained
from loregym.errors import LoregymError


class LocalModel:
    """Replies to one request at a time. Its weights load at the first.

    The instructions and examples are read once, and their keys and values kept. Where the legal
    replies are listed, decoding is constrained to them.
    """

    concurrency = 1

    def __init__(self, settings: LMSettings) -> None:
        self._name = settings.model
        self._device = choose_device(settings.device)
        is_bf16 = in_bf16(settings.precision, self._device.type)
        self._dtype = "bfloat16" if is_bf16 else "float32"
        self._version = fingerprint(self._name)
        self.identity = [self._version, self._dtype, self._device.type]
        self._prefix: list[int] = []
        self._prefix_cache: Any = None

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        limit_kernel_caches()
        tokenizer, network = load_pretrained(self._name, "AutoModelForCausalLM", self._dtype)
        if not tokenizer.chat_template:
            raise LoregymError(
                f"{self._name} has no chat template; name an instruction-tuned model"
            )
        return tokenizer, network.to(self._device)

    @cached_property
    def _cache_name(self) -> str:
        """Releases of transformers 5 differ in what they call the keys and values."""
        _, network = self._loaded
        parameters = inspect.signature(network.forward).parameters
        return "cache" if "cache" in parameters else "past_key_values"

    @torch.no_grad()
    def complete(self, request: Request) -> Completion:
        """Run the model."""
        tokenizer, network = self._loaded
        prompt = self._tokens(request.messages)
        context = getattr(network.config.get_text_config(), "max_position_embeddings", None)
        room = context - len(prompt) if context else request.max_tokens
        if room < 1:
            raise LoregymError(
                f"a prompt has {len(prompt):,} tokens, and {self._name} reads only {context:,}; "
                "set fewer examples"
            )
        self._read_prefix(request.messages, prompt)
        with torch.random.fork_rng(devices=[], enabled=request.seed is not None):
            if request.seed is not None:
                torch.manual_seed(request.seed)
            if request.legal_replies:
                reply, is_cut_off = self._choose(prompt, request), False
            else:
                reply, is_cut_off = self._generate(prompt, request, min(room, request.max_tokens))
        return Completion(
            text=tokenizer.decode(reply, skip_special_tokens=True),
            prompt_tokens=len(prompt),
            completion_tokens=len(reply),
            is_cut_off=is_cut_off,
            model_version=self._version,
        )

    def _tokens(self, messages: list[Message]) -> list[int]:
        tokenizer, _ = self._loaded
        options = {"add_generation_prompt": True, "return_dict": False}
        try:
            return tokenizer.apply_chat_template(messages, **options)
        except TemplateError:  # Some templates refuse a system message.
            system, first, *rest = messages
            joined = first | {"content": f"{system['content']}\n\n{first['content']}"}
            return tokenizer.apply_chat_template([joined, *rest], **options)

    def _read_prefix(self, messages: list[Message], prompt: list[int]) -> None:
        """Keep the keys and values of all that stands before the last message's text."""
        blank = self._tokens([*messages[:-1], messages[-1] | {"content": ""}])
        prefix = _shared_start([blank, prompt[:-1]])
        if prefix != self._prefix:
            self._prefix = prefix
            _, self._prefix_cache = self._forward(prefix, None)

    def _forward(self, tokens: list[int], cache: Any) -> tuple[torch.Tensor, Any]:
        """Read more tokens. Return the next one's logits, and the cache with these added."""
        _, network = self._loaded
        inputs = torch.tensor([tokens], device=self._device)
        output = network(inputs, use_cache=True, logits_to_keep=1, **{self._cache_name: cache})
        return output.logits[0, -1], output[self._cache_name]

    def _choose(self, prompt: list[int], request: Request) -> list[int]:
        """Decode one of the legal replies. The model runs only where their tokens part ways."""
        tokenizer, _ = self._loaded
        replies = tokenizer(list(request.legal_replies or ()), add_special_tokens=False).input_ids
        cache = deepcopy(self._prefix_cache)
        read = len(self._prefix)
        while len(replies) > 1:
            shared = _shared_start(replies)
            tokens = prompt + shared
            logits, cache = self._forward(tokens[read:], cache)
            read = len(tokens)
            branches = sorted({reply[len(shared)] for reply in replies})
            token = branches[_pick(logits[branches].float().cpu(), request.temperature)]
            replies = [reply for reply in replies if reply[len(shared)] == token]
        return replies[0]

    def _generate(self, prompt: list[int], request: Request, limit: int) -> tuple[list[int], bool]:
        """Return a free reply's tokens, and whether the limit cut it off."""
        tokenizer, network = self._loaded
        options = {self._cache_name: deepcopy(self._prefix_cache)}
        if request.temperature is not None:
            options["do_sample"] = request.temperature > 0
        if request.temperature:
            options["temperature"] = request.temperature
        inputs = torch.tensor([prompt], device=self._device)
        output = network.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            max_new_tokens=limit,
            **options,
        )
        reply = output[0, len(prompt) :].tolist()
        return reply, len(reply) == limit and reply[-1] not in tokenizer.all_special_ids


def _shared_start(sequences: Sequence[list[int]]) -> list[int]:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _pick(logits: torch.Tensor, temperature: float | None) -> int:
    if temperature == 0:
        return int(logits.argmax())
    return int(torch.multinomial((logits / (temperature or 1)).softmax(0), 1))

"""Where the transformer agent's token features come from: a pretrained encoder, or the lexical codes."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from loregym.agents.extractors.blueprint import Blueprint, describe_tokenizer, restore_tokenizer
from loregym.agents.extractors.decisions import Ints
from loregym.agents.extractors.settings import TransformerSettings
from loregym.devices import choose_device, in_bf16
from loregym.encoders import pieces
from loregym.encoders.features import LexicalFeaturizer, Texts
from loregym.encoders.pretrained import load_pretrained
from loregym.errors import LoregymError

# On a CPU, small batches waste less on padding and stay in the cache. A GPU wants large ones.
CPU_BATCH_PIECES = 768
GPU_BATCH_PIECES = 16_384


class LexicalEncoder(nn.Module):
    width = LexicalFeaturizer().encode([[""]]).shape[1]

    def remember(self, texts: Texts) -> None:
        """The codes are quick to make."""

    def forward(self, texts: Texts, frozen_only: bool = False) -> Sequence[Tensor]:
        """A (tokens, width) tensor for each text."""
        return torch.as_tensor(LexicalFeaturizer().encode(texts)).split(
            [len(text) for text in texts]
        )


class PretrainedEncoder(nn.Module):
    """A piece is the mean of the frozen layers plus the output of the tuned ones, which lie on top.

    What the frozen layers give for a training text is worked out once, so an epoch runs only the tuned ones.
    """

    def __init__(self, settings: TransformerSettings, blueprint: Blueprint) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        self.tokenizer, self.precision = (
            restore_tokenizer(blueprint.tokenizer or {}),
            settings.precision,
        )
        config = AutoConfig.for_model(**_without_code(blueprint.encoder))
        # On a CPU, torch's fused attention is no faster in fp32, and several times slower in bf16.
        attention = "eager" if choose_device(settings.device).type == "cpu" else None
        model = AutoModel.from_config(
            config, dtype=torch.float32, trust_remote_code=False, attn_implementation=attention
        )
        self.model = pieces.encoder_of(model).requires_grad_(False)
        self.width: int = config.hidden_size
        layers = _layers(self.model)
        tuned = -(-len(layers) // 3) if settings.tuned_layers is None else settings.tuned_layers
        if tuned > len(layers):
            raise LoregymError(
                f"tuned_layers={tuned}, but only {len(layers)} layers of {settings.encoder} are kept and "
                "have weights of their own; see encoder_layers"
            )
        first_tuned = len(layers) - tuned
        self._frozen, self._tuned = layers[:first_tuned], layers[first_tuned:]
        for layer in self._tuned:
            layer.requires_grad_(True)
        # By chunk: the frozen layers' mean and, for tuned ones, their input: (pieces, 1 or 2, width).
        self._remembered: dict[bytes, Tensor] = {}
        self._in_tuple = False

    @torch.no_grad()
    def remember(self, texts: Texts) -> None:
        def keep(ids: Ints, lengths: list[int]) -> Tensor:
            hidden = pieces.hidden_states(self.model, ids, lengths)[: -len(self._tuned) or None]
            mean = _normed(pieces.layer_sum(hidden))
            both = torch.stack((mean, hidden[-1]), 2) if self._tuned else mean[:, :, None]
            self._remembered |= {
                key: own[:n].clone()
                for key, own, n in zip(_keys(ids, lengths), both, lengths, strict=True)
            }
            return mean

        self.model.eval()
        if self._can_skip():
            with _replaced(self._tuned, self._output):
                self._tokens(texts, keep)

    def forward(self, texts: Texts, frozen_only: bool = False) -> Sequence[Tensor]:
        """A (tokens, width) tensor for each text."""
        self.model.eval()
        for layer in self._tuned:
            layer.train(self.training)
        return self._tokens(texts, partial(self._read, tuned=bool(self._tuned) and not frozen_only))

    def _tokens(self, texts: Texts, read: pieces.Read) -> Sequence[Tensor]:
        size = CPU_BATCH_PIECES if self.model.device.type == "cpu" else GPU_BATCH_PIECES
        states = pieces.token_states(self.tokenizer, self.model, texts, size, read)
        return states.split([len(text) for text in texts])

    def _read(self, ids: Ints, lengths: list[int], tuned: bool) -> Tensor:
        keys, device = _keys(ids, lengths), self.model.device.type
        if all(key in self._remembered for key in keys):
            mean, *last = pad_sequence(
                [self._remembered[key] for key in keys], batch_first=True
            ).unbind(2)
            if not tuned:
                return mean
            with self._precision(device), _replaced(self._frozen, lambda _: self._output(*last)):
                return mean + _normed(pieces.hidden_states(self.model, ids, lengths)[-1])
        with self._precision(device, tuned):
            hidden = pieces.hidden_states(self.model, ids, lengths)
        mean = _normed(pieces.layer_sum(hidden[: -len(self._tuned) or None]))
        return mean + _normed(hidden[-1]) if tuned else mean

    def _precision(self, device: str, tuned: bool = True) -> torch.autocast:
        """Scoring stays in fp32: in bf16 a sentence's events would depend on the others in its batch."""
        wanted = tuned and self.training and in_bf16(self.precision, device)
        return torch.autocast(device, torch.bfloat16, wanted)

    def _can_skip(self) -> bool:
        """Whether a layer hands the next nothing but its states. T5's also hand on their position bias."""
        outputs: list[Any] = []
        for layer in (*self._frozen, *self._tuned)[:1]:
            with layer.register_forward_hook(lambda *call: outputs.append(call[2])):
                pieces.hidden_states(self.model, np.zeros((1, 2), np.int64), [2])
        self._in_tuple = any(isinstance(output, tuple) for output in outputs)
        return not self._in_tuple or all(extra is None for extra in outputs[0][1:])

    def _output(self, states: Tensor) -> Any:
        return (states, None) if self._in_tuple else states


def _without_code(config: Any) -> Any:
    """A config can name a kernel or a class on the hub, which transformers would fetch and import."""
    if not isinstance(config, dict):
        return config
    unwanted = re.compile("_implementation|^auto_map$|^_name_or_path$")
    return {
        name: _without_code(value)
        for name, value in config.items()
        if not unwanted.search(str(name))
    }


def _layers(model: nn.Module) -> list[nn.Module]:
    lists = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    count = getattr(model.config, "num_hidden_layers", None)
    return next((list(layers) for layers in lists if len(layers) == count), [])


@contextmanager
def _replaced(layers: Sequence[nn.Module], forward: Callable[[Tensor], Any]) -> Iterator[None]:
    """Transformers has no way to run only some of a model's layers."""
    for layer in layers:
        layer.forward = lambda hidden_states, *_, **__: forward(hidden_states)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _keys(ids: Ints, lengths: Sequence[int]) -> list[bytes]:
    return [row[:length].tobytes() for row, length in zip(ids, lengths, strict=True)]


def _normed(states: Tensor) -> Tensor:
    return torch.layer_norm(states.float(), states.shape[-1:])


def fetch_encoder(settings: TransformerSettings) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """What the blueprint holds of the encoder, and its weights under their names in the network."""
    if settings.encoder == "lexical":
        return {}, {}
    tokenizer, model = load_pretrained(settings.encoder, "AutoModel")
    pieces.check_tokenizer(tokenizer, settings.encoder)
    config = model.config
    layers = settings.encoder_layers or -(-3 * config.num_hidden_layers // 4)
    if layers > config.num_hidden_layers:
        raise LoregymError(
            f"encoder_layers={layers}, but {settings.encoder} has {config.num_hidden_layers}"
        )
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]
    # Dropout on attention rules out the fused kernel, and costs a fifth of the time.
    described = {
        name: 0.0 if name in ("attention_probs_dropout_prob", "attention_dropout") else value
        for name, value in _without_code(config.to_dict()).items()
    }
    weights = {
        f"encoder.model.{name}": w for name, w in pieces.encoder_of(model).state_dict().items()
    }
    return {"tokenizer": describe_tokenizer(tokenizer), "encoder": described}, weights

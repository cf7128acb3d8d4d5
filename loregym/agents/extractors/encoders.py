"""The transformer agent's token features: from a pretrained encoder, or the lexical codes."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from loregym.agents.extractors.decisions import Ints
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.extractors.spec import NetworkSpec, describe_tokenizer, restore_tokenizer
from loregym.devices import choose_device, in_bf16
from loregym.encoders import pieces
from loregym.encoders.features import LEXICAL_WIDTH, LexicalFeaturizer, Texts
from loregym.encoders.pieces import normalized
from loregym.encoders.pretrained import load_pretrained
from loregym.errors import LoregymError

# On a CPU, small batches waste less on padding and stay in the cache. A GPU wants large ones.
CPU_BATCH_PIECES = 768
GPU_BATCH_PIECES = 16_384

# Fields of a Hugging Face config.
_PER_LAYER_FIELDS = ("layer_types", "attention_window")
_ATTENTION_DROPOUT_FIELDS = ("attention_probs_dropout_prob", "attention_dropout")
_CODE_FIELDS = re.compile("_implementation|^auto_map$|^_name_or_path$")


class LexicalEncoder(nn.Module):
    """The lexical codes, behind the interface of `PretrainedEncoder`."""

    width = LEXICAL_WIDTH

    def remember(self, texts: Texts) -> None:
        """Do nothing, as the codes are quick to make."""

    def forward(self, texts: Texts, frozen_only: bool = False) -> Sequence[Tensor]:
        """A (tokens, width) tensor for each text."""
        codes = torch.as_tensor(LexicalFeaturizer().encode(texts))
        return codes.split([len(text) for text in texts])


class PretrainedEncoder(nn.Module):
    """A Hugging Face encoder whose lower layers are frozen, and whose upper ones are tuned.

    A piece is the mean of the frozen layers plus the output of the tuned ones. `remember` runs the
    frozen layers once for each training text, so that an epoch runs only the tuned ones.
    """

    def __init__(self, settings: TransformerSettings, spec: NetworkSpec) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        self.tokenizer = restore_tokenizer(spec.tokenizer or {})
        self.precision = settings.precision
        config = AutoConfig.for_model(**_without_code(spec.encoder))
        # On a CPU, torch's fused attention is no faster in fp32, and several times slower in bf16.
        attention = "eager" if choose_device(settings.device).type == "cpu" else None
        model = AutoModel.from_config(
            config, dtype=torch.float32, trust_remote_code=False, attn_implementation=attention
        )
        self.model = pieces.encoder_of(model).requires_grad_(False)
        self.width: int = config.hidden_size

        layers = _layers(self.model)
        first_tuned = len(layers) - _tuned_count(settings, len(layers))
        self._frozen = layers[:first_tuned]
        self._tuned = layers[first_tuned:]
        for layer in self._tuned:
            layer.requires_grad_(True)
        # By chunk, the frozen layers' mean and any tuned layers' input: (pieces, 1 or 2, width).
        self._remembered: dict[bytes, Tensor] = {}
        self._layers_give_tuples = False

    @torch.no_grad()
    def remember(self, texts: Texts) -> None:
        """Keep what the frozen layers give for these texts, if this model can skip layers."""
        self.model.eval()
        if self._can_skip_layers():
            with _replaced(self._tuned, self._layer_output):
                self._token_states(texts, self._read_and_remember)

    def forward(self, texts: Texts, frozen_only: bool = False) -> Sequence[Tensor]:
        """A (tokens, width) tensor for each text."""
        self.model.eval()
        tuned = bool(self._tuned) and not frozen_only
        # Scoring stays in fp32: in bf16 a sentence's events would depend on the rest of its batch.
        bf16 = tuned and self.training and self._trains_in_bf16
        for layer in self._tuned:
            layer.train(self.training)
        return self._token_states(texts, partial(self._read, tuned=tuned, bf16=bf16))

    def _token_states(self, texts: Texts, read: pieces.Read) -> Sequence[Tensor]:
        size = CPU_BATCH_PIECES if self.model.device.type == "cpu" else GPU_BATCH_PIECES
        states = pieces.token_states(self.tokenizer, self.model, texts, size, read)
        return states.split([len(text) for text in texts])

    def _read_and_remember(self, ids: Ints, lengths: list[int]) -> Tensor:
        frozen = self._frozen_part(pieces.hidden_states(self.model, ids, lengths))
        mean = normalized(pieces.layer_sum(frozen))
        kept = torch.stack((mean, frozen[-1]) if self._tuned else (mean,), 2)
        for key, states, length in zip(_chunk_keys(ids, lengths), kept, lengths, strict=True):
            self._remembered[key] = states[:length].clone()
        return mean

    def _read(self, ids: Ints, lengths: list[int], tuned: bool, bf16: bool) -> Tensor:
        """The state of each piece: (chunks, pieces, width)."""
        keys = _chunk_keys(ids, lengths)
        if not all(key in self._remembered for key in keys):
            with self._autocast(bf16):
                hidden = pieces.hidden_states(self.model, ids, lengths)
            mean = normalized(pieces.layer_sum(self._frozen_part(hidden)))
            return mean + normalized(hidden[-1]) if tuned else mean

        kept = pad_sequence([self._remembered[key] for key in keys], batch_first=True)
        mean = kept[:, :, 0]
        if not tuned:
            return mean
        frozen_output = self._layer_output(kept[:, :, 1])
        with self._autocast(bf16), _replaced(self._frozen, lambda _: frozen_output):
            hidden = pieces.hidden_states(self.model, ids, lengths)
        return mean + normalized(hidden[-1])

    def _frozen_part(self, hidden: Sequence[Tensor]) -> Sequence[Tensor]:
        return hidden[: len(hidden) - len(self._tuned)]

    def _autocast(self, bf16: bool) -> torch.autocast:
        return torch.autocast(self.model.device.type, torch.bfloat16, enabled=bf16)

    @cached_property
    def _trains_in_bf16(self) -> bool:
        if not in_bf16(self.precision, self.model.device.type):
            return False
        try:
            with self._autocast(bf16=True):
                pieces.probe(self.model)
        except RuntimeError:  # DeBERTa v1 masks with a number that bf16 cannot hold.
            logging.getLogger("loregym").warning(
                "A %s encoder cannot run in bf16, so it is tuned in fp32.",
                self.model.config.model_type,
            )
            return False
        return True

    def _can_skip_layers(self) -> bool:
        """Whether a layer hands the next one its (chunks, pieces, width) states and nothing else.

        T5's also hand on their position bias, XLNet's are transposed, and Longformer's are padded.
        """
        layers = self._frozen + self._tuned
        if not layers:
            return True
        outputs: list[Any] = []
        with layers[0].register_forward_hook(lambda _, __, output: outputs.append(output)):
            pieces.probe(self.model)
        if not outputs:  # SqueezeBERT calls its layers past their hooks.
            return False
        self._layers_give_tuples = isinstance(outputs[0], tuple)
        states, *extras = outputs[0] if self._layers_give_tuples else outputs[:1]
        plain = states.shape == (*pieces.PROBE_SHAPE, self.width)
        return plain and all(extra is None for extra in extras)

    def _layer_output(self, states: Tensor) -> Any:
        return (states, None) if self._layers_give_tuples else states


def _without_code(config: Any) -> Any:
    """A config can name a kernel or a class on the Hub, which transformers would import."""
    if not isinstance(config, dict):
        return config
    return {
        name: _without_code(value)
        for name, value in config.items()
        if not _CODE_FIELDS.search(str(name))
    }


def _layers(model: nn.Module) -> list[nn.Module]:
    """The model's stack of layers, or none if they share their weights, as ALBERT's do."""
    count = getattr(model.config, "num_hidden_layers", None)
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == count:
            return list(module)
    return []


def _tuned_count(settings: TransformerSettings, layers: int) -> int:
    if settings.tuned_layers is None:
        return math.ceil(layers / 3)
    if settings.tuned_layers > layers:
        raise LoregymError(
            f"tuned_layers={settings.tuned_layers}, but only {layers} layers of {settings.encoder} "
            "are kept and have weights of their own; see encoder_layers"
        )
    return settings.tuned_layers


@contextmanager
def _replaced(layers: Sequence[nn.Module], forward: Callable[[Tensor], Any]) -> Iterator[None]:
    """Run `forward` in place of these layers. Transformers has no way to run part of a model."""
    for layer in layers:
        layer.forward = lambda hidden_states, *_, **__: forward(hidden_states)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _chunk_keys(ids: Ints, lengths: Sequence[int]) -> list[bytes]:
    return [row[:length].tobytes() for row, length in zip(ids, lengths, strict=True)]


def fetch_encoder(settings: TransformerSettings) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """What the spec holds of the encoder, and its weights under their names in the network."""
    if settings.encoder == "lexical":
        return {}, {}
    tokenizer, model = load_pretrained(settings.encoder, "AutoModel")
    pieces.check_encoder(tokenizer, model, settings.encoder)
    _keep_lowest_layers(model.config, settings)
    config = _without_code(model.config.to_dict())
    # Dropout on attention rules out the fused kernel, and costs a fifth of the time.
    config |= {name: 0.0 for name in _ATTENTION_DROPOUT_FIELDS if name in config}
    state = pieces.encoder_of(model).state_dict()
    weights = {f"encoder.model.{name}": weight for name, weight in state.items()}
    return {"tokenizer": describe_tokenizer(tokenizer), "encoder": config}, weights


def _keep_lowest_layers(config: Any, settings: TransformerSettings) -> None:
    total = config.num_hidden_layers
    kept = settings.encoder_layers or math.ceil(total * 3 / 4)
    if kept > total:
        raise LoregymError(f"encoder_layers={kept}, but {settings.encoder} has {total}")
    config.num_hidden_layers = kept
    for name in _PER_LAYER_FIELDS:
        values = getattr(config, name, None)
        if isinstance(values, list):
            setattr(config, name, values[:kept])

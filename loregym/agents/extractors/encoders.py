"""The transformer agent's token features: from a pretrained encoder, or the lexical codes."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from loregym.agents.extractors.adapters import add_adapters
from loregym.agents.extractors.batches import Ints
from loregym.agents.extractors.network import NetworkSpec, describe_tokenizer, restore_tokenizer
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.extractors.state_file import StateFile
from loregym.devices import choose_device, in_bf16
from loregym.encoders import int8, pieces
from loregym.encoders.features import LEXICAL_WIDTH, LexicalFeaturizer, Texts
from loregym.encoders.pieces import normalized
from loregym.encoders.pretrained import load_pretrained
from loregym.errors import LoregymError

if TYPE_CHECKING:  # transformers is slow to import, and lexical features do not need it.
    from transformers import PreTrainedConfig

# On a CPU, small batches waste less on padding and stay in the cache. A GPU wants large ones.
CPU_BATCH_PIECES = 768
GPU_BATCH_PIECES = 16_384
LENGTH_STEP = 16  # in pieces

# Fields of a Hugging Face config.
_PER_LAYER_FIELDS = ("layer_types", "attention_window")
_ATTENTION_DROPOUT_FIELDS = ("attention_probs_dropout_prob", "attention_dropout")
_CODE_FIELDS = re.compile("_implementation|^auto_map$|^_name_or_path$")


class LexicalEncoder(nn.Module):
    """Gives the lexical features, which need no model, as `PretrainedEncoder` gives its own."""

    width = LEXICAL_WIDTH

    def precompute(self, texts: Texts, to_train_on: bool = False) -> None:
        """Do nothing, as the codes are quick to make."""

    def set_int8(self, wanted: bool) -> bool:
        """Tell that the codes have no use for int8."""
        return False

    def forward(self, texts: Texts, frozen_only: bool = False) -> Sequence[Tensor]:
        """Return a (tokens, width) tensor for each text."""
        codes = torch.as_tensor(LexicalFeaturizer().encode(texts))
        return codes.split([len(text) for text in texts])


class PretrainedEncoder(nn.Module):
    """A Hugging Face encoder whose lower layers are frozen, and whose upper ones are tuned.

    A word piece's state is the mean of the frozen layers plus the output of the tuned ones.
    `precompute` runs the frozen layers once for each training text, so that an epoch runs only the
    tuned ones.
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
        self._frozen_layers = layers[:first_tuned]
        self._tuned_layers = layers[first_tuned:]
        for layer in self._tuned_layers:
            # GPT-2's layers hold no `nn.Linear`, and so are tuned whole.
            is_adapted = settings.adapter_rank and add_adapters(layer, settings.adapter_rank)
            if not is_adapted:
                layer.requires_grad_(True)
        # By chunk, the frozen layers' mean and any tuned layers' input: (pieces, 1 or 2, width).
        self._precomputed = StateFile()
        self._layers_give_tuples = False

    @torch.no_grad()
    def precompute(self, texts: Texts, to_train_on: bool = False) -> None:
        """Keep what the frozen layers give for these texts, if this model can skip layers."""
        self.model.eval()
        if not texts or not self._can_skip_layers():
            return
        bf16 = to_train_on and self._trains_in_bf16
        batches = pieces.piece_batches(self.tokenizer, self.model, texts, self._batch_pieces)
        with _replace_forward(self._tuned_layers, self._layer_output):
            for ids, lengths, _ in batches:
                self._precompute_pieces(ids, lengths, bf16)

    def forward(self, texts: Texts, frozen_only: bool = False) -> Sequence[Tensor]:
        """Return a (tokens, width) tensor for each text. `frozen_only` omits the tuned layers."""
        self.model.eval()
        tuned = bool(self._tuned_layers) and not frozen_only
        # Scoring stays in fp32: in bf16 a sentence's events would depend on the rest of its batch.
        bf16 = tuned and self.training and self._trains_in_bf16
        for layer in self._tuned_layers:
            layer.train(self.training)
        return self._token_states(texts, partial(self._piece_states, tuned=tuned, bf16=bf16))

    def set_int8(self, wanted: bool) -> bool:
        """Go into int8 where that is faster, or come out of it. Tell whether it is now in int8."""
        if not wanted:
            if int8.is_quantized(self.model):
                int8.dequantize(self.model)
                self.model.set_attn_implementation("eager")
            return False
        pieces.quantize(self.tokenizer, self.model)
        if not int8.is_quantized(self.model):
            return False
        # With the linear layers so quick, fused attention is worth a tenth of the time.
        self.model.set_attn_implementation(self.model.get_correct_attn_implementation(None))
        return True

    @property
    def _batch_pieces(self) -> int:
        return CPU_BATCH_PIECES if self.model.device.type == "cpu" else GPU_BATCH_PIECES

    def _token_states(self, texts: Texts, encode: pieces.PieceEncoder) -> Sequence[Tensor]:
        states = pieces.token_states(self.tokenizer, self.model, texts, self._batch_pieces, encode)
        return states.split([len(text) for text in texts])

    def _precompute_pieces(self, ids: Ints, lengths: list[int], bf16: bool) -> None:
        frozen = self._frozen_part(self._hidden_states(ids, lengths, bf16))
        mean = normalized(pieces.layer_sum(frozen))
        parts = (mean, frozen[-1].float()) if self._tuned_layers else (mean,)
        kept = torch.stack(parts, 2)  # (chunks, pieces, 1 or 2, width)
        if bf16:
            kept = kept.bfloat16()
        for key, states, length in zip(_chunk_keys(ids, lengths), kept, lengths, strict=True):
            self._precomputed[key] = states[:length]

    def _piece_states(self, ids: Ints, lengths: list[int], tuned: bool, bf16: bool) -> Tensor:
        """The state of each piece: (chunks, pieces, width)."""
        keys = _chunk_keys(ids, lengths)
        if not all(key in self._precomputed for key in keys):
            hidden = self._hidden_states(ids, lengths, bf16)
            mean = normalized(pieces.layer_sum(self._frozen_part(hidden)))
            return mean + normalized(hidden[-1]) if tuned else mean

        stored = [self._precomputed[key].to(self.model.device, torch.float32) for key in keys]
        kept = pad_sequence(stored, batch_first=True)
        # Even the longest chunk may be padded.
        kept = nn.functional.pad(kept, (0, 0, 0, 0, 0, ids.shape[1] - kept.shape[1]))
        mean = kept[:, :, 0]
        if not tuned:
            return mean
        with _replace_forward(self._frozen_layers, partial(self._stored_output, kept[:, :, 1])):
            hidden = self._hidden_states(ids, lengths, bf16)
        return mean + normalized(hidden[-1])

    def _hidden_states(self, ids: Ints, lengths: list[int], bf16: bool) -> Sequence[Tensor]:
        """The embeddings and each layer's output, each (chunks, pieces, width)."""
        if not bf16:
            return pieces.hidden_states(self.model, ids, lengths)
        # Each new shape compiles its own bf16 kernels, so long chunks are padded to few lengths.
        longest = ids.shape[1]
        padding = -longest % LENGTH_STEP if longest > 4 * LENGTH_STEP else 0
        padding = min(padding, pieces.chunk_size(self.tokenizer, self.model) - longest)
        padded = np.pad(
            ids, ((0, 0), (0, padding)), constant_values=self.tokenizer.pad_token_id or 0
        )
        with self._autocast(bf16):
            hidden = pieces.hidden_states(self.model, padded, lengths)
        return [states[:, :longest] for states in hidden]

    def _stored_output(self, stored: Tensor, inputs: Tensor) -> Any:
        """What a frozen layer hands on: the stored states, padded as its inputs are."""
        padding = inputs.shape[1] - stored.shape[1]
        return self._layer_output(nn.functional.pad(stored, (0, 0, 0, padding)))

    def _frozen_part(self, hidden: Sequence[Tensor]) -> Sequence[Tensor]:
        return hidden[: len(hidden) - len(self._tuned_layers)]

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
        layers = self._frozen_layers + self._tuned_layers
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
    """Drop the fields that can name a kernel or a class on the Hub, which would be imported."""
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
def _replace_forward(
    layers: Sequence[nn.Module], forward: Callable[[Tensor], Any]
) -> Iterator[None]:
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
    """Return the encoder's fields of the spec, and its weights as the network names them."""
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


def _keep_lowest_layers(config: "PreTrainedConfig", settings: TransformerSettings) -> None:
    total = config.num_hidden_layers
    kept = settings.encoder_layers or math.ceil(total * 3 / 4)
    if kept > total:
        raise LoregymError(f"encoder_layers={kept}, but {settings.encoder} has {total}")
    config.num_hidden_layers = kept
    for name in _PER_LAYER_FIELDS:
        values = getattr(config, name, None)
        if isinstance(values, list):
            setattr(config, name, values[:kept])

"""Where the transformer agent's token features come from: a pretrained encoder, or the lexical codes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from loregym.agents.extractors.blueprint import Blueprint, describe_tokenizer, restore_tokenizer
from loregym.agents.extractors.settings import TransformerSettings
from loregym.envs import pieces
from loregym.envs.features import Featurizer, LexicalFeaturizer, Texts
from loregym.errors import LoregymError
from loregym.pretrained import load_pretrained

# On a CPU, small batches waste less on padding and stay in the cache. A GPU wants large ones.
BATCH_PIECES = {"cpu": 768}
GPU_BATCH_PIECES = 16_384


def frozen_features(featurizer: Featurizer, texts: Texts) -> Sequence[Tensor]:
    """A (tokens, width) tensor for each text."""
    return torch.as_tensor(featurizer.encode(texts)).split([len(text) for text in texts])


class LexicalEncoder(nn.Module):
    width = LexicalFeaturizer().encode([[""]]).shape[1]

    def remember(self, texts: Texts) -> None:
        """The codes are quick to make."""

    def forward(self, texts: Texts) -> Sequence[Tensor]:
        return frozen_features(LexicalFeaturizer(), texts)


class PretrainedEncoder(nn.Module):
    def __init__(self, settings: TransformerSettings, blueprint: Blueprint) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        assert blueprint.encoder and blueprint.tokenizer
        self.tokenizer, self.precision = restore_tokenizer(blueprint.tokenizer), settings.precision
        config = AutoConfig.for_model(**blueprint.encoder)
        self.model = pieces.encoder_of(
            AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        )
        self.width: int = config.hidden_size
        self.tuned = settings.encoder_learning_rate > 0
        self.model.requires_grad_(self.tuned)
        # Most pieces never occur in training, and updating the table would be a tenth of the work.
        self.model.get_input_embeddings().requires_grad_(False)
        self._remembered: dict[Sequence[str], Tensor] = {}

    def remember(self, texts: Texts) -> None:
        if not self.tuned:
            self._remembered = dict(zip(texts, self._encode(texts), strict=True))

    def forward(self, texts: Texts) -> Sequence[Tensor]:
        if all(text in self._remembered for text in texts):
            return [self._remembered[text] for text in texts]
        return self._encode(texts)

    def _encode(self, texts: Texts) -> Sequence[Tensor]:
        learning, device = self.training and self.tuned, self.model.device.type
        self.model.train(learning)
        # Scoring stays in fp32: in bf16 a sentence's events would depend on the others in its batch.
        half = learning and (self.precision == "bf16" or (self.precision == "auto" and _has_bf16(device)))
        with torch.autocast(device, torch.bfloat16, half):
            size = BATCH_PIECES.get(device, GPU_BATCH_PIECES)
            states = pieces.token_states(self.tokenizer, self.model, texts, size)
        return states.split([len(text) for text in texts])


def _has_bf16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def fetch_encoder(settings: TransformerSettings) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """What the blueprint holds of the encoder, and its weights under their names in the network."""
    if settings.encoder == "lexical":
        return {}, {}
    tokenizer, model = load_pretrained(settings.encoder, "AutoModel")
    pieces.check_tokenizer(tokenizer, settings.encoder)
    config = model.config
    if layers := settings.encoder_layers:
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
        for name, value in config.to_dict().items()
        if name not in ("_name_or_path", "auto_map")
    }
    weights = {f"encoder.model.{name}": w for name, w in pieces.encoder_of(model).state_dict().items()}
    return {"tokenizer": describe_tokenizer(tokenizer), "encoder": described}, weights

"""Hugging Face models by name or folder: loading one, and telling its weights from others."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loregym.errors import LoregymError

if TYPE_CHECKING:  # transformers is slow to import.
    from transformers import PreTrainedTokenizerBase

_NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"


def load_pretrained(name: str, auto_class: str, dtype: str = "float32") -> tuple[Any, Any]:
    """Load the tokenizer and the model, in evaluation mode and on the CPU.

    `auto_class` names a class of transformers, such as `AutoModel`.
    """
    import torch
    import transformers

    # Load the commit that `fingerprint` names, so that a cache key matches the weights.
    path = name
    revision = None
    if not Path(name).is_dir():
        path, revision = _commit(name)
    source = {"trust_remote_code": False, "revision": revision}
    with _loading(name):
        config, tokenizer = _config_and_tokenizer(path, source)
        _check_vocabulary(tokenizer)
        model, report = getattr(transformers, auto_class).from_pretrained(
            path, config=config, dtype=getattr(torch, dtype), output_loading_info=True, **source
        )
    missing = [key for key in report["missing_keys"] if not key.startswith("pooler.")]
    if missing:
        logging.getLogger("loregym").warning(
            "%s lacks %d weights, such as %s; they are random.", name, len(missing), min(missing)
        )
    return tokenizer, model.eval()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Keep transformers quiet and its requests to downloads, and name the model in any error."""
    import transformers

    transformers.logging.disable_progress_bar()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Its report of unused heads would fill the screen.
    # Given only .bin weights, it would ask the Hub to open a pull request that converts them.
    conversion = os.environ.get(_NO_CONVERSION)
    os.environ[_NO_CONVERSION] = "1"
    try:
        yield
    except Exception as error:  # The Hub, tokenizers and safetensors have no common class of error.
        raise _unavailable(name, error) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        if conversion is None:
            os.environ.pop(_NO_CONVERSION, None)
        else:
            os.environ[_NO_CONVERSION] = conversion


def _config_and_tokenizer(path: str, source: dict[str, Any]) -> tuple[Any, Any]:
    from transformers import AutoConfig, AutoTokenizer, BertConfig, PreTrainedConfig

    fields, _ = PreTrainedConfig.get_config_dict(path, revision=source["revision"])
    if not _is_original_bert(fields):
        config = AutoConfig.from_pretrained(path, **source)
        return config, AutoTokenizer.from_pretrained(path, **source)
    config = BertConfig.from_dict(fields)
    tokenizer = AutoTokenizer.from_pretrained(path, config=config, **source)
    # This format does not record the case, and transformers takes it to be lower.
    cased = any(piece.isascii() and piece.istitle() for piece in _ordinary_pieces(tokenizer))
    if cased:
        tokenizer = AutoTokenizer.from_pretrained(
            path, config=config, do_lower_case=False, **source
        )
    return config, tokenizer


def _is_original_bert(config: dict[str, Any]) -> bool:
    """Whether a config is in the format of Google's BERT release, as BioBERT's is."""
    architectures = config.get("architectures") or []
    return (
        "model_type" not in config
        and config.get("type_vocab_size") == 2
        and all(architecture.startswith("Bert") for architecture in architectures)
    )


def _ordinary_pieces(tokenizer: "PreTrainedTokenizerBase") -> set[str]:
    special = {*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens}
    return set(tokenizer.get_vocab()) - special


def _check_vocabulary(tokenizer: "PreTrainedTokenizerBase") -> None:
    """Given no tokenizer files, transformers makes a tokenizer that knows no word."""
    if len(_ordinary_pieces(tokenizer)) <= 1:  # T5's empty tokenizer has a piece for the space.
        raise ValueError(
            "its tokenizer files are missing or empty, so every word would be unknown; "
            "save them beside the weights with tokenizer.save_pretrained(FOLDER)"
        )


def fingerprint(name: str) -> str:
    """Return a cache key for the model: the Hub's commit, or a hash of its files."""
    source = Path(name)
    if not source.exists():
        return "@".join(_commit(name))
    digest = hashlib.sha256()
    try:
        paths = sorted(source.iterdir()) if source.is_dir() else [source]
        for path in filter(Path.is_file, paths):
            with path.open("rb") as file:
                content_digest = hashlib.file_digest(file, "sha256").digest()
            digest.update(path.name.encode() + content_digest)
    except OSError as error:
        raise _unavailable(name, error) from error
    return digest.hexdigest()


def pinned(name: str) -> str:
    """Return a name that means the same model later and from another working folder."""
    return str(Path(name).resolve()) if Path(name).exists() else fingerprint(name)


def _commit(name: str) -> tuple[str, str]:
    """The repository and the commit of `owner/model` or `owner/model@revision`."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, _, revision = name.partition("@")
    try:
        config = try_to_load_from_cache(repository, "config.json", revision=revision or None)
        if not isinstance(config, str):
            config = hf_hub_download(repository, "config.json", revision=revision or None)
    except Exception as error:
        raise _unavailable(name, error) from error
    return repository, Path(config).parent.name


def _unavailable(name: str, error: Exception) -> LoregymError:
    cause = first_line(error)
    return LoregymError(
        f"cannot load the model {name!r} (give a Hugging Face name or a folder): {cause}"
    )


def first_line(error: Exception) -> str:
    """Return the cause alone, without the advice that Hugging Face's libraries add below it."""
    return str(error).strip().partition("\n")[0]

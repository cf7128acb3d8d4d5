"""Hugging Face models by name or folder: loading one, and telling one set of weights from another."""

import hashlib
import logging
from pathlib import Path
from typing import Any

from loregym.errors import LoregymError


def load_pretrained(name: str, auto_class: str) -> tuple[Any, Any]:
    """The tokenizer and the model, in evaluation mode and on the CPU.

    `auto_class` names a class of transformers, such as `AutoModel`.
    """
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    # The commit that `fingerprint` names, so that what is cached under that key came from these weights.
    path, revision = (name, None) if Path(name).is_dir() else _commit(name)
    source = {"trust_remote_code": False, "revision": revision}
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Its report of unused heads would fill the screen.
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(path, **source)
        model, report = getattr(transformers, auto_class).from_pretrained(
            path, dtype=torch.float32, output_loading_info=True, **source
        )
    except (
        Exception
    ) as error:  # The hub, tokenizers and safetensors share no base class for their errors.
        raise _unavailable(name, error) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        logging.getLogger("loregym").warning(
            "%s lacks %d weights, such as %s; they are random.", name, len(missing), missing[0]
        )
    return tokenizer, model.eval()


def fingerprint(name: str) -> str:
    """A cache key for the model: the hub's commit, or a hash of its file or files. Loads no weights."""
    if (source := Path(name)).exists():
        digest = hashlib.sha256()
        for path in (
            sorted(path for path in source.iterdir() if path.is_file())
            if source.is_dir()
            else [source]
        ):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()
    return "@".join(_commit(name))


def pinned(name: str) -> str:
    """A name that means the same model later and from another working folder."""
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
    cause = str(error).strip().partition("\n")[0]
    return LoregymError(
        f"cannot load the model {name!r} (give a Hugging Face name or a folder): {cause}"
    )

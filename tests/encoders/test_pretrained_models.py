"""Models of several architectures and in several formats. They are tiny, with random weights."""

import hashlib
import json
import os
import string
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
import transformers

from loregym import LoregymError
from loregym.agents.extractors.encoders import PretrainedEncoder, fetch_encoder
from loregym.agents.extractors.network import NetworkSpec
from loregym.agents.extractors.paper_inputs import fetch_vectors
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.weights import unprefixed
from loregym.encoders import pieces
from loregym.encoders.features import load_featurizer
from loregym.encoders.pretrained import load_pretrained

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY = [*SPECIAL, "Ada", "ada", "hired", *string.ascii_lowercase]
TEXTS = [("Ada", "hired", "b"), ("c",), ("d", "hired") * 20]
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "vocab_size": len(VOCABULARY),
    "pad_token_id": 0,
}
EXTRA_FIELDS = {
    "longformer": {"attention_window": 16},
    "xlnet": {"d_model": 16, "d_inner": 16, "n_head": 2},
    "squeezebert": {"embedding_size": 16},
    "t5": {"num_decoder_layers": 1, "d_ff": 16},
}


def save_weights(folder, kind, **fields):
    config = transformers.AutoConfig.for_model(kind, **SIZES | EXTRA_FIELDS.get(kind, {}) | fields)
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    return model


def save_model(folder, kind, **fields):
    vocabulary = {piece: i for i, piece in enumerate(VOCABULARY)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    return save_weights(folder, kind, **fields)


def save_biobert(folder):
    """BioBERT's files: a config with no model_type, a cased vocab.txt and .bin weights."""
    model = save_weights(folder, "bert")
    (folder / "model.safetensors").unlink()
    weights = {f"bert.{name}": weight for name, weight in model.state_dict().items()}
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "config.json").write_text(json.dumps(SIZES | {"type_vocab_size": 2}))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    return model


def agents_encoder(folder, **settings):
    settings = TransformerSettings(encoder=str(folder), **settings)
    spec_fields, weights = fetch_encoder(settings)
    stored = json.dumps({"words": [], "radius": 1, **spec_fields})
    encoder = PretrainedEncoder(settings, NetworkSpec.model_validate_json(stored))
    missing = encoder.load_state_dict(unprefixed("encoder", weights), strict=False).missing_keys
    assert all(name.endswith((".down", ".up")) for name in missing)
    return encoder.eval()


@pytest.fixture(params=["biobert", "longformer", "xlnet", "deberta", "squeezebert"])
def model(request, tmp_path):
    if request.param == "biobert":
        return save_biobert(tmp_path)
    return save_model(tmp_path, request.param)


def test_an_envs_features_are_the_mean_of_the_models_layers(model, tmp_path):
    ids = [VOCABULARY.index(piece) for piece in ("[CLS]", *TEXTS[0], "[SEP]")]
    with torch.no_grad():
        layers = torch.cat(model(torch.tensor([ids]), output_hidden_states=True).hidden_states)
    expected = torch.layer_norm(torch.layer_norm(layers, [16]).mean(0), [16])[1:-1]
    features = load_featurizer(str(tmp_path)).encode([*TEXTS, ("e",) * 600])
    np.testing.assert_allclose(features[:3], expected, atol=0.01)
    np.testing.assert_allclose(features.std(1), 1, atol=0.01)


def test_the_transformer_agent_tunes_the_model_when_asked_for_bf16(model, tmp_path):
    encoder = agents_encoder(tmp_path, precision="bf16")
    afresh = torch.cat(encoder(TEXTS))
    encoder.precompute(TEXTS)
    torch.testing.assert_close(torch.cat(encoder(TEXTS)), afresh)
    states = torch.cat(encoder.train()(TEXTS))
    (states * torch.rand_like(states)).sum().backward()
    gradients = [weight.grad for weight in encoder.parameters() if weight.grad is not None]
    assert 0 < torch.nn.utils.get_total_norm(gradients) < torch.inf


def test_longformers_own_padding_counts_towards_a_batch(tmp_path):
    save_model(tmp_path, "longformer")
    tokenizer, model = load_pretrained(str(tmp_path), "AutoModel")
    shapes = []
    model.embeddings.register_forward_hook(lambda _, __, output: shapes.append(output.shape[:2]))
    pieces.token_states(tokenizer, model, [("a",)] * 8, batch_pieces=64)
    assert shapes == [(4, 16), (4, 16)]


USES = {
    "features": lambda folder: load_featurizer(str(folder)).encode(TEXTS),
    "transformer": agents_encoder,
    "vectors": lambda folder: fetch_vectors(str(folder)),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("kind", ["bert", "roberta", "t5"])
def test_a_folder_without_tokenizer_files_is_refused(tmp_path, kind, use):
    save_weights(tmp_path, kind)
    with pytest.raises(LoregymError, match=f"{tmp_path}.*tokenizer files are missing"):
        USES[use](tmp_path)


@pytest.mark.parametrize("use", USES)
def test_another_models_tokenizer_is_refused(tmp_path, use):
    save_model(tmp_path, "bert", vocab_size=10)
    with pytest.raises(LoregymError, match="34 pieces, and the model only 10"):
        USES[use](tmp_path)


@pytest.mark.parametrize("use", ["features", "transformer"])
@pytest.mark.parametrize("kind", ["vit", "canine"])
def test_a_model_without_a_state_for_each_piece_is_refused_by_name(tmp_path, kind, use):
    save_model(tmp_path, kind)
    with pytest.raises(LoregymError, match=f"a {kind} model, cannot serve as an encoder"):
        USES[use](tmp_path)


@pytest.fixture
def hub(tmp_path):
    """A Hub on the loopback interface with one repository, which has only .bin weights."""
    repository = tmp_path / "repository"
    save_biobert(repository)
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.command, self.path))
            file = repository / self.path.rpartition("/")[2]
            found = "/resolve/" in self.path and file.is_file()
            content = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            if not found:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


@pytest.mark.slow
def test_bin_weights_are_downloaded_and_no_conversion_is_asked_for(hub, tmp_path):
    address, requests = hub
    script = "import loregym.encoders.pretrained as p; p.load_pretrained('lab/bio', 'AutoModel')"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    variables |= {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "home"), "no_proxy": "*"}
    subprocess.run([sys.executable, "-c", script], env=variables, check=True)
    assert ("GET", f"/lab/bio/resolve/{'a' * 40}/pytorch_model.bin") in requests
    # A conversion begins by asking whether the repository is private.
    assert ("GET", "/api/models/lab/bio") not in requests

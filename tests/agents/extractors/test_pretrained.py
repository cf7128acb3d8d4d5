"""Real pretrained weights: the transformer agent's encoder, and the paper agent's vectors."""

import json
import shutil
import struct

import pytest
import torch
import transformers
from safetensors.torch import load_file

import loregym
from loregym.agents.extractors.encoders import PretrainedEncoder, fetch_encoder
from loregym.agents.extractors.network import network_spec
from loregym.agents.extractors.paper_inputs import WordVectors, fetch_vectors
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.weights import unprefixed
from loregym.encoders.features import load_featurizer
from loregym.encoders.pretrained import load_pretrained
from loregym.training.configuration import Request, new_config

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
KINDS = ["roberta", "distilbert", "mpnet", "deberta-v2", "modernbert", "t5", "gpt2", "albert"]
TEXTS = [("Ada", "attacked", "[SEP]", "naïvely", "\u200b"), ("Bo",), ("word", "pieces") * 300]


def encoder(name, **settings):
    settings = TransformerSettings(encoder=name, **settings)
    spec_fields, weights = fetch_encoder(settings)
    built = PretrainedEncoder(settings, network_spec([], **spec_fields))
    built.load_state_dict(unprefixed("encoder", weights), strict=False)
    return built.eval()


@pytest.mark.slow
def test_a_frozen_encoder_gives_the_envs_features():
    agents = torch.cat(encoder(MINILM, encoder_layers=6, tuned_layers=0)(TEXTS[:2]))
    # The agent scales each piece before taking a token's mean, so only one-piece tokens agree.
    envs = torch.tensor(load_featurizer(MINILM).encode(TEXTS[:2]))
    assert torch.allclose(agents[[0, 1, 5]], envs[[0, 1, 5]], atol=0.02)


@pytest.fixture(scope="module")
def tiny_models(tmp_path_factory):
    """Other architectures, with random weights and MiniLM's tokenizer."""
    tokenizer, _ = load_pretrained(MINILM, "AutoModel")
    folder = tmp_path_factory.mktemp("models")
    shape = {
        "hidden_size": 16,
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
        "vocab_size": len(tokenizer),
    }
    for kind in KINDS:
        extra = {"num_layers": 3} if kind == "t5" else {}
        config = transformers.AutoConfig.for_model(
            kind, **shape, **extra, intermediate_size=16, pad_token_id=0
        )
        transformers.AutoModel.from_config(config).save_pretrained(folder / kind)
        tokenizer.save_pretrained(folder / kind)
    return folder


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_precomputing_the_frozen_layers_changes_nothing(tiny_models, kind):
    built = encoder(str(tiny_models / kind))
    texts = [text[:40] for text in TEXTS]
    afresh = [torch.cat(built(texts, frozen_only)) for frozen_only in (False, True)]
    built.precompute(texts)
    for frozen_only, expected in zip((False, True), afresh, strict=True):
        assert torch.allclose(torch.cat(built(texts, frozen_only)), expected, atol=1e-4)
    if kind != "albert":  # Its layers share their weights, so none is tuned.
        states = torch.cat(built.train()(texts))
        (states * torch.rand_like(states)).sum().backward()
        assert any(weight.grad is not None and weight.grad.any() for weight in built.parameters())


def test_a_text_longer_than_the_encoders_window_is_read_whole():
    built = encoder(MINILM, encoder_layers=1, tuned_layers=1)
    states = built(TEXTS)
    assert [len(tokens) for tokens in states] == [5, 1, 600]
    assert states[2].std(1).min() > 0.9
    assert not states[0][4].any()  # It has no pieces.


@pytest.mark.parametrize(("precision", "rank"), [("fp32", 0), ("bf16", 8)])
@pytest.mark.slow
def test_the_top_layer_is_tuned_and_the_run_needs_no_model(fit, tmp_path, precision, rank):
    source = tmp_path / "model"
    for part in load_pretrained(MINILM, "AutoModel"):
        part.save_pretrained(source)
    original = load_file(source / "model.safetensors")
    settings = {
        "encoder": str(source),
        "encoder_layers": 2,
        "tuned_layers": 1,
        "precision": precision,
        "adapter_rank": rank,
    }
    fit(tmp_path / "run", "transformer", settings=settings | {"epochs": 3})
    shutil.rmtree(source)

    assert loregym.evaluate(tmp_path / "run", split="test")["AC+"]["f1"] >= 95
    tuned, frozen = (
        unprefixed("network.encoder.model", load_file(tmp_path / "run" / f"{name}.safetensors"))
        for name in ("best", "frozen")
    )
    assert {name.split(".")[2] for name in tuned} == {"1"}
    layer = "encoder.layer.1.output.dense"
    if rank:
        assert tuned[f"{layer}.up"].any()
    else:
        assert not torch.equal(tuned[f"{layer}.weight"], original[f"{layer}.weight"])
    assert all(torch.equal(weight, original[name]) for name, weight in frozen.items())


@pytest.mark.slow
def test_a_stored_network_is_checked_and_names_no_code(fit, tiny_models, tmp_path):
    fit(
        tmp_path,
        "transformer",
        "supervised",
        {"encoder": str(tiny_models / "roberta"), "epochs": 1},
    )
    path = tmp_path / "network.json"
    scores = loregym.evaluate(tmp_path)
    stored = json.loads(path.read_text())
    path.write_text(
        json.dumps(stored | {"encoder": stored["encoder"] | {"attn_implementation": "planted"}})
    )
    assert loregym.evaluate(tmp_path) == scores
    for damage in (
        {"tokenizer": None},
        {"words": []},
        {"radius": -1},
        {"encoder": {"model_type": "future"}},
    ):
        path.write_text(json.dumps(stored | damage))
        with pytest.raises(loregym.LoregymError, match=r"network\.json"):
            loregym.evaluate(tmp_path)


def test_phees_choice_of_layers_goes_with_its_own_encoder():
    config = new_config(
        Request("EventExtraction-v0", env_arguments={"corpus": "phee:2", "encoder": MINILM})
    )
    assert (config.settings.encoder_layers, config.settings.tuned_layers) == (None, None)


def test_more_layers_than_the_model_has_are_refused():
    with pytest.raises(loregym.LoregymError, match="has 6"):
        encoder(MINILM, encoder_layers=7)


def vectors_of(source):
    spec_fields, table = fetch_vectors(str(source))
    vectors = WordVectors(network_spec([], **spec_fields))
    vectors.table.data = table
    return vectors


ROWS = {"hired": (1.0, -1.0), "Café": (-3.0, 3.0)}
TEXT = "2 2\nhired 1 -1\nCafé -3 3\n"
BINARY = b"2 2\n" + b"".join(
    word.encode() + b" " + struct.pack("<2f", *row) + b"\n" for word, row in ROWS.items()
)


@pytest.mark.parametrize(
    ("name", "content"),
    [("v.txt", TEXT.encode()), ("v.vec", TEXT.replace("\n", " \r\n").encode()), ("v.bin", BINARY)],
    ids=["text", "crlf", "binary"],
)
def test_word2vec_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    found = vectors_of(tmp_path / name)(["Hired", "Café", "unknown"])
    assert torch.allclose(found, torch.tensor([[1.0, -1], [-1, 1], [0, 0]]), atol=1e-4)


@pytest.mark.parametrize(
    "content", [b"", b"hired 1 -1\n", b"3 2\nhired 1 -1\n", b"1 2\nhired 1 nan\n", BINARY]
)
def test_a_bad_word2vec_file_is_named(tmp_path, content):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(loregym.LoregymError, match=r"bad\.txt: "):
        fetch_vectors(str(tmp_path / "bad.txt"))


def test_a_models_table_gives_a_word_the_mean_of_its_pieces():
    tokenizer, model = load_pretrained(MINILM, "AutoModel")
    pieces = tokenizer.convert_tokens_to_ids(tokenizer.tokenize("hepatotoxicity"))
    mean = model.get_input_embeddings().weight[pieces].mean(0)
    assert len(pieces) > 1
    assert (
        torch.cosine_similarity(vectors_of(MINILM)(["hepatotoxicity"])[0], mean - mean.mean(), 0)
        > 0.9999
    )


def test_the_papers_agent_keeps_its_vectors_in_the_run(fit, parser, tmp_path):
    (tmp_path / "v.txt").write_text(TEXT, encoding="utf-8")
    fit(tmp_path / "run", "paper", "supervised", {"encoder": str(tmp_path / "v.txt"), "epochs": 3})
    (tmp_path / "v.txt").unlink()
    assert loregym.evaluate(tmp_path / "run")["AC+"]["f1"] >= 95

import gymnasium as gym
import numpy as np
import pytest
import torch
import transformers

import loregym
from loregym.encoders.features import load_featurizer
from loregym.encoders.pretrained import load_pretrained, pinned

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def test_lexical_features_share_parts_between_related_words():
    killed, again, killing, table = load_featurizer("lexical").encode(
        [["killed"], [], ["killed", "killing", "table"]]
    )
    assert np.array_equal(killed, again)
    assert killed @ killing > killed @ table


def test_a_token_is_the_mean_of_its_pieces_and_layers():
    tokenizer, model = load_pretrained(MINILM, "AutoModel")
    assert tokenizer.tokenize("take paclitaxel")[:2] == ["take", "pac"]
    with torch.no_grad():
        inputs = tokenizer("take paclitaxel", return_tensors="pt").to(model.device)
        layers = torch.cat(model(**inputs, output_hidden_states=True).hidden_states).cpu()
    pieces = torch.layer_norm(layers, [384]).mean(0)
    expected = torch.layer_norm(torch.stack([pieces[1], pieces[2:-1].mean(0)]), [384])
    features = load_featurizer(MINILM).encode(
        [["a", "longer", "text", "to", "pad", "the", "next"], ["take", "paclitaxel"]]
    )
    np.testing.assert_allclose(features[7:], expected, atol=0.02)


def test_text_past_the_encoders_window_is_read_whole():
    features = load_featurizer(MINILM).encode(
        [["word"] * 1200 + ["cat"], ["cat", " ", "", "[SEP]"], []]
    )
    assert features.shape == (1205, 384)
    np.testing.assert_allclose(features[:1202].std(1), 1, atol=0.01)
    assert features[1200] @ features[1201] > 2 * features[1199] @ features[1201]
    assert not features[1202:1204].any()
    assert features[1204].any()


@pytest.mark.slow
def test_features_are_cached_by_text_and_weights_and_a_damaged_cache_is_mended(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "cache"))
    tokenizer, _ = load_pretrained(MINILM, "AutoModel")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    torch.manual_seed(0)
    model = transformers.BertModel(transformers.BertConfig(num_hidden_layers=1, **sizes))
    folder = str(tmp_path / "model")
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    first = load_featurizer(folder).encode([["a", "cat"]])
    with monkeypatch.context() as patch:
        patch.delattr("loregym.encoders.features.load_pretrained")
        assert np.array_equal(load_featurizer(folder).encode([["a", "cat"]]), first)

    (stored,) = (tmp_path / "cache" / "features").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    assert np.array_equal(load_featurizer(folder).encode([["a", "cat"]]), first)
    assert load_featurizer(folder).encode([["a cat"]]).shape == (1, 16)
    model.embeddings.word_embeddings.weight.data.neg_()
    model.save_pretrained(folder)
    assert not np.allclose(load_featurizer(folder).encode([["a", "cat"]]), first, atol=0.1)


def test_a_pinned_name_loads_the_same_model():
    assert pinned(MINILM).startswith(f"{MINILM}@")
    assert load_featurizer(pinned(MINILM)).weights == load_featurizer(MINILM).weights


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(loregym.LoregymError, match=f"cannot load the model '{tmp_path}'"):
        gym.make("EventExtraction-v0", encoder=str(tmp_path))


class Lengths:
    def encode(self, texts):
        return np.array([[len(token)] for text in texts for token in text], np.float32)


class Broken(Lengths):
    def encode(self, texts):
        return super().encode(texts)[1:]


def test_a_featurizer_of_your_own_fills_the_four_rows(toy):
    env = gym.make("EventDetection-v0", corpus=toy, encoder=Lengths()).unwrapped
    lengths = [len(token) for token in env.task.windows[0].tokens]
    observation, _ = env.reset(options={"window": 0})
    assert observation[:4] == pytest.approx([lengths[0], 0, lengths[1], np.mean(lengths)])
    assert env.step(0)[0][:3] == pytest.approx([lengths[1], lengths[0], lengths[2]])
    with pytest.raises(loregym.LoregymError, match="not one row for each"):
        gym.make("EventDetection-v0", corpus=toy, encoder=Broken())

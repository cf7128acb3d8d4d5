"""Encoders in int8: close to fp32, the same in any batch, and only where that is exact."""

import pickle
from pathlib import Path

import pytest
import torch
import transformers

import loregym
from loregym.agents.extractors.encoders import PretrainedEncoder
from loregym.agents.extractors.network import NetworkSpec, describe_tokenizer
from loregym.agents.extractors.settings import TransformerSettings
from loregym.encoders import int8
from loregym.encoders.batching import by_equal_length
from loregym.encoders.integer_matrix import IntegerMatrix, largest_weight
from loregym.linear import quickened

needs_int8 = pytest.mark.skipif(not largest_weight(), reason="int8 is no faster on this CPU")

TINY_ENCODER = Path(__file__).parents[1] / "releases" / "0.3.0" / "encoder"
SHAPE = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2, "pad_token_id": 0}
EXTRA_FIELDS = {
    "t5": {"num_layers": 2, "d_ff": 128},
    "xlnet": {"d_head": 64, "d_inner": 128},
    "distilbert": {"hidden_dim": 128},
    "longformer": {"attention_window": 16},
    "convbert": {"embedding_size": 128},
    "bert": {"max_position_embeddings": 35},  # The longest text is read in chunks of 33.
}
KINDS = [
    *EXTRA_FIELDS,
    *("roberta", "mpnet", "deberta", "deberta-v2", "modernbert", "albert"),
]
WORDS = ["Ada", "hired", "Bo", "today", "and", "Cai", "fired", "Borg", "."] * 5
TEXTS = [WORDS[start : start + length] for start in (0, 1) for length in (1, 2, 3, 5, 6, 14, 40)]


def random_encoder(kind):
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TINY_ENCODER)
    fields = SHAPE | {"intermediate_size": 128, "vocab_size": len(tokenizer)}
    config = transformers.AutoConfig.for_model(kind, **fields | EXTRA_FIELDS.get(kind, {}))
    spec = NetworkSpec(
        words=[], radius=0, tokenizer=describe_tokenizer(tokenizer), encoder=config.to_dict()
    )
    return quickened(PretrainedEncoder(TransformerSettings(device="cpu"), spec)).eval()


def distance(states, others):
    return (torch.cat(states) - torch.cat(others)).square().mean().sqrt()


@pytest.fixture(autouse=True)
def no_gradients(request):
    with torch.set_grad_enabled("run" in request.fixturenames):
        yield


@needs_int8
@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_text_has_the_same_states_in_any_batch_and_they_are_near_fp32s(kind):
    encoder = random_encoder(kind)
    exact = encoder(TEXTS)
    assert encoder.set_int8(True)
    together = encoder(TEXTS)
    assert 0 < distance(together, exact) < 0.05
    assert distance(together, encoder(TEXTS[::-1])[::-1]) == 0
    assert distance(together, [encoder([text])[0] for text in TEXTS]) == 0
    assert not encoder.set_int8(False)
    assert distance(encoder(TEXTS), exact) == 0


@needs_int8
def test_precomputed_layers_serve_int8_too():
    encoder = random_encoder("roberta")
    encoder.precompute(TEXTS)
    exact = encoder(TEXTS)
    assert encoder.set_int8(True)
    assert 0 < distance(encoder(TEXTS), exact) < 0.05


@pytest.mark.parametrize("obstacle", ["no linear layers", "padding", "the CPU", "the error"])
def test_an_encoder_stays_as_it_is_where_int8_does_not_suit(monkeypatch, obstacle):
    encoder = random_encoder({"no linear layers": "gpt2", "padding": "fnet"}.get(obstacle, "bert"))
    exact = encoder(TEXTS)
    if obstacle == "the CPU":
        monkeypatch.setattr(int8, "largest_weight", lambda: None)
    if obstacle == "the error":
        monkeypatch.setattr(int8, "MAX_ERROR", 1e-6)
    assert not encoder.set_int8(True)
    assert distance(encoder(TEXTS), exact) == 0


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_an_encoder_on_a_gpu_stays_in_fp32():
    encoder = random_encoder("roberta")
    exact = encoder(TEXTS)
    assert not encoder.cuda().set_int8(True)
    assert distance([states.cpu() for states in encoder(TEXTS)], exact) < 1e-4


@needs_int8
def test_one_huge_feature_does_not_drown_the_others():
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 256)
    sample, inputs = torch.randn(2, 64, 256)
    for rows in (sample, inputs):
        rows[:, 0] = 100 * rows[:, 0] + 1000  # Rounded as they are, the others would all be 0.
    layer.weight[:, 0] /= 100
    error = int8.Int8Linear(layer, sample)(inputs) - layer(inputs)
    assert error.std() < 0.02 * layer(inputs).std(0).mean()


@needs_int8
@pytest.mark.parametrize("count", [1, 7, 64])
def test_products_of_the_largest_integers_do_not_saturate(count):
    largest = largest_weight()
    weight = torch.tensor([[largest], [-largest]], dtype=torch.int8).repeat(64, 256)
    rows = torch.full((count, 256), 255, dtype=torch.uint8)
    matrix = IntegerMatrix(weight)
    for each in (matrix, pickle.loads(pickle.dumps(matrix))):
        assert torch.equal(each(rows).long(), rows.long() @ weight.long().t())


@needs_int8
@pytest.mark.parametrize(("lowest", "highest"), [(0, 0), (5, 6), (-6, -5), (-0.5, 253.5)])
def test_a_row_of_any_range_is_rounded_to_within_a_step(lowest, highest):
    layer = torch.nn.Linear(128, 128, bias=False)
    layer.weight.copy_(torch.eye(128))
    sample = torch.tensor([[-1.0], [1.0]]).expand(2, 128)
    row = torch.linspace(lowest, highest, 128)
    step = (max(highest, 0) - min(lowest, 0)) / 254
    assert (int8.Int8Linear(layer, sample)(row) - row).abs().max() <= step


def test_batches_of_equal_length_keep_to_their_size():
    assert list(by_equal_length([4, 8, 4, 4, 0, 20], 8)) == [[5], [1], [0, 2], [3]]


@pytest.fixture(scope="module")
def run(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8")
    source = random_encoder("roberta")
    for part in (source.model, transformers.AutoTokenizer.from_pretrained(TINY_ENCODER)):
        part.save_pretrained(folder / "encoder")
    settings = {"epochs": 2, "hidden": 32, "batch_tokens": 48, "epoch_tokens": 0, "device": "cpu"}
    settings |= {"encoder": str(folder / "encoder"), "learning_rate": 0.01}
    choices = {"settings": settings, "env_arguments": {"corpus": toy}, "reward": "supervised"}
    loregym.train("EventExtraction-v0", folder / "run", **choices)
    return folder / "run"


def answers(player, windows):
    """Decoding is in fp64, whose last few digits may depend on the batch."""
    return [
        [(move.actions, [round(each, 11) for each in move.confidences]) for move in rollout.moves]
        for rollout in player.play(windows)
    ]


@needs_int8
@pytest.mark.skipif(torch.cuda.is_available(), reason="a run is loaded on the GPU")
@pytest.mark.slow
def test_a_loaded_run_finds_fp32s_events_with_confidences_that_no_batch_changes(run, toy):
    windows = loregym.corpora.load_corpus(toy).windows("dev")[:12]
    quick = loregym.load_extractor(run).player
    exact = loregym.load_extractor(run, int8=False).player
    together = answers(quick, windows)
    assert together == [answers(quick, [window])[0] for window in windows]
    assert together != answers(exact, windows)
    found = [[each.episode.found.events for each in p.play(windows)] for p in (quick, exact)]
    assert found[0] == found[1] and any(found[0])

    before = answers(exact, windows)
    exact.set_int8(True)
    assert answers(exact, windows) == together
    exact.set_int8(False)
    assert answers(exact, windows) == before

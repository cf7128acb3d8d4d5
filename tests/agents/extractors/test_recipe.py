"""The one recipe: its sizes, what an epoch reads, the adapters, and the file of frozen states."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from loregym.agents.extractors.adapters import add_adapters, merge_adapters
from loregym.agents.extractors.epochs import Epochs
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.extractors.state_file import StateFile
from loregym.agents.extractors.type_names import TypeNamePrior
from loregym.agents.presets import tuned_defaults
from loregym.corpora.annotations import Event, Span, Window
from loregym.corpora.schema import Schema
from loregym.envs.events.process import DecisionProcess
from loregym.training.configuration import Request, new_config


def defaults(**facts):
    return tuned_defaults({"agent": "transformer", "family": "events"} | facts)


@pytest.mark.parametrize("size", ["small", "base", "large"])
def test_no_corpus_has_settings_of_its_own(size):
    names = ("phee", "phee:2", "genia2013", "cg2013", "casie", "/data/mine")
    assert all(defaults(corpus=name, size=size) == defaults(size=size) for name in names)


def test_whole_events_need_a_higher_threshold():
    assert defaults(corpus_options={"nested": True}).settings["threshold"] == 0.5
    assert "threshold" not in defaults(corpus_options={"nested": False}).settings


def test_the_embedded_corpus_needs_no_model_unless_a_size_is_named():
    assert defaults(corpus="embedded").settings["encoder"] == "lexical"
    assert defaults(corpus="embedded", size="small").settings["encoder"] == "intfloat/e5-small-v2"


@pytest.mark.parametrize(
    ("agent", "settings", "reward"),
    [
        ("transformer", {}, "supervised"),
        ("transformer", {"gail.head_start": 1}, "gail"),
        ("transformer", {"tag_rule": "q"}, "gail"),
        ("paper", {}, "gail"),
        ("ppo", {}, "gail"),
    ],
)
def test_the_default_reward(agent, settings, reward):
    request = Request("EventExtraction-v0", agent, None, 0, {"corpus": "embedded"}, settings)
    assert new_config(request).reward == reward


def corpus(eventful, empty):
    """Windows of 10 tokens, first those with an event."""
    events = [(Event(Span(0, 1), "Attack"),)] * eventful + [()] * empty
    return [Window(str(i), str(i), ("word",) * 10, (), each) for i, each in enumerate(events)]


@pytest.mark.parametrize(
    ("eventful", "empty", "read", "weight"),
    [
        (10, 10, (20, 20), 1),  # It is repeated, to reach 300 tokens.
        (40, 60, (40, 60), 1),
        (60, 80, (60, 40), 2),  # Half of the empty windows make 1,000 tokens.
        (100, 100, (80, 20), 4),
        (400, 400, (200, 50), 4),  # However large it is, half of its events are read.
        (0, 400, (0, 100), 4),
    ],
)
def test_an_epoch_follows_the_corpus_size_and_density(eventful, empty, read, weight):
    settings = TransformerSettings(epoch_tokens=300, max_epoch_tokens=1000, rare_examples=0)
    epochs = Epochs(corpus(eventful, empty), settings)
    indices = np.concatenate(list(epochs.batches(np.random.default_rng(0))))
    counts = Counter(indices >= eventful)
    assert (counts[False], counts[True]) == read
    assert epochs.size == sum(read)
    assert epochs.weights.tolist() == [1] * eventful + [weight] * empty


@pytest.mark.parametrize(("common", "copies"), [(100, 8), (40, 6), (6, 2)])
def test_a_rare_types_windows_are_repeated_until_the_epoch_has_grown_by_a_quarter(common, copies):
    rare = [replace(window, events=(Event(Span(0, 1), "Marry"),)) for window in corpus(2, 0)]
    epochs = Epochs([*rare, *corpus(common, 0)], TransformerSettings(epoch_tokens=0))
    read = Counter(np.concatenate(list(epochs.batches(np.random.default_rng(0)))).tolist())
    assert [read[index] for index in range(3)] == [copies, copies, 1]


def test_a_types_name_counts_for_a_trigger_that_is_spelled_like_it():
    windows = [
        Window("w", "w", ("word",), (), (Event(Span(0, 1), name),))
        for name in ("Acetylation", "TransferMoney")
    ]
    process = DecisionProcess(Schema.from_windows(windows), "triggers")
    prior = TypeNamePrior(process, weight=6)
    acetylation, transfer = process.types.values()
    # "acetylated" has 7 runs of four letters, and shares 5 with the 8 of "acetylation".
    assert prior.likeness("Acetylated")[[acetylation, transfer]] == pytest.approx([10 / 15, 0])
    assert prior.likeness("money transfer")[transfer] == 1
    assert not prior.likeness("42 ,").any()


def test_adapters_start_as_no_change_and_merge_exactly():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(6, 5), nn.GELU(), nn.Linear(5, 3)).requires_grad_(False)
    inputs = torch.randn(20, 6)
    before = network(inputs)
    assert add_adapters(network, rank=2)
    assert torch.equal(network(inputs), before)

    trained = [weight for weight in network.parameters() if weight.requires_grad]
    assert sum(weight.numel() for weight in trained) == 2 * (6 + 5) + 2 * (5 + 3)
    optimizer = torch.optim.Adam(trained, 0.05)
    for _ in range(100):
        optimizer.zero_grad()
        network(inputs).square().mean().backward()
        optimizer.step()
    in_training = network(inputs)
    assert in_training.square().mean() < before.square().mean() / 3

    scored = network.eval()(inputs)
    merge_adapters(network)
    assert torch.equal(network(inputs), scored)
    torch.testing.assert_close(scored, in_training)


def test_states_come_back_from_their_file_as_they_were(tmp_path, monkeypatch):
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "cache"))
    states = {b"a": torch.randn(3, 2, 4), b"b": torch.randn(5, 2, 4).bfloat16()[:2]}
    file = StateFile()
    for key, tensor in states.items():
        file[key] = tensor
    assert all(torch.equal(file[key], tensor) for key, tensor in states.items())
    assert not list((tmp_path / "cache").iterdir())


def test_a_cache_folder_that_cannot_be_written_is_no_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "file" / "cache"))
    file = StateFile()
    file[b"a"] = torch.ones(2)
    assert b"a" not in file

"""Every agent on a real GPU. These tests skip where torch finds none."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import loregym
from loregym.corpora import load_corpus, write_textee
from loregym.corpora.annotations import Syntax

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

ENV = "EventExtraction-v0"
TINY_ENCODER = Path(__file__).parent / "releases" / "0.3.0" / "encoder"
EXTRACTOR = {"epochs": 3, "hidden": 32, "epoch_tokens": 4000, "batch_tokens": 50}


def with_syntax(window):
    """Any syntax spares the paper's agent a spaCy pipeline."""
    size = len(window.tokens)
    return replace(window, syntax=Syntax(("X",) * size, (0,) * size, ("dep",) * size))


@pytest.fixture
def train(toy, quick, tmp_path):
    for split, windows in load_corpus(toy).splits.items():
        write_textee(tmp_path / "corpus" / f"{split}.jsonl", map(with_syntax, windows), gold=True)

    def run(agent, encoder="lexical", settings=(), **choices):
        defaults = quick if agent in ("ppo", "dqn") else EXTRACTOR
        arguments = {"corpus": tmp_path / "corpus", "encoder": encoder}
        choices |= {"env_arguments": arguments, "settings": defaults | dict(settings)}
        return loregym.train(ENV, tmp_path / "run", agent=agent, **choices)

    return run


def allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


def stop(done, total, checkpoint):
    if checkpoint:
        raise KeyboardInterrupt


@pytest.mark.parametrize("agent", ["ppo", "dqn", "transformer", "paper"])
def test_an_agent_learns_and_resumes_on_the_gpu(train, tmp_path, agent):
    before = allocations()
    with pytest.raises(KeyboardInterrupt):
        train(agent, progress=stop)
    assert allocations() > before
    train(agent, resume=True)
    scores = loregym.evaluate(tmp_path / "run", split="test")
    assert scores["AC"]["f1"] >= 90

    windows = load_corpus(tmp_path / "corpus").windows("test")
    rollouts = loregym.load_extractor(tmp_path / "run").player.play(windows)
    found = sum(len(rollout.episode.found.events) for rollout in rollouts)
    assert found == scores["TC"]["predicted"]


@pytest.mark.parametrize("device", ["cpu", "auto"])
@pytest.mark.parametrize("agent", ["ppo", "transformer"])
def test_a_run_with_an_encoder_uses_the_gpu_unless_its_device_is_cpu(
    train, tmp_path, monkeypatch, agent, device
):
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "cache"))
    encoder = str(shutil.copytree(TINY_ENCODER, tmp_path / "encoder"))
    short = {"steps": 1024, "checkpoints": 2} if agent == "ppo" else {"epochs": 2}
    before = allocations()
    with pytest.raises(KeyboardInterrupt):
        train(agent, encoder, short | {"device": device}, progress=stop)
    train(agent, encoder, short | {"device": device}, resume=True)
    assert (allocations() > before) == (device == "auto")

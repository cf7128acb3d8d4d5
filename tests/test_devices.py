"""No GPU is needed: torch is told that it has one, and fails on any use of it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from torch.overrides import TorchFunctionMode

import loregym
from loregym.devices import choose_device, default_device, in_bf16, to_device
from loregym.wiki_cache.model import Prompt, QAModel

SB3 = {"steps": 64, "n_envs": 2, "checkpoints": 1, "dev_episodes": 2, "gail": {"batch_size": 8}}
EXTRACTOR = {"epochs": 1, "epoch_tokens": 0, "hidden": 8, "gail": {"hidden": 8, "head_start": 1}}
SETTINGS = {
    "ppo": SB3 | {"n_steps": 16, "batch_size": 16},
    "dqn": SB3 | {"learning_starts": 16, "batch_size": 8, "buffer_size": 64},
    "transformer": EXTRACTOR,
    "paper": EXTRACTOR,
}


@pytest.fixture
def unusable_gpu(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("a real GPU would not fail when it is used")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)


def save_model(folder, kind, auto_class, **fields):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ada", "bo", "hired"]
    tokenizer = transformers.BertTokenizer({w: i for i, w in enumerate(words)}, eos_token="[SEP]")
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 8}
    config = transformers.AutoConfig.for_model(kind, **sizes, **fields)
    auto_class.from_config(config).save_pretrained(folder)
    return str(folder)


class Doubles(TorchFunctionMode):
    """Notes each call that gives doubles, which Metal lacks."""

    def __init__(self):
        super().__init__()
        self.calls = set()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.dtype is torch.float64:
            self.calls.add(func.__name__)
        return result


@pytest.mark.parametrize("agent", SETTINGS)
@pytest.mark.slow
def test_a_run_on_the_cpu_leaves_the_gpu_alone_and_uses_nothing_that_mps_lacks(
    agent, toy, tmp_path, unusable_gpu, monkeypatch
):
    if agent == "paper":
        pytest.importorskip("en_core_web_sm")
    encoder = save_model(tmp_path / "encoder", "bert", transformers.AutoModel)
    # As on mps, clipping with foreach=True is refused.
    monkeypatch.setattr("torch.nn.utils.clip_grad._device_has_foreach_support", lambda _: False)
    with Doubles() as doubles:
        [checkpoint] = loregym.train(
            "EventExtraction-v0",
            tmp_path / "run",
            agent=agent,
            reward="gail",
            env_arguments={"corpus": toy, "encoder": encoder},
            settings=SETTINGS[agent] | {"device": "cpu"},
        )
    assert checkpoint.steps >= 64
    assert not doubles.calls


def test_a_qa_model_stays_on_the_device_that_it_was_made_for(tmp_path, unusable_gpu):
    decoder = {"num_decoder_layers": 2, "decoder_start_token_id": 0}
    folder = save_model(tmp_path, "t5", transformers.AutoModelForSeq2SeqLM, **decoder)
    with default_device("cpu"):
        model = QAModel(folder)
    assert len(model.ask([Prompt("ada", "bo hired ada")])) == 1


def test_auto_means_the_default_device_and_else_a_gpu(unusable_gpu):
    with default_device("cpu"), default_device("auto"):
        assert choose_device().type == "cpu"
        assert choose_device("meta").type == "meta"
    assert choose_device().type == "cuda"


@pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("agent", ["ppo", "transformer"])
def test_a_device_that_the_machine_lacks_is_named(agent, tmp_path):
    with pytest.raises(loregym.LoregymError, match="no device 'mps'"):
        loregym.train("EventExtraction-v0", tmp_path, agent=agent, settings={"device": "mps"})
    assert choose_device("cuda:1").type == "cpu"


def test_an_array_goes_to_mps_in_fp32_and_is_waited_for(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, _, **options: (tensor.dtype, options))
    assert to_device(np.zeros(1), torch.device("mps")) == (torch.float32, {"non_blocking": False})


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_bf16_is_chosen_on_the_cpus_that_have_it():
    flags = Path("/proc/cpuinfo").read_text().split()
    assert in_bf16("auto", "cpu") == ("avx512_bf16" in flags or "amx_tile" in flags)
    assert not in_bf16("auto", "mps")


SHAPES = """
import sys, torch, loregym
loregym.load_extractor(sys.argv[1], int8=False)  # Going into int8 would compile kernels too.
for size in (*range(2, 200), 199, 2):
    torch.nn.functional.gelu(torch.ones(size))
"""


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.slow
def test_once_an_extractor_is_loaded_onednn_forgets_the_kernels_of_old_shapes():
    run = Path(__file__).parent / "releases" / "0.3.0" / "runs" / "transformer"
    variables = {name: value for name, value in os.environ.items() if "CACHE_CAPACITY" not in name}
    variables["ONEDNN_VERBOSE"] = "profile_create"
    log = subprocess.check_output([sys.executable, "-c", SHAPES, run], env=variables, text=True)
    assert log.count("cache_miss") == 198 + 1  # each size, and the oldest again

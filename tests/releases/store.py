"""Stores what a release's users would have, for later releases to open. The text is model-written.

Run it with that release installed, in an empty folder named after it: `python ../store.py`.
"""

import itertools
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import torch
from transformers import BertConfig, BertModel, BertTokenizerFast

import loregym
from loregym.cli import app
from loregym.wrappers import Demonstrations

FIRMS = ["Acme", "Borg", "Cyan", "Dyno"]
VERBS = {"hired": "Hire", "fired": "Dismiss", "liked": None}
PEOPLE = ["Ann", "Bob", "Cai"]

SB3 = {"steps": 4096, "n_envs": 16, "checkpoints": 2, "net_arch": [4], "learning_rate": 0.01}
SB3_GAIL = SB3 | {"gail": {"hidden": [12], "learning_rate": 0.01}}
EXTRACTOR = {
    "epochs": 2,
    "hidden": 4,
    "epoch_tokens": 1500,
    "batch_tokens": 20,
    "learning_rate": 0.02,
}
HEAD_START = {"gail": {"hidden": 4, "head_start": 1, "learning_rate": 0.02}}
RUNS = {
    "ppo": (
        "ppo",
        "gail",
        SB3_GAIL | {"value_arch": [2], "steps": 32_768, "ent_coef": 0.1},
        "lexical",
    ),
    "dqn": ("dqn", "env", SB3 | {"learning_starts": 256}, "lexical"),
    "transformer": ("transformer", "gail", EXTRACTOR | HEAD_START, "encoder"),
    "paper": ("paper", "supervised", EXTRACTOR | {"hidden": 8, "learning_rate": 0.01}, "lexical"),
}


def write_corpus():
    for number, (firm, verb, person) in enumerate(itertools.product(FIRMS, VERBS, PEOPLE)):
        folder = Path("corpus", {0: "dev", 3: "test"}.get(number % 7, "train"))
        folder.mkdir(parents=True, exist_ok=True)
        lines = [f"T1\tFirm 0 4\t{firm}", f"T2\tPerson 11 14\t{person}"]
        if VERBS[verb]:
            lines.append(f"T3\t{VERBS[verb]} 5 10\t{verb}")
            lines.append(f"E1\t{VERBS[verb]}:T3 Employer:T1 Employee:T2")
        (folder / f"{number}.txt").write_text(f"{firm} {verb} {person} today.\n")
        (folder / f"{number}.ann").write_text("\n".join(lines) + "\n")


def write_encoder():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FIRMS, *VERBS, *PEOPLE, "today", "."]
    vocabulary = {word: number for number, word in enumerate(words)}
    BertTokenizerFast(vocabulary, do_lower_case=False).save_pretrained("encoder")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 64}
    config = BertConfig(vocab_size=len(words), num_hidden_layers=2, num_attention_heads=1, **sizes)
    torch.manual_seed(0)
    BertModel(config).save_pretrained("encoder")


def stop_at_a_checkpoint(done, total, checkpoint):
    if checkpoint:
        raise KeyboardInterrupt


def write_run(name, env, **choices):
    """A run that was stopped halfway, and its test scores."""
    folder = Path("runs", name)
    with suppress(KeyboardInterrupt):
        loregym.train(env, folder, progress=stop_at_a_checkpoint, **choices)
    scores = loregym.evaluate(folder, split="test", episodes=50)
    config = folder / "run.json"
    config.write_text(config.read_text().replace(f"{Path.cwd()}/", ""))
    shutil.rmtree(folder / "tensorboard")
    (folder / "curve.png").unlink()
    return scores


write_corpus()
write_encoder()
scores = {"bandit": write_run("bandit", "CorpseBandit-v0", settings=SB3)}
for name, (agent, reward, settings, encoder) in RUNS.items():
    arguments = {"corpus": "corpus", "encoder": encoder}
    choices = {"agent": agent, "reward": reward, "settings": settings, "env_arguments": arguments}
    scores[name] = write_run(name, "EventExtraction-v0", **choices)
Path("scores.json").write_text(json.dumps(scores, indent=1) + "\n")

loregym.run_suite("corpses", "entries", agents=["ppo-env"], settings=SB3, seeds=1, subset=True)
loregym.run_suite("embedded", "entries", agents=["random"], seeds=1, subset=True)
shutil.rmtree("entries/runs")
Demonstrations.record(gym.make("CorpseBandit-v0"), 20).save("demonstrations.safetensors")

os.environ["LOREGYM_DATA"] = "data"
pages = {"fire ant": "The fire ant is resistant to fire. Its corpse confers fire resistance."}
Path("pages.json").write_text(json.dumps(pages))
app(["wiki", "import", "pages.json"], standalone_mode=False)
app(["wiki", "answers", "--method", "rules"], standalone_mode=False)
Path("pages.json").unlink()

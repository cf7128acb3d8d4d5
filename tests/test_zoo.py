import importlib.util
import json
import subprocess
import sys

import pytest
from stable_baselines3 import PPO

import loregym

pytestmark = [
    pytest.mark.slow,
    # To import the zoo here would replace Gymnasium's TimeLimit for all other tests.
    pytest.mark.skipif(not importlib.util.find_spec("rl_zoo3"), reason="needs rl-baselines3-zoo"),
]

OPTIONS = "--algo ppo --seed 0 --gym-packages loregym --conf-file loregym.zoo --eval-freq -1"
# As `python -m rl_zoo3.train`, several times in one process, since each would import torch.
TRAIN = """
import json, runpy, sys
for arguments in json.loads(sys.argv[1]):
    sys.argv[1:] = arguments
    runpy.run_module("rl_zoo3.train", run_name="__main__")
"""


def train(folder, *runs):
    commands = json.dumps([[*OPTIONS.split(), *run] for run in runs])
    subprocess.run([sys.executable, "-c", TRAIN, commands], cwd=folder, check=True)


def test_the_zoo_learns_the_bandit_and_extraction_from_the_gail_reward(tmp_path, toy):
    train(
        tmp_path,
        ["--env", "CorpseBandit-v0"],
        ["--env", "EventExtraction-v0", "-n", "24576", "--env-kwargs", f"corpus:{toy!r}"],
    )
    model = PPO.load(next(tmp_path.rglob("CorpseBandit-v0.zip")))
    assert loregym.evaluate(model, "CorpseBandit-v0", episodes=500)["return"] >= 0.8

    model = PPO.load(next(tmp_path.rglob("EventExtraction-v0.zip")))
    assert loregym.evaluate(model, "EventExtraction-v0", corpus=toy)["AC"]["f1"] >= 80
    assert (model.num_timesteps, model.n_envs, model.gamma) == (24576, 128, 0.01)
    assert "VecGAILReward" in next(tmp_path.rglob("EventExtraction-v0/config.yml")).read_text()

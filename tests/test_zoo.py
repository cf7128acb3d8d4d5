import subprocess
import sys

import pytest
from stable_baselines3 import PPO

import loregym

pytestmark = pytest.mark.slow

pytest.importorskip("rl_zoo3", reason="needs rl-baselines3-zoo")


def trained(folder, env_id, *options):
    command = [
        sys.executable,
        "-m",
        "rl_zoo3.train",
        "--algo",
        "ppo",
        "--env",
        env_id,
        "--seed",
        "0",
    ]
    command += [
        "--gym-packages",
        "loregym",
        "--conf-file",
        "loregym.zoo",
        "--eval-freq",
        "-1",
        *options,
    ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return PPO.load(next(folder.rglob(f"{env_id}.zip")))


def test_the_zoo_learns_the_bandit(tmp_path):
    assert (
        loregym.evaluate(trained(tmp_path, "CorpseBandit-v0"), "CorpseBandit-v0", episodes=500)[
            "return"
        ]
        >= 0.8
    )


def test_the_zoo_learns_extraction_from_the_gail_reward(tmp_path, toy):
    model = trained(
        tmp_path, "EventExtraction-v0", "-n", "49152", "--env-kwargs", f"corpus:{toy!r}"
    )
    assert loregym.evaluate(model, "EventExtraction-v0", corpus=toy)["AC"]["f1"] >= 80
    assert (model.num_timesteps, model.n_envs, model.gamma) == (49152, 128, 0.01)
    assert "VecGAILReward" in next(tmp_path.rglob("config.yml")).read_text()

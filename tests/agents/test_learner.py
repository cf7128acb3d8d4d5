import pytest
import torch

import loregym
from loregym.agents.interfaces import TrainingConfig, load_agent
from loregym.envs.registry import make_envs

SB3_ARGUMENTS = {
    "ppo": {"n_steps": 8, "batch_size": 16, "n_epochs": 1},
    "dqn": {"train_freq": 8, "learning_starts": 0, "buffer_size": 64},
}


def learner(agent, rollouts):
    """A learner that makes one update for each rollout of 16 steps."""
    settings = dict(
        steps=16 * rollouts,
        n_envs=2,
        checkpoints=rollouts,
        net_arch=[4],
        learning_rate=(0.04, 0.0),
        **SB3_ARGUMENTS[agent],
    )
    env = "EventDetection-v0"
    config = TrainingConfig(
        env=env, env_arguments={}, agent=agent, reward="env", seed=0, settings=settings
    )
    return load_agent(agent).learner(config, make_envs(env, 2))


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_each_update_has_the_learning_rate_from_the_start_of_its_rollout(agent):
    run = learner(agent, rollouts=4)
    rates = []
    for seed in range(4):
        run.train_to_checkpoint(seed, lambda: None)
        rates.append(run.policy.optimizer.param_groups[0]["lr"])
    assert rates == pytest.approx([0.04, 0.03, 0.02, 0.01])


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_a_run_of_one_rollout_learns(agent):
    run = learner(agent, rollouts=1)
    before = run.weights()
    run.train_to_checkpoint(0, lambda: None)
    assert any(not torch.equal(weight, before[name]) for name, weight in run.weights().items())


def test_ppo_trains_on_an_env_without_masks(tmp_path):
    settings = {"steps": 16, "n_envs": 2, "checkpoints": 1, "dev_episodes": 2}
    (point,) = loregym.train("CartPole-v1", tmp_path, settings=settings | SB3_ARGUMENTS["ppo"])
    assert point.score >= 8  # No pole falls sooner.

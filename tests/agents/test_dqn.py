import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer

import loregym
from loregym.agents.buffers import FreshReplayBuffer
from loregym.agents.dqn import MaskedDQN
from loregym.wrappers import GAILReward, VecGAILReward


class Trap(gym.Env):
    """Action 0 pays 1 for ever. The other is never legal."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def action_masks(self):
        return np.array([True, False])

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {"action_mask": self.action_masks()}

    def step(self, action):
        assert action == 0, "an illegal action was taken"
        return np.ones(1, np.float32), 1.0, False, False, {"action_mask": self.action_masks()}


def test_an_illegal_action_is_neither_taken_nor_counted_in_the_target():
    settings = {
        "gamma": 0.5,
        "learning_rate": 0.05,
        "train_freq": 1,
        "target_update_interval": 10,
        "buffer_size": 100,
    }
    model = MaskedDQN("MlpPolicy", Trap(), policy_kwargs={"net_arch": []}, seed=0, **settings)
    model.q_net.q_net[0].bias.data[1] = 100
    model.learn(500)
    values = model.q_net(torch.ones(1, 1, device=model.device))[0]
    assert values[0].item() == pytest.approx(1 / (1 - 0.5), abs=0.1)
    assert (
        model.predict(np.ones(1), deterministic=True, action_masks=np.array([True, False]))[0] == 0
    )
    assert model.predict(np.ones(1), deterministic=True)[0] == 1


@pytest.mark.parametrize("setup", ["masked", "masked on one env", "stock"])
def test_a_sampled_transition_is_paid_by_todays_discriminator(toy, setup):
    if setup == "masked on one env":
        env = GAILReward(gym.make("EventDetection-v0", corpus=toy))
    else:
        env = VecGAILReward(loregym.make_vec_env("EventDetection-v0", n_envs=4, corpus=toy))
    if setup == "stock":
        buffer = {
            "replay_buffer_class": FreshReplayBuffer,
            "replay_buffer_kwargs": {"discriminator": env.discriminator},
        }
        model = DQN("MlpPolicy", env, buffer_size=400, seed=0, **buffer).learn(200)
    else:
        model = MaskedDQN("MlpPolicy", env, buffer_size=400, seed=0).learn(200)
    for head in env.discriminator.heads:
        head.bias.data[:] = -50
    assert model.replay_buffer.rewards.max() > -0.5
    assert (model.replay_buffer.sample(64).rewards == -1).all()
    for head in env.discriminator.heads:
        head.bias.data[:] = 50
    # Under a false trigger the reward's ceiling is 0, and for an illegal action -1.
    assert set(model.replay_buffer.sample(500).rewards.flatten().tolist()) == (
        {-1, 0, 1} if setup == "stock" else {0, 1}
    )


@pytest.mark.parametrize(
    "choice",
    [
        {"n_steps": 3},
        {"replay_buffer_class": ReplayBuffer},
        {
            "optimize_memory_usage": True,
            "replay_buffer_kwargs": {"handle_timeout_termination": False},
        },
    ],
)
def test_what_the_buffer_cannot_do_is_refused(choice):
    with pytest.raises(loregym.LoregymError, match=r"one-step|optimize_memory_usage"):
        MaskedDQN("MlpPolicy", Trap(), buffer_size=100, **choice)


class Counter(gym.Env):
    """The observation is the number of steps taken."""

    observation_space = gym.spaces.Box(0, 100, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.full(1, self.steps, np.float32), 0.0, False, False, {}


def test_sb3_keeps_the_current_observation_where_the_agent_reads_it():
    model = MaskedDQN("MlpPolicy", Counter(), buffer_size=10)
    seen = []
    model.q_net.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].item()))
    model.learn(4)
    assert seen == [0, 1, 2, 3]


def test_sb3_times_the_target_network_by_the_count_that_a_restart_sets():
    model = MaskedDQN(
        "MlpPolicy", Counter(), buffer_size=10, train_freq=1, target_update_interval=10
    )
    online_bias = model.q_net.q_net[0].bias
    target_bias = model.q_net_target.q_net[0].bias
    online_bias.data += 1
    model.num_timesteps = 18
    model.restart()
    model.learn(1, reset_num_timesteps=False)
    assert not torch.equal(online_bias, target_bias)
    model.learn(1, reset_num_timesteps=False)
    assert torch.equal(online_bias, target_bias)

"""`bc` and `dagger` learn from an expert, on `ppo`'s networks."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from stable_baselines3.dqn.policies import DQNPolicy

import loregym
from loregym.agents.forced_queries import ForcedQueryPolicy
from loregym.agents.sb3.cloning import action_weights, cloning_loss
from loregym.training.configuration import Request, new_config
from loregym.wrappers import Demonstrations
from loregym.wrappers.states import LabelledStates

SMALL = {"steps": 8192, "n_envs": 16, "checkpoints": 1, "net_arch": [32], "learning_rate": 1e-2}


class Ledge(gym.Env):
    """Ten steps along a ledge, where action 0 goes on and action 1 climbs back.

    The expert never slips, but any other action does, and so does every start on dev and test.
    """

    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.windy = seed >= 2**32
        self.slipped = self.windy
        self.steps = 0
        return np.eye(2, dtype=np.float32)[int(self.slipped)], {}

    def step(self, action):
        self.slipped = action != self.expert_action()
        self.steps += 1
        observation = np.eye(2, dtype=np.float32)[int(self.slipped)]
        return observation, float(not self.slipped), self.steps == 10, False, {}

    def expert_action(self):
        return int(self.slipped)


@pytest.fixture
def ledge(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Ledge-v0", Ledge)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    return spec.id


def balance(observation):
    return int(observation[2] + observation[3] > 0)


@pytest.mark.parametrize("policy_class", [ForcedQueryPolicy, DQNPolicy])
def test_the_loss_is_the_cross_entropy_among_legal_actions(policy_class):
    policy = policy_class(gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(4), lambda _: 0.0)
    for weight in policy.parameters():
        torch.nn.init.zeros_(weight)
    masks = np.array([[1, 1, 1, 1], [1, 0, 1, 0], [1, 0, 0, 0]], bool)
    actions = np.array([3, 2, 1])  # The last is illegal.
    states = LabelledStates(np.zeros((3, 1), np.float32), masks, np.zeros(3, int), actions, None)
    assert cloning_loss(policy, states).item() == pytest.approx((np.log(4) + np.log(2)) / 3)


def test_a_rare_action_weighs_more():
    actions = np.array([0] * 15 + [1] * 3)  # With one added to each, they stand at 4 to 1.
    states = LabelledStates(np.zeros((18, 1)), np.ones((18, 2), bool), actions * 0, actions, None)
    assert action_weights(states, 0.5).tolist() == pytest.approx([18 / 21, 36 / 21])
    assert action_weights(states, 0).tolist() == [1, 1]


@pytest.mark.parametrize("agent", ["bc", "dagger"])
@pytest.mark.parametrize("env", loregym.ENVS)
def test_they_have_the_networks_and_features_of_ppo(env, agent):
    ours = new_config(Request(env, agent))
    ppo = new_config(Request(env, "ppo"))
    assert ours.env_arguments == ppo.env_arguments
    for name in ("net_arch", "features", "dev_episodes"):
        assert getattr(ours.settings, name) == getattr(ppo.settings, name)
    assert (ours.reward, ours.settings.forced_query) == ("supervised", 0)


def test_cloning_a_file_balances_the_pole(tmp_path):
    Demonstrations.record(gym.make("CartPole-v1"), 5, balance).save(tmp_path / "expert")
    settings = SMALL | {"demonstrations": tmp_path / "expert", "episodes": 4, "dev_episodes": 2}
    curve = loregym.train("CartPole-v1", tmp_path / "run", agent="bc", settings=settings)
    assert curve[-1].score > 100  # At random it falls within about 22 steps.


def test_only_dagger_learns_to_recover_from_mistakes(ledge, tmp_path):
    settings = SMALL | {"steps": 2048, "dev_episodes": 1}
    returns = {
        agent: loregym.train(ledge, tmp_path / agent, agent=agent, settings=settings)[-1].score
        for agent in ("bc", "dagger")
    }
    assert returns == {"bc": 0, "dagger": 10}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "settings"), [("bc", {}), ("bc", {"episodes": 60}), ("dagger", {})]
)
def test_they_learn_to_extract(toy, tmp_path, agent, settings):
    loregym.train(
        "EventExtraction-v0",
        tmp_path,
        agent=agent,
        env_arguments={"corpus": toy, "encoder": "lexical"},
        settings=SMALL | settings,
    )
    assert loregym.evaluate(tmp_path, split="test")["AC"]["f1"] > 90
    [window] = loregym.extract(tmp_path, text="today Ada hired Bo .")
    assert [event["event_type"] for event in window["event_mentions"]] == ["Hire"]


def interrupt(done, total, point):
    if point:
        raise KeyboardInterrupt


@pytest.mark.parametrize(("agent", "settings"), [("bc", {"episodes": 30}), ("dagger", {})])
def test_a_resumed_run_ends_as_an_undisturbed_one(tmp_path, agent, settings):
    settings = SMALL | {"steps": 600, "checkpoints": 2, "dev_episodes": 2} | settings
    choices = {"agent": agent, "settings": settings}
    loregym.train("CorpseBandit-v0", tmp_path / "whole", **choices)
    with pytest.raises(KeyboardInterrupt):
        loregym.train("CorpseBandit-v0", tmp_path / "stopped", **choices, progress=interrupt)
    assert len(loregym.train("CorpseBandit-v0", tmp_path / "stopped", resume=True)) == 2
    whole, stopped = (
        load_file(tmp_path / run / "checkpoint.safetensors") for run in ("whole", "stopped")
    )
    torch.testing.assert_close(whole, stopped, rtol=0, atol=0)


def test_a_run_does_not_resume_on_other_demonstrations(ledge, tmp_path):
    path = tmp_path / "expert"
    Demonstrations.record(gym.make(ledge), 1).save(path)
    settings = SMALL | {"steps": 128, "checkpoints": 2, "dev_episodes": 1, "demonstrations": path}
    with pytest.raises(KeyboardInterrupt):
        loregym.train(ledge, tmp_path / "run", agent="bc", settings=settings, progress=interrupt)
    Demonstrations.record(gym.make(ledge), 1, lambda _: 1).save(path)
    with pytest.raises(loregym.LoregymError, match="demonstrations have changed"):
        loregym.train(ledge, tmp_path / "run", resume=True)


@pytest.mark.parametrize(
    ("env", "choices", "named"),
    [
        ("CartPole-v1", {"agent": "bc"}, "demonstrations=PATH"),
        ("CartPole-v1", {"agent": "dagger"}, "no expert_action"),
        ("Pendulum-v1", {"agent": "bc"}, "Discrete actions"),
        ("CartPole-v1", {"agent": "bc", "settings": {"demonstrations": "gone"}}, "gone"),
        ("CorpseBandit-v0", {"agent": "bc", "reward": "gail"}, "choose from supervised"),
        ("CorpseBandit-v0", {"agent": "bc", "settings": {"ent_coef": 0.1}}, "no setting"),
        ("CorpseBandit-v0", {"agent": "dagger", "settings": {"episodes": 1}}, "--agent bc"),
    ],
)
def test_a_wrong_request_is_named_and_leaves_no_folder(env, choices, named, tmp_path):
    with pytest.raises(loregym.LoregymError, match=named):
        loregym.train(env, tmp_path / "run", **choices)
    assert not (tmp_path / "run").exists()

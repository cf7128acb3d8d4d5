"""Training on Dict observations: ids are embedded, and every learner and loader takes them."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from safetensors.torch import load_file
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import loregym
from loregym.agents.dqn import MaskedDQN
from loregym.agents.sb3.dict_features import DictFeatures
from loregym.envs.spaces import can_read
from loregym.wrappers import Demonstrations
from loregym.wrappers.states import flatten, unflatten

ENV = "Parity-v0"
IDS = spaces.Box(0, 5999, (2,), np.int16)
IMAGE = spaces.Box(0, 255, (36, 40, 3), np.uint8)
OTHER_KINDS = {
    "type": spaces.Discrete(3),
    "hero.stats": spaces.Box(-(2**31), 2**31 - 1, (2,), np.int64),
    "flags": spaces.MultiBinary(2),
    "choices": spaces.MultiDiscrete([2, 3]),
    "clock": spaces.Box(0, 1, (1,)),
    "picture": IMAGE,
    "icon": spaces.Box(0, 255, (4, 4, 3), np.uint8),
}
SHORT = {"n_envs": 8, "checkpoints": 1, "dev_episodes": 2, "learning_rate": 0.01, "net_arch": [16]}
LEARNERS = {
    "ppo": {"n_steps": 16, "batch_size": 128, "n_epochs": 4, "gamma": 0.0},
    "dqn": {"train_freq": 2, "learning_starts": 0, "gamma": 0.0},
    "bc": {},
    "dagger": {},
}


class Parity(gym.Env):
    """Pays for the parity of the first id, which its magnitude hides: the ids are 3000 to 3007."""

    action_space = spaces.Discrete(2)
    action_names = ("even", "odd")

    def __init__(self, key="ids", others=False):
        self.key = key
        self.observation_space = spaces.Dict({key: IDS} | (OTHER_KINDS if others else {}))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.ids = self.np_random.integers(3000, 3008, 2).astype(np.int16)
        self.shown = self.observation_space.sample() | {self.key: self.ids}
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.expert_action()), True, False, {}

    def action_masks(self):
        return np.ones(2, bool)

    def expert_action(self):
        return int(self.ids[0] % 2)


@pytest.fixture(autouse=True)
def registered():
    gym.register(ENV, Parity, disable_env_checker=True)
    yield
    del gym.registry[ENV]


def train(out, agent, steps, settings=(), **choices):
    settings = SHORT | LEARNERS[agent] | {"steps": steps} | dict(settings)
    return loregym.train(ENV, out, agent=agent, settings=settings, **choices)


@pytest.mark.parametrize("agent", LEARNERS)
def test_an_agent_tells_neighbouring_ids_apart(agent, tmp_path):
    train(tmp_path, agent, 1536)
    assert loregym.evaluate(tmp_path, split="test", episodes=50)["return"] >= 0.95
    act = loregym.load_policy(tmp_path, gym.make(ENV))
    assert [act({"ids": np.array([first, 3000])}) for first in (3004, 3005)] == [0, 1]
    with pytest.raises(loregym.LoregymError, match="do not fit this env's observations"):
        loregym.evaluate(tmp_path, key="other")


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_a_gail_run_on_every_kind_of_key_resumes_as_if_undisturbed(agent, tmp_path):
    def interrupt(done, total, point):
        if point:
            raise KeyboardInterrupt

    Demonstrations.record(gym.make(ENV, others=True), 8).save(tmp_path / "expert")
    settings = {
        "n_envs": 2,
        "batch_size": 8,
        "checkpoints": 2,
        "demonstrations": str(tmp_path / "expert"),
        "cloning_updates": 1,
        "cloning_weight": 0.0,
        "action_bonus": {"odd": 0.1},
        "gail": {"hidden": [4], "batch_size": 8, "train_every": 8},
    }
    settings |= {"n_steps": 4, "n_epochs": 1} if agent == "ppo" else {"buffer_size": 16}
    choices = {"reward": "gail", "env_arguments": {"others": True}}
    train(tmp_path / "whole", agent, 16, settings, **choices)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", agent, 16, settings, progress=interrupt, **choices)
    loregym.train(ENV, tmp_path / "stopped", resume=True)
    whole = load_file(tmp_path / "whole" / "checkpoint.safetensors")
    resumed = load_file(tmp_path / "stopped" / "checkpoint.safetensors")
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_demonstrations_of_other_keys_are_refused(tmp_path):
    Demonstrations.record(gym.make(ENV, key="chars"), 2).save(tmp_path / "expert")
    with pytest.raises(loregym.LoregymError, match=r"observation_keys=\['chars'\]"):
        train(tmp_path / "run", "bc", 64, {"demonstrations": str(tmp_path / "expert")})


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, DQN, MaskedDQN])
def test_a_stock_class_gets_the_embedding_and_a_dev_score(algorithm):
    env = gym.make(ENV, others=True)
    name = "dqn" if issubclass(algorithm, DQN) else "ppo"
    few = {"n_steps": 4, "batch_size": 4, "n_epochs": 1}
    if name == "dqn":
        few = {"buffer_size": 8, "batch_size": 4, "learning_starts": 0}
    model = algorithm("MultiInputPolicy", env, **loregym.sb3_settings(env, name) | few)
    callback = loregym.DevCallback(episodes=1)
    model.learn(4, callback)
    assert list(callback.history) == [0, 4]
    assert any(isinstance(module, DictFeatures) for module in model.policy.modules())


def test_amounts_are_compressed_and_flags_are_kept():
    space = spaces.Dict(amounts=OTHER_KINDS["hero.stats"], flags=spaces.Box(0, 1, (2,), np.uint8))
    given = {"amounts": torch.tensor([[1023.0, -7]]), "flags": torch.tensor([[0.0, 1]])}
    assert DictFeatures(space)(given).tolist() == [pytest.approx([10, -3, 0, 1])]


def test_an_image_has_the_same_features_with_its_channels_first():
    last = DictFeatures(spaces.Dict(picture=IMAGE))
    first = DictFeatures(spaces.Dict(picture=spaces.Box(0, 255, (3, 36, 40), np.uint8)))
    first.load_state_dict(last.state_dict())
    pixels = torch.rand(2, 36, 40, 3)
    transposed = torch.einsum("bhwc->bchw", pixels)
    assert torch.allclose(last({"picture": pixels}), first({"picture": transposed}))


def test_an_id_outside_its_space_is_explained():
    with pytest.raises(loregym.LoregymError, match="'ids' has values from -1 to 7"):
        DictFeatures(spaces.Dict(ids=IDS))({"ids": torch.tensor([[-1.0, 7]])})


@pytest.mark.parametrize("agent", ["dqn", "bc"])
@pytest.mark.parametrize(
    "space", [spaces.Dict(ids=IDS), spaces.Text(3), spaces.Discrete(3, start=1)]
)
def test_a_key_that_sb3_cannot_take_is_named(space, agent, tmp_path, monkeypatch):
    monkeypatch.setitem(OTHER_KINDS, "mission", space)
    with pytest.raises(loregym.LoregymError, match=r"'mission' is .* a key must be a Box"):
        train(tmp_path / "run", agent, 64, env_arguments={"others": True})
    assert not (tmp_path / "run").exists()


def test_flattening_can_be_undone():
    batched = gym.vector.utils.batch_space(spaces.Dict(OTHER_KINDS), 3)
    batch = batched.sample() | {"hero.stats": np.full((3, 2), -70_000)}
    space = spaces.Dict(OTHER_KINDS)
    np.testing.assert_equal(unflatten(space, flatten(space, batch)), batch)


def test_a_policy_reads_only_the_keys_and_shapes_that_it_was_built_for():
    space = spaces.Dict(ids=IDS, picture=IMAGE)
    assert can_read(spaces.Dict(ids=IDS, picture=spaces.Box(0, 255, (3, 36, 40), np.uint8)), space)
    assert not can_read(spaces.Dict(ids=IDS), space)
    assert not can_read(spaces.Dict(ids=IMAGE, picture=IMAGE), space)
    assert not can_read(IDS, space)
    assert not can_read(space, IMAGE)


def test_free_movement_trains_on_minihacks_default_arrays(tmp_path):
    pytest.importorskip("minihack", reason="needs the nethack extra")
    settings = {"steps": 16, "n_envs": 2, "n_steps": 8, "batch_size": 16}
    loregym.train(
        "MiniHack-WeaponQuery-v0",
        tmp_path,
        env_arguments={"free_movement": True, "horizon": 4},
        settings=settings | {"checkpoints": 1, "dev_episodes": 1},
    )
    assert loregym.evaluate(tmp_path, episodes=1)["reveals"] == ["observation_keys"]

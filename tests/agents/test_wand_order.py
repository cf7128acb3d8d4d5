import gymnasium as gym
import pytest
import torch

import loregym
from loregym.agents.wand_order import WandOrder

FIRE_IN_HAND = [1, 1, 0, 0.9, 0.5, 1, 0, 0, 1, 0.25, 0.5, 0, 1, 1, 0, 1, 0.7]
COLD_IN_HAND = [1, 0, 1, 0.9, 0.5, 0, 1, 1, 0, 0.5, 0.25, 1, 0, 1, 1, 0, 0.7]
FIRE = [1, 1, 1, 0]
COLD = [1, 1, 0, 1]
NO_PAGE = [1, 0, 0, 0]
NOT_ASKED = [0, 0, 0, 0]


def test_a_state_and_its_mirror_image_look_the_same():
    fire = [*FIRE_IN_HAND, *FIRE, *NO_PAGE, *NOT_ASKED, *COLD]
    cold = [*COLD_IN_HAND, *COLD, *NO_PAGE, *NOT_ASKED, *FIRE]
    for width in (17, 33):
        observations = torch.tensor([fire[:width], cold[:width]])
        features = WandOrder(gym.spaces.Box(0, 1, (width,)))(observations)
        assert torch.equal(features, observations[[0, 0]])


def test_another_observation_is_refused():
    with pytest.raises(loregym.LoregymError, match="set features=flat"):
        WandOrder(gym.spaces.Box(0, 1, (110,)))


@pytest.mark.slow
def test_a_network_learns_what_to_ask_of_monsters_that_it_never_met(tmp_path):
    pytest.importorskip("minihack", reason="needs the nethack extra")
    settings = {"steps": 8192, "n_envs": 4, "checkpoints": 1, "dev_episodes": 1}
    env_id = "MiniHack-BestiaryQuery-v0"
    loregym.train(env_id, tmp_path, agent="dagger", settings=settings)
    learned = loregym.evaluate(tmp_path, split="test", episodes=60, worth=False)
    blind = loregym.evaluate("try-and-see", "MiniHack-Bestiary-v0", split="test", episodes=60)
    assert learned["return"] >= blind["return"] + 2
    assert learned["first_attack_choice"] > 0.8

import numpy as np
import pytest

from loregym.agents.interfaces import TrainingConfig, load_agent
from loregym.agents.presets import tuned_defaults
from loregym.agents.sb3.action_bonus import action_bonuses
from loregym.envs.registry import make_envs
from loregym.errors import LoregymError

NAMES = ("none", "B-trigger", "type:Hire", "type:Fire")
SB3_ARGUMENTS = {
    "ppo": {"n_steps": 16, "batch_size": 64, "n_epochs": 1},
    "dqn": {"train_freq": 16, "learning_starts": 0, "buffer_size": 128},
}


def learner(agent, reward, env="EventDetection-v0", **settings):
    settings |= {"steps": 64, "n_envs": 4, "checkpoints": 1, "net_arch": [4]}
    config = TrainingConfig(
        env=env,
        env_arguments={},
        agent=agent,
        reward=reward,
        seed=0,
        settings=settings | SB3_ARGUMENTS[agent],
    )
    return load_agent(agent).learner(config, make_envs(env, 4))


def test_an_action_gets_the_bonus_of_the_last_pattern_that_matches_it():
    bonuses = action_bonuses({"type:*": 1, "*Fire": -2}, NAMES)
    assert bonuses.tolist() == [0, 0, 1, -2]


def test_a_pattern_that_matches_no_action_is_refused():
    with pytest.raises(LoregymError, match=r"'B-triger' matches none .* none, B-trigger"):
        action_bonuses({"B-triger": 1}, NAMES)


def test_an_env_without_action_names_is_refused():
    with pytest.raises(LoregymError, match="action_bonus needs an env with action_names"):
        learner("ppo", "env", "CartPole-v1", action_bonus={"*": 1})


@pytest.mark.parametrize("reward", ["env", "gail"])
@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_the_learner_trains_on_the_reward_plus_the_bonus_once(agent, reward):
    run = learner(agent, reward, action_bonus={"B-trigger": 10})
    run.train_to_checkpoint(0, lambda: None)
    if agent == "ppo":
        buffer = run.model.rollout_buffer
        # Training flattened the actions env by env, and left the rewards as they were.
        actions, rewards = buffer.actions.ravel(), buffer.rewards.T.ravel()
    else:
        batch = run.model.replay_buffer.sample(256)
        actions, rewards = batch.actions.numpy().ravel(), batch.rewards.numpy().ravel()
    marked = actions == 1
    assert 0 < marked.mean() < 1
    assert np.abs(rewards - 10 * marked).max() <= 1


def test_the_discriminator_scales_its_input_as_the_policy_does():
    run = learner("ppo", "gail", features="token_focus", context_scale=2, flag_scale=5)
    scaled = []
    run.gail.discriminator.trunk.register_forward_pre_hook(lambda _, args: scaled.append(args[0]))
    run.train_to_checkpoint(0, lambda: None)
    # A token has 128 lexical features, each 0.5 in size.
    largest = scaled[0].abs().amax(0)
    assert largest[:128].max() == 0.5
    assert largest[128:512].max() == 1
    assert largest[512:].max() == 5


@pytest.mark.parametrize(
    ("change", "has_bonus"),
    [
        ({}, True),
        ({"corpus": "embedded"}, False),
        ({"env": "ArgumentExtraction-v0"}, False),
        ({"reward": "sparse"}, False),
        ({"gamma": 0.99}, False),
        ({"trainer": "stock"}, False),
    ],
)
def test_the_presets_give_a_bonus_only_where_it_was_tuned(change, has_bonus):
    facts = {"agent": "ppo", "family": "events", "env": "EventExtraction-v0", "corpus": "/mine"}
    assert ("action_bonus" in tuned_defaults(facts | change).settings) == has_bonus

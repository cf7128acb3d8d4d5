import copy
import json
import math
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import loregym
from loregym.wrappers import Demonstrations, GAILReward, VecGAILReward
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.objective import DiscriminatorBatch, state_losses

ENV = "EventExtraction-v0"


def weights(wrapper):
    return torch.nn.utils.parameters_to_vector(wrapper.discriminator.parameters()).cpu()


def balance(observation):
    return int(observation[2] + 0.5 * observation[3] + 0.05 * observation[1] > 0)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [("paper", [0.5, -0.6]), ("steady", [math.log(3) / 8, -math.log(4) / 8])],
)
def test_the_reward_is_2d_minus_1_or_the_logit_and_the_true_one_is_kept(objective, expected):
    recorded = Demonstrations.record(gym.make("CartPole-v1"), 1, balance)
    env = GAILReward(gym.make("CartPole-v1"), recorded, objective=objective)
    env.training = False
    output = env.discriminator.heads[0]
    output.weight.data.zero_()
    output.bias.data[:] = torch.tensor([math.log(3), -math.log(4)])  # D = 0.75 and 0.2
    env.reset(seed=0)
    steps = [env.step(0), env.step(1)]
    assert [step[1] for step in steps] == pytest.approx(expected)
    assert [step[4]["true_reward"] for step in steps] == [1, 1]


def test_the_two_objectives():
    logits, expert, agent = torch.zeros(1, 4), torch.tensor([1]), torch.tensor([2])
    masks = torch.tensor([[True, True, True, False]])
    for objective, terms in (("paper", 1 + 1), ("steady", 1 + 0.5 * 2 + 0.5)):
        loss = state_losses(DiscriminatorBatch(logits, masks, expert, agent), objective)
        assert loss.item() == pytest.approx(terms * math.log(2))


def test_each_kind_of_decision_and_each_event_type_has_a_head(toy):
    env = GAILReward(gym.make(ENV, corpus=toy))
    assert len(env.discriminator.heads) == 4
    heads = {}
    env.reset(seed=0)
    for _ in range(100):
        action = env.get_wrapper_attr("expert_action")()
        _, _, over, _, info = env.step(action)
        heads[env.get_wrapper_attr("action_names")[action]] = info["gail_state"][0]
        if over:
            env.reset()
    assert [heads[name] for name in ("B-PER", "type:Hire", "role:Target", "role:Employer")] == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.slow
def test_the_defaults_learn_without_inventing_triggers(toy, recorded):
    """At SB3's default discount, a longer episode must not pay."""
    demonstrations = Demonstrations.record(gym.make(ENV, corpus=toy), 200) if recorded else None
    venv = VecGAILReward(loregym.make_vec_env(ENV, n_envs=32, corpus=toy), demonstrations)
    model = MaskablePPO(
        "MlpPolicy",
        venv,
        n_steps=32,
        batch_size=256,
        n_epochs=4,
        learning_rate=1e-3,
        ent_coef=0.05,
        seed=0,
    )
    scores = loregym.evaluate(model.learn(20_480), ENV, corpus=toy)
    assert scores["TC"]["precision"] >= 95
    assert scores["AC"]["f1"] >= 90


def test_an_invented_trigger_earns_less_even_from_a_discriminator_that_never_saw_one(toy):
    env = GAILReward(gym.make(ENV, corpus=toy))
    names, expert = env.get_wrapper_attr("action_names"), env.get_wrapper_attr("expert_action")

    def discounted(window, invent):
        env.reset(options={"window": window})
        last, rewards, over = len(env.unwrapped.task.windows[window].tokens) - 1, [], False
        while not over:
            action = expert()
            if invent and len(rewards) == last:
                action = names.index("B-trigger")
            elif invent and not action and env.unwrapped.action_masks()[names.index("type:Hire")]:
                action = names.index("type:Hire")
            _, reward, over, _, _ = env.step(action)
            rewards.append(reward)
        return rewards @ 0.99 ** np.arange(len(rewards))

    for episode in range(500):
        discounted(episode % 120, invent=False)
    env.training = False
    assert all(
        discounted(window, invent=True) < discounted(window, invent=False) for window in range(30)
    )


@pytest.mark.slow
def test_recorded_demonstrations_teach_cartpole_and_do_not_pay_for_falling(tmp_path):
    Demonstrations.record(gym.make("CartPole-v1"), 4, balance).save(tmp_path / "expert.safetensors")
    recorded = Demonstrations.load(tmp_path / "expert.safetensors")
    venv = VecGAILReward(loregym.make_vec_env("CartPole-v1", 16), recorded)
    model = PPO("MlpPolicy", venv, n_steps=128, batch_size=128, seed=0).learn(32_768)
    assert (
        evaluate_policy(model, loregym.make_vec_env("CartPole-v1", 5, seed=0), 5)[0] > 200
    )  # random: 22
    assert all(episode["r"] == episode["l"] for episode in model.ep_info_buffer)


@pytest.mark.slow
def test_the_single_wrapper_teaches_stock_ppo(toy):
    env = GAILReward(gym.make("EventDetection-v0", corpus=toy))
    model = PPO(
        "MlpPolicy",
        env,
        gamma=0.01,
        ent_coef=0.3,
        learning_rate=2e-3,
        n_steps=256,
        n_epochs=3,
        seed=0,
    )
    assert loregym.evaluate(model.learn(6144), "EventDetection-v0", corpus=toy)["TC"]["f1"] >= 90


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "Blackjack-v1"])
def test_it_reads_observations_that_are_no_box(env_id):
    demonstrations = Demonstrations.record(gym.make(env_id), 30, lambda _: 1)
    env = GAILReward(
        gym.make(env_id), demonstrations, learning_rate=1e-2, batch_size=32, train_every=4
    )
    env.reset(seed=0), env.action_space.seed(0)
    for _ in range(300):
        if env.step(env.action_space.sample())[2]:
            env.reset()
    rewards = [env.reset(seed=0) and env.step(action)[1] for action in (0, 1)]
    assert rewards[0] < 0 < rewards[1]


def test_a_frozen_discriminator_stays_as_it_is_and_can_be_shared(toy):
    venv = VecGAILReward(loregym.make_vec_env(ENV, n_envs=32, seed=0, corpus=toy))
    single = GAILReward(gym.make(ENV, corpus=toy), discriminator=venv.discriminator, training=False)
    venv.reset()
    before = weights(venv)
    venv.step(np.zeros(32, int))
    trained = weights(venv)
    venv.training = False
    venv.seed(7), venv.reset(), single.reset(seed=7)
    for _ in range(3):
        assert venv.step(np.ones(32, int))[1][0] == pytest.approx(single.step(1)[1], abs=1e-5)
    assert not torch.equal(before, trained)
    assert torch.equal(weights(venv), trained)


def rewards_of_random_play(corpus, wrapper, **arguments):
    """The rewards of fixed actions on the toy corpus's windows, under a new GAIL wrapper."""
    if wrapper is VecGAILReward:
        env = wrapper(loregym.make_vec_env(ENV, 8, seed=0, corpus=corpus), **arguments)
        env.reset()
    else:
        env = wrapper(gym.make(ENV, corpus=corpus), **arguments)
        env.reset(seed=0)
    rng = np.random.default_rng(0)
    rewards = []
    for _ in range(60):
        if wrapper is VecGAILReward:
            actions = [rng.choice(mask.nonzero()[0]) for mask in env.env_method("action_masks")]
            rewards += env.step(np.array(actions))[1].tolist()
        else:
            action = rng.choice(env.unwrapped.action_masks().nonzero()[0])
            _, reward, over, _, _ = env.step(action)
            rewards.append(reward)
            if over:
                env.reset()
    return rewards


@pytest.mark.parametrize("wrapper", [GAILReward, VecGAILReward])
@pytest.mark.parametrize("teacher", ["demonstrations", "frozen", "live expert"])
def test_gold_labels_reach_the_reward_only_through_a_live_expert(toy, tmp_path, wrapper, teacher):
    relabelled = shutil.copytree(toy, tmp_path / "corpus")
    lines = [json.loads(line) for line in (relabelled / "train.jsonl").read_text().splitlines()]
    for line in lines[20:]:  # The first ones keep the schema the same.
        line["event_mentions"] = []
    (relabelled / "train.jsonl").write_text("\n".join(map(json.dumps, lines)))

    arguments = {"train_every": 8, "batch_size": 16, "hidden": (8,)}
    if teacher == "demonstrations":
        arguments["demonstrations"] = Demonstrations.record(gym.make(ENV, corpus=toy), 10)
    if teacher == "frozen":
        discriminator = GAILReward(gym.make(ENV, corpus=toy)).discriminator
        for head in discriminator.heads:
            head.bias.data[:] = 1  # so that a cap at 0 would show
        arguments |= {"discriminator": discriminator, "training": False}
    original = rewards_of_random_play(toy, wrapper, **arguments)
    changed = rewards_of_random_play(str(relabelled), wrapper, **arguments)
    assert (original == changed) == (teacher != "live expert")


class Sealed(gym.Wrapper):
    """Fails when asked for anything that comes from the gold."""

    def expert_action(self):
        raise AssertionError("the gold was read")

    on_expert_path = teaches_discriminator = expert_action


def test_a_wrapper_that_is_frozen_in_mid_episode_asks_no_expert(toy):
    env = GAILReward(Sealed(gym.make(ENV, corpus=toy)))
    env.reset(seed=0)
    env.training = False
    assert -1 < env.step(0)[1] < 1
    env.training = True
    with pytest.raises(AssertionError, match="the gold was read"):
        env.step(0)


def test_the_discriminator_sees_past_vec_normalize(toy):
    rewards = []
    for wrap in (VecNormalize, lambda venv: venv):
        venv = VecGAILReward(wrap(loregym.make_vec_env(ENV, n_envs=4, seed=0, corpus=toy)))
        venv.reset()
        rewards.append([venv.step(np.zeros(4, int))[1] for _ in range(5)])
    assert np.array_equal(*rewards)


@pytest.mark.parametrize("evaluated_under_gail", [False, True])
def test_eval_callback_scores_the_true_return_under_vec_normalize(evaluated_under_gail):
    demonstrations = Demonstrations.record(gym.make("CartPole-v1"), 1, balance)
    training = VecNormalize(VecGAILReward(loregym.make_vec_env("CartPole-v1", 2), demonstrations))
    evaluation = loregym.make_vec_env("CartPole-v1", 1, max_episode_steps=5)
    if evaluated_under_gail:
        evaluation = VecGAILReward(evaluation, discriminator=training.discriminator, training=False)
    evaluation = VecNormalize(evaluation, training=False)
    callback = EvalCallback(evaluation, eval_freq=8, n_eval_episodes=2, verbose=0)
    PPO("MlpPolicy", training, n_steps=8, batch_size=16, seed=0).learn(16, callback)
    assert callback.last_mean_reward == 5  # No pole falls within five steps.
    assert training.obs_rms.mean.any()
    assert evaluation.obs_rms.mean.tolist() == training.obs_rms.mean.tolist()


def test_misuse_is_explained(tmp_path):
    cartpole = Demonstrations.record(gym.make("CartPole-v1"), 1, balance)
    (tmp_path / "cut").write_bytes(b"\x10" * 20)
    for attempt, named in (
        (lambda: GAILReward(gym.make("CartPole-v1")), "needs demonstrations"),
        (lambda: GAILReward(gym.make("Pendulum-v1")), "Discrete"),
        (lambda: GAILReward(gym.make("MountainCar-v0"), cartpole), "width 2 and 3 actions"),
        (lambda: GAILReward(gym.make("CartPole-v1"), cartpole, objective="airl"), "objective"),
        (lambda: GAILReward(gym.make("CartPole-v1"), "expert.safetensors"), "Demonstrations.load"),
        (lambda: GAILReward(gym.make("CartPole-v1"), training=False), "random weights"),
        (
            lambda: GAILReward(gym.make(ENV), discriminator=Discriminator(4, 2, 1, [8], 0)),
            r"\(4, 2, 1\)",
        ),
        (lambda: VecGAILReward(gym.make_vec(ENV, 2)), "make_vec_env"),
        (lambda: Demonstrations.load(tmp_path / "cut"), "cut"),
    ):
        with pytest.raises(loregym.LoregymError, match=named):
            attempt()


def test_one_state_is_paid_as_the_network_says_after_its_weights_change_or_are_copied():
    discriminator = Discriminator(5, 3, 2, [8, 4], 0.5)
    observations = np.random.default_rng(0).normal(size=(1, 5)).astype(np.float32)
    head, action = np.array([1]), np.array([2])
    for change in ("none", "in place", "replaced", "copied", "in place"):
        if change == "copied":
            discriminator = copy.deepcopy(discriminator)
        for weight in discriminator.parameters():
            if change == "in place":
                weight.data.normal_(std=0.5)
            if change == "replaced":
                weight.data = 0.5 * torch.randn_like(weight)
        discriminator.scale /= 2
        d = discriminator(torch.from_numpy(observations), head)[0, 2].sigmoid().item()
        paid = discriminator.reward(observations, head, action, 1)
        assert paid.tolist() == pytest.approx([2 * d - 1], abs=1e-5)

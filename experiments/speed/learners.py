"""The learners that race, and the race: CPU seconds of training until a dev score is reached."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from timing import seconds

import loregym
from loregym.agents.interfaces import load_agent
from loregym.envs.registry import make_envs
from loregym.training.configuration import Request, new_config

Learner = tuple[
    Any, Callable[[], object]
]  # a policy, and a function that trains it a little further


def ours(
    env_id: str, agent: str, seed: int, arguments: dict[str, Any], settings: dict[str, Any]
) -> Learner:
    """The learner inside `loregym train`, a checkpoint at a time."""
    config = new_config(Request(env_id, agent, None, seed, arguments, settings))
    envs = make_envs(env_id, config.settings.n_envs, **config.env_arguments)
    learner = load_agent(agent).learner(config, envs)

    def train() -> None:
        learner.train_to_checkpoint(1000 * seed + learner.done, lambda: None)

    return learner.policy, train


def imitation_gail(
    env_id: str,
    arguments: dict[str, Any],
    demonstrations: Any,
    steps: int,
    seed: int,
    **settings: Any,
) -> Learner:
    """`settings` are PPO's, beside those taken out here."""
    from imitation.algorithms.adversarial.gail import GAIL
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util.logger import configure
    from imitation.util.networks import RunningNorm

    venv = loregym.make_vec_env(env_id, settings.pop("n_envs"), seed, **arguments)
    hidden, batch, updates, rate, normed = settings.pop("discriminator")
    torch.manual_seed(seed)
    norm = {"normalize_input_layer": RunningNorm} if normed else {}
    network = BasicRewardNet(venv.observation_space, venv.action_space, hid_sizes=hidden, **norm)
    trainer = GAIL(
        demonstrations=demonstrations,
        demo_batch_size=batch,
        venv=venv,
        gen_algo=(model := PPO("MlpPolicy", venv, seed=seed, **settings)),
        reward_net=network,
        n_disc_updates_per_round=updates,
        disc_opt_kwargs={"lr": rate},
        allow_variable_horizon=True,
        custom_logger=configure(format_strs=[]),
    )
    return model, lambda: trainer.train(steps)


def expert_transitions(env_id: str, episodes: int | None = None, **arguments: Any) -> Any:
    """For imitation: the expert on the first training windows, or on all."""
    from imitation.data.types import Transitions

    env = gym.make(env_id, shuffle=False, **arguments)

    def steps() -> Iterator[tuple]:
        for _ in env.unwrapped.task.windows[:episodes]:
            observation, done = env.reset()[0], False
            while not done:
                following, _, done, _, _ = env.step(action := env.unwrapped.expert_action())
                yield observation, action, {}, following, done
                observation = following

    return Transitions(*map(np.array, zip(*steps(), strict=True)))


def race(
    learner: Learner, score: Callable[[Any], float], goal: float, limit: float
) -> dict[str, Any]:
    """Scoring is not timed. It gives up after `limit` seconds."""
    (policy, train), spent, best = learner, 0.0, 0.0
    while best < goal and spent < limit:
        spent += seconds(train)
        best = max(best, score(policy))
    return {"seconds": round(spent, 1), "best": round(best, 3), "reached": best >= goal}

"""The learners that race, and the race: CPU seconds of training until a dev score is reached."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from timing import seconds

import loregym
from loregym.agents.interfaces import load_agent
from loregym.envs.registry import make_envs
from loregym.training.configuration import Request, new_config


class Contestant(NamedTuple):
    """A policy, and a function that trains it a little further."""

    policy: Any
    train: Callable[[], object]


class PeerDiscriminator(NamedTuple):
    """The settings of imitation's discriminator."""

    hidden: list[int]
    batch_size: int
    updates: int  # for each rollout
    learning_rate: float
    scales_input: bool = False


def ours(
    env_id: str, agent: str, seed: int, arguments: dict[str, Any], settings: dict[str, Any]
) -> Contestant:
    """Return the learner inside `loregym train`, which trains a checkpoint at a time."""
    config = new_config(Request(env_id, agent, None, seed, arguments, settings))
    envs = make_envs(env_id, config.settings.n_envs, **config.env_arguments)
    learner = load_agent(agent).learner(config, envs)

    def train() -> None:
        learner.train_to_checkpoint(1000 * seed + learner.done, lambda: None)

    return Contestant(learner.policy, train)


def imitation_gail(
    env_id: str,
    arguments: dict[str, Any],
    demonstrations: Any,
    steps: int,
    seed: int,
    *,
    n_envs: int,
    discriminator: PeerDiscriminator,
    **ppo_settings: Any,
) -> Contestant:
    """Return imitation's GAIL with PPO, which trains `steps` at a time."""
    from imitation.algorithms.adversarial.gail import GAIL
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util.logger import configure
    from imitation.util.networks import RunningNorm

    venv = loregym.make_vec_env(env_id, n_envs, seed, **arguments)
    torch.manual_seed(seed)
    scaling = {"normalize_input_layer": RunningNorm} if discriminator.scales_input else {}
    network = BasicRewardNet(
        venv.observation_space, venv.action_space, hid_sizes=discriminator.hidden, **scaling
    )
    model = PPO("MlpPolicy", venv, seed=seed, **ppo_settings)
    trainer = GAIL(
        demonstrations=demonstrations,
        demo_batch_size=discriminator.batch_size,
        venv=venv,
        gen_algo=model,
        reward_net=network,
        n_disc_updates_per_round=discriminator.updates,
        disc_opt_kwargs={"lr": discriminator.learning_rate},
        allow_variable_horizon=True,
        custom_logger=configure(format_strs=[]),
    )
    return Contestant(model, lambda: trainer.train(steps))


def expert_transitions(env_id: str, episodes: int | None = None, **arguments: Any) -> Any:
    """Return, in imitation's form, the expert's steps on the first training windows or on all."""
    from imitation.data.types import Transitions

    env = gym.make(env_id, shuffle=False, **arguments)

    def steps() -> Iterator[tuple]:
        for _ in env.unwrapped.task.windows[:episodes]:
            observation, _ = env.reset()
            done = False
            while not done:
                action = env.unwrapped.expert_action()
                following, _, done, _, _ = env.step(action)
                yield observation, action, {}, following, done
                observation = following

    columns = zip(*steps(), strict=True)
    return Transitions(*map(np.array, columns))


def race(
    contestant: Contestant, score: Callable[[Any], float], goal: float, limit: float
) -> dict[str, Any]:
    """Train until the score reaches `goal`, or for `limit` seconds. Scoring is not timed."""
    spent = 0.0
    best = 0.0
    while best < goal and spent < limit:
        spent += seconds(contestant.train)
        best = max(best, score(contestant.policy))
    return {"seconds": round(spent, 1), "best": round(best, 3), "reached": best >= goal}

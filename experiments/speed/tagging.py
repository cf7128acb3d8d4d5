"""Steps per CPU second against nlp-gym: tagging triggers, with a sparse reward.

Both sides' observations have the same width.
"""

from functools import partial

import gymnasium as gym
import numpy as np
import torch
from nlp_gym.data_pools.base import Sample
from nlp_gym.envs.seq_tagging.env import SeqTagEnv
from nlp_gym.envs.seq_tagging.observation import ObservationFeaturizer
from nlp_gym.envs.seq_tagging.reward import EntityF1Score
from timing import keep, rates, with_speedups

import loregym

ENV = "EventDetection-v0"
ROUNDS = 15
BATCH = 256
RNG = np.random.default_rng(0)


class LookupFeaturizer(ObservationFeaturizer):
    """A stored row for each word, which is the least that a featurizer can cost."""

    def __init__(self, words: set[str], width: int) -> None:
        self.rows = dict(zip(words, torch.rand(len(words), width), strict=True))
        self.width = width

    def init_on_reset(self, input_text: str) -> None:
        pass

    def featurize(self, observation) -> torch.Tensor:
        return self.rows[observation.get_current_input()]

    def get_observation_dim(self) -> int:
        return self.width


def peer_of(env: gym.Env) -> SeqTagEnv:
    """Return nlp-gym's tagging env over the same windows."""
    samples = []
    words = set()
    for window in env.unwrapped.task.windows:
        tokens = ["_".join(token.split()) or "_" for token in window.tokens]
        triggers = {place for event in window.events for place in range(*event.trigger)}
        tags = ["T" if place in triggers else "O" for place in range(len(tokens))]
        samples.append(Sample(" ".join(tokens), tags))
        words.update(tokens)
    # Its own tokenizer fails with recent versions of flair.
    SeqTagEnv._tokenize = staticmethod(lambda text, _: text.split())
    features = LookupFeaturizer(words, env.observation_space.shape[0])
    peer = SeqTagEnv(["O", "T"], EntityF1Score(dense=False, average="micro"), features)
    for sample in samples:
        peer.add_sample(sample)
    return peer


def actions(*shape: int) -> np.ndarray:
    """Action 1 marks a trigger in both, and about one token in twenty is one."""
    return (RNG.random(shape) < 0.05).astype(np.int64)


def step_one(env, taken: list[int]) -> None:
    """Take the actions in one env, and reset it when an episode ends."""
    for action in taken:
        if env.step(action)[2]:
            env.reset()


def step_many(envs, taken: np.ndarray) -> None:
    """Take each row of actions in a batch of envs."""
    for row in taken:
        envs.step(row)


def compare(corpus: str) -> dict[str, dict[str, float]]:
    """Return the steps per CPU second of the peer and of each of loregym's interfaces."""
    task = {"corpus": corpus, "reward": "sparse"}
    env = gym.make(ENV, **task)
    envs = gym.make_vec(ENV, BATCH, **task)
    venv = loregym.make_vec_env(ENV, BATCH, **task)
    peer = peer_of(env)
    for interface in (env, envs, venv, peer):
        interface.reset()
    works = {
        "nlp-gym": (partial(step_one, peer, actions(1000).tolist()), 1000),
        "gym.make": (partial(step_one, env, actions(5000).tolist()), 5000),
        "gym.make_vec": (partial(step_many, envs, actions(300, BATCH)), 300 * BATCH),
        "make_vec_env": (partial(step_many, venv, actions(300, BATCH)), 300 * BATCH),
    }
    return with_speedups(rates(works, ROUNDS), "nlp-gym")


keep("tagging", {corpus: compare(corpus) for corpus in ("embedded", "phee")})

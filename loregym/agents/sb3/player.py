"""A stored SB3 policy, played on any windows through the env's own batch and observations."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, Space
from numpy.typing import NDArray

from loregym.agents.dqn import MaskedDQNPolicy
from loregym.agents.interfaces import TrainingConfig
from loregym.agents.rollouts import Rollout, replay
from loregym.agents.sb3.settings import value_at
from loregym.corpora.annotations import Window
from loregym.encoders.features import load_featurizer
from loregym.envs.events.batch import EpisodeBatch
from loregym.envs.events.observation import Observer
from loregym.envs.events.process import Episode

MAX_ENVS = 128


class SB3Player:
    """Takes the likeliest legal action. For DQN that is by a softmax at its last temperature."""

    def __init__(self, config: TrainingConfig, load: Callable[[Space, Space], Any]) -> None:
        """`load` gives the run's policy for an observation space and an action space."""
        process = config.process()
        self.process = process
        encoder = config.env_arguments.get("encoder", "lexical")
        self._featurizer = load_featurizer(encoder, resident=True)
        any_window = Window("", "", ("a",))
        observation_space = Observer(process, [any_window], self._featurizer, 1).space
        self._policy = load(observation_space, Discrete(len(process.actions.names)))
        self._policy.set_training_mode(False)
        self._temperature = value_at(config.settings.temperature, 1) or 1.0

    def play(self, windows: Sequence[Window]) -> list[Rollout]:
        """Return a finished rollout for each window, in their order."""
        if not windows:
            return []
        size = min(MAX_ENVS, len(windows))
        batch = EpisodeBatch(self.process, windows, size, sparse=False)
        observer = Observer(self.process, windows, self._featurizer, size)
        # The longest go first, so that few envs are idle at the end.
        waiting = iter(sorted(range(len(windows)), key=lambda i: -len(windows[i].tokens)))
        playing: dict[int, int] = {}  # the window of each env that is not idle
        confidences: list[list[float]] = [[] for _ in windows]
        rollouts: dict[int, Rollout] = {}
        free = list(range(size))
        while True:
            for env in free:
                if env in playing:
                    done = playing.pop(env)
                    rollouts[done] = _rollout(batch.episodes[env], iter(confidences[done]))
                window = next(waiting, None)
                if window is not None:
                    playing[env] = window
                batch.begin(env, window or 0)  # An idle env still needs an episode to step through.
            if not playing:
                return [rollouts[i] for i in range(len(windows))]
            batch.refresh()
            live = list(playing)
            actions = np.zeros(size, np.int64)
            observations = observer.observe(batch)[live]
            best = self._probabilities(observations, batch.masks[live]).max(1)
            actions[live] = best.indices.numpy()
            for window, confidence in zip(playing.values(), best.values.tolist(), strict=True):
                confidences[window].append(confidence)
            _, free = batch.step(actions)

    @torch.no_grad()
    def _probabilities(
        self, observations: NDArray[np.float32], masks: NDArray[np.bool_]
    ) -> torch.Tensor:
        given = torch.from_numpy(observations)
        if isinstance(self._policy, MaskedDQNPolicy):
            scores = self._policy.q_net(given) / self._temperature
        else:
            scores = self._policy.get_distribution(given).distribution.logits
        legal_scores = scores.masked_fill(~torch.from_numpy(masks), -torch.inf)
        return legal_scores.softmax(dim=1)  # (envs, actions)


def _rollout(finished: Episode, confidences: Iterator[float]) -> Rollout:
    """Recover an episode's moves, and share out among them the confidence of each step."""
    episode, moves = replay(finished)
    for index, move in enumerate(moves):
        of_move = list(islice(confidences, len(move.actions)))
        moves[index] = move._replace(confidences=of_move)
    return Rollout(episode, moves)

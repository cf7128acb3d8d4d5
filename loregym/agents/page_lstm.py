"""The corpse bandit's end-to-end representation: a one-layer LSTM over each page, for SB3 policies."""

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from loregym.envs.nethack.representations import GOALS, VOCABULARY
from loregym.errors import LoregymError

_PAGES_PER_PASS = 64


class PageLSTM(BaseFeaturesExtractor):
    """Turns `CorpseBandit-v0`'s "tokens" observation into the goal and one vector for each of its two pages.

    A page's vector is the maximum of the LSTM's states, since the last state forgets most of a long page.
    There are only a few hundred pages, so a batch of any size reads each of its pages once, and without
    gradients a page is not read again until the weights change. Large batches are therefore nearly free.
    """

    def __init__(
        self, observation_space: gym.Space, embedding_size: int = 16, hidden_size: int = 16
    ) -> None:
        if (
            not isinstance(observation_space, gym.spaces.Box)
            or observation_space.high.max() != VOCABULARY - 1
        ):
            raise LoregymError("PageLSTM reads CorpseBandit-v0 with representation='tokens'")
        super().__init__(observation_space, len(GOALS) + 2 * hidden_size)
        self.embedding = nn.Embedding(VOCABULARY, embedding_size, padding_idx=0)
        self.lstm = nn.LSTM(embedding_size, hidden_size, batch_first=True)
        self._vectors: dict[bytes, torch.Tensor] = {}
        self._weights_read_with = torch.empty(0)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        goals, words = observations[:, : len(GOALS)], observations[:, len(GOALS) :]
        pages = words.reshape(2 * len(observations), -1).to(torch.int16)  # (2 batch, tokens)
        keys = [page.tobytes() for page in pages.cpu().numpy()]
        vectors = {} if torch.is_grad_enabled() else self._remembered()
        if unread := {key: row for row, key in enumerate(keys) if key not in vectors}:
            vectors.update(
                zip(unread, self._read(pages[list(unread.values())].long()), strict=True)
            )
        place = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        distinct = torch.stack([vectors[key] for key in place])
        return torch.cat(
            [goals, distinct[[place[key] for key in keys]].reshape(len(goals), -1)], dim=1
        )

    def _remembered(self) -> dict[bytes, torch.Tensor]:
        # The values are compared because not every optimiser marks the tensors that it changes.
        weights = nn.utils.parameters_to_vector(self.parameters())
        known = self._weights_read_with
        if known.device != weights.device or not torch.equal(known, weights):
            self._vectors, self._weights_read_with = {}, weights
        return self._vectors

    def _read(self, pages: torch.Tensor) -> torch.Tensor:
        """(pages, tokens) to (pages, hidden). Like lengths go together, since packing is slow on a CPU."""
        lengths = pages.count_nonzero(dim=1).clamp(min=1)
        order = lengths.argsort(stable=True)
        vectors = []
        for group in order.split(_PAGES_PER_PASS):
            width = int(lengths[group[-1]])
            states, _ = self.lstm(self.embedding(pages[group, :width]))
            padding = torch.arange(width, device=pages.device) >= lengths[group, None]
            vectors.append(states.masked_fill(padding[..., None], -torch.inf).max(dim=1).values)
        return torch.cat(vectors)[order.argsort()]

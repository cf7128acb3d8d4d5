"""An LSTM over the corpse bandit's wiki pages, which an SB3 policy trains end to end."""

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from loregym.envs.nethack.representations import GOALS, VOCABULARY
from loregym.errors import LoregymError

_PAGES_PER_BATCH = 64


class PageLSTM(BaseFeaturesExtractor):
    """Turns `CorpseBandit-v0`'s "tokens" observation into its goal and a vector for each page.

    A page's vector is the maximum of the LSTM's states, since the last state forgets most of a
    long page. There are only a few hundred pages, so a batch of any size reads each of its pages
    once. Without gradients, a page is not read again until the weights change. Large batches are
    therefore nearly free.
    """

    def __init__(
        self, observation_space: gym.Space, embedding_size: int = 16, hidden_size: int = 16
    ) -> None:
        if not _holds_tokens(observation_space):
            raise LoregymError("PageLSTM reads CorpseBandit-v0 with representation='tokens'")
        super().__init__(observation_space, len(GOALS) + 2 * hidden_size)
        self.embedding = nn.Embedding(VOCABULARY, embedding_size, padding_idx=0)
        self.lstm = nn.LSTM(embedding_size, hidden_size, batch_first=True)
        self._cache: dict[bytes, Tensor] = {}
        self._cached_weights = torch.empty(0)

    def forward(self, observations: Tensor) -> Tensor:
        """Return the goal and both pages' vectors, side by side: (batch, goals + 2 * hidden)."""
        goals = observations[:, : len(GOALS)]
        words = observations[:, len(GOALS) :]
        pages = words.reshape(2 * len(observations), -1).to(torch.int16)  # (2 * batch, tokens)
        keys = [page.tobytes() for page in pages.cpu().numpy()]

        vectors = {} if torch.is_grad_enabled() else self._fresh_cache()
        unread_rows = {key: row for row, key in enumerate(keys) if key not in vectors}
        if unread_rows:
            unread_pages = pages[list(unread_rows.values())].long()
            vectors.update(zip(unread_rows, self._encode(unread_pages), strict=True))

        index_of = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        distinct = torch.stack([vectors[key] for key in index_of])
        page_vectors = distinct[[index_of[key] for key in keys]]  # (2 * batch, hidden)
        return torch.cat([goals, page_vectors.reshape(len(goals), -1)], dim=1)

    def _fresh_cache(self) -> dict[bytes, Tensor]:
        """Return the cached vectors, after emptying the cache if the weights have changed."""
        # The values are compared because not every optimiser marks the tensors that it changes.
        weights = nn.utils.parameters_to_vector(self.parameters())
        cached = self._cached_weights
        if cached.device != weights.device or not torch.equal(cached, weights):
            self._cache = {}
            self._cached_weights = weights
        return self._cache

    def _encode(self, pages: Tensor) -> Tensor:
        """Turn (pages, tokens) into (pages, hidden)."""
        # Pages of like length go together, since packed sequences are slow on a CPU.
        lengths = pages.count_nonzero(dim=1).clamp(min=1)
        order = lengths.argsort(stable=True)
        vectors = []
        for group in order.split(_PAGES_PER_BATCH):
            longest = int(lengths[group[-1]])
            states, _ = self.lstm(self.embedding(pages[group, :longest]))
            padding = torch.arange(longest, device=pages.device) >= lengths[group, None]
            states = states.masked_fill(padding[..., None], -torch.inf)
            vectors.append(states.max(dim=1).values)
        return torch.cat(vectors)[order.argsort()]


def _holds_tokens(space: gym.Space) -> bool:
    return isinstance(space, gym.spaces.Box) and space.high.max() == VOCABULARY - 1

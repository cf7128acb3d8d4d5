"""A prior from the event types' names: "acetylated" is likely a trigger, and of an Acetylation."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex
import torch
from torch import Tensor, nn

from loregym.agents.extractors.batches import Decisions, Floats
from loregym.agents.extractors.layers import DeviceModule
from loregym.corpora.schema import TRIGGER
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import DecisionProcess

GRAM = 4  # Words are compared by their runs of this many letters.
CACHED_WORDS = 2**16

_WORD = regex.compile(r"\p{Lu}?\p{Ll}+|\p{L}+")  # "TransferMoney" is two


class TypeNamePrior(DeviceModule):
    """Raises the scores of a trigger and of its type by how alike its words and that name are.

    All types share the two weights, so a type with a few examples gains from the common ones.
    """

    def __init__(self, process: DecisionProcess, weight: float) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor([weight / 2, weight]))  # for tags, and for types
        self._begin_trigger = process.tags[TRIGGER]
        self._name_sizes = np.ones(len(process.actions.names), np.float32)
        self._actions_with: dict[str, list[int]] = {}  # for each gram, the types that have it
        for name, action in process.types.items():
            grams = _grams(name)
            self._name_sizes[action] = max(len(grams), 1)
            for gram in grams:
                self._actions_with.setdefault(gram, []).append(action)
        self._best_likeness = lru_cache(CACHED_WORDS)(lambda word: self.likeness(word).max())

    def likeness(self, text: str) -> Floats:  # (actions,)
        """Return Dice's coefficient of the text's grams with those of each type's name."""
        grams = _grams(text)
        shared = np.zeros_like(self._name_sizes)
        for gram in grams & self._actions_with.keys():
            shared[self._actions_with[gram]] += 1
        return 2 * shared / (len(grams) + self._name_sizes)

    def forward(
        self, logits: Tensor, decisions: Decisions, words: Sequence[Sequence[str]]
    ) -> Tensor:
        """Add the prior to (decisions, actions) logits. `words` has each window's tokens."""
        if decisions.kind is Kind.ROLE:
            return logits
        places = zip(decisions.row.tolist(), decisions.start.tolist(), strict=True)
        prior = np.zeros(logits.shape, np.float32)
        if decisions.kind is Kind.TAG:
            best = [self._best_likeness(words[row][start]) for row, start in places]
            prior[:, self._begin_trigger] = best
        else:
            for number, (row, start) in enumerate(places):
                trigger = words[row][start : decisions.end[number]]
                prior[number] = self.likeness(" ".join(trigger))
        return logits + self.weights[decisions.kind] * self.tensor(prior)


def _grams(text: str) -> set[str]:
    """A word that is shorter than a gram counts as one."""
    words = [word.casefold() for word in _WORD.findall(text)]
    return {word[i : i + GRAM] for word in words for i in range(max(1, len(word) - GRAM + 1))}

"""Carrying a trained extractor's weights over to one whose labels and words may differ."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from loregym.agents.extractors.network import NetworkSpec
from loregym.corpora.annotations import Window
from loregym.envs.events.process import DecisionProcess

RowNames = dict[str, Sequence[Hashable]]  # for each kind of table, what each row stands for


def row_names(process: DecisionProcess, spec: NetworkSpec) -> RowNames:
    """Name the rows of each kind of table. A row called None stands for anything unknown."""
    marks = [(label, place) for label in (None, *process.marks) for place in "BI"]
    relations = (None, *spec.relations)
    return {
        "actions": process.actions.names,
        "marks": ["nothing", *marks],
        "event types": [None, *process.schema.roles],
        "words": [None, *spec.words],
        "parts of speech": [None, *spec.tags],
        "dependencies": [(name, direction) for name in relations for direction in (False, True)],
    }


@torch.no_grad()
def transfer(
    weights: Mapping[str, Tensor],
    network: nn.Module,
    tables: Mapping[str, tuple[str, ...]],
    old_rows: RowNames,
    new_rows: RowNames,
) -> None:
    """Copy the weights into the network, and of its `tables` the rows that both have.

    `tables` gives, for a weight, the kind of row along each of its leading dimensions.
    """
    for name, target in network.named_parameters():
        if name not in weights:
            continue
        source = weights[name].to(target.device)
        kinds = tables.get(name, ())
        if not kinds and source.shape == target.shape:
            target.copy_(source)
        elif kinds and _has_rows(source, kinds, old_rows) and _has_rows(target, kinds, new_rows):
            pairs = [_matching_rows(old_rows[kind], new_rows[kind]) for kind in kinds]
            old, new = zip(*pairs, strict=True)
            target[_grid(new)] = source[_grid(old)]


def _has_rows(weight: Tensor, kinds: Sequence[str], rows: RowNames) -> bool:
    """Among very many actions, several share a row of transitions, and those start afresh."""
    return weight.shape[: len(kinds)] == tuple(len(rows[kind]) for kind in kinds)


def _matching_rows(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[list[int], list[int]]:
    """Pair each new row with the old one of its name, or else with the old row for the unknown."""
    numbers = {name: number for number, name in enumerate(old)}
    sources = [numbers.get(name, numbers.get(None)) for name in new]
    targets = [number for number, source in enumerate(sources) if source is not None]
    return [source for source in sources if source is not None], targets


def _grid(rows: Sequence[list[int]]) -> tuple[Tensor, ...]:
    return tuple(map(torch.as_tensor, np.ix_(*rows)))


def with_rehearsal(
    windows: Sequence[Window], is_new: Sequence[bool], min_tokens: int, seed: int
) -> list[Window]:
    """Return the new windows, and a sample of the others that keeps them from being forgotten.

    The sample has as many tokens as the new windows, or more to make `min_tokens` in all.
    """
    if not any(is_new):
        return list(windows)
    lengths = np.array([len(window.tokens) for window in windows])
    chosen = np.array(is_new)
    new_tokens = lengths[chosen].sum()
    wanted = max(new_tokens, min_tokens - new_tokens)
    known = np.random.default_rng(seed).permutation(np.flatnonzero(~chosen))
    tokens_before = lengths[known].cumsum() - lengths[known]
    chosen[known[tokens_before < wanted]] = True
    return [window for window, is_chosen in zip(windows, chosen, strict=True) if is_chosen]

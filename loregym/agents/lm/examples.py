"""Few-shot examples: turns of the expert's play, from a game on the training split."""

import random
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

from loregym.envs.family import FIRST_SEEDS
from loregym.envs.text.dialogue import NOTHING_TO_DECIDE
from loregym.wrappers.text_game import TextGame

TURNS_PER_EXAMPLE = 50  # So many are played, to choose the examples from.
USUAL_SHARE = 0.7  # A choice is usual if it is at least this common beside the commonest.
MAX_CHARACTERS = 12_000  # of all examples together, which is about 4,000 tokens


class Example(NamedTuple):
    """One observation, with the expert's reply."""

    text: str
    reply: str
    kind: str
    is_choice: bool  # whether the legal replies are few


def choose_examples(game: TextGame, count: int, seed: int) -> list[Example]:
    """Return up to `count` examples, which take the kinds of turn in rotation."""
    rng = random.Random(seed)
    turns = list(islice(_expert_turns(game, seed), count * TURNS_PER_EXAMPLE))
    rng.shuffle(turns)
    decided = [turn for turn in turns if turn.kind != NOTHING_TO_DECIDE]
    kinds = _groups(decided, attrgetter("kind"))

    chosen: list[Example] = []
    room = MAX_CHARACTERS
    for example in _in_rotation(map(_usual, kinds)):
        size = len(example.text) + len(example.reply)
        if len(chosen) < count and size <= room and example not in chosen:
            chosen.append(example)
            room -= size
    rng.shuffle(chosen)
    return chosen


def _usual(examples: list[Example]) -> list[Example]:
    """Leave out the choices that the expert seldom makes in this kind of turn.

    A small model would take one for the rule, and might then switch wands for ever.
    """
    if not examples[0].is_choice:
        return examples
    replies = _groups(examples, attrgetter("reply"))
    least = USUAL_SHARE * len(replies[0])
    return _in_rotation(group for group in replies if len(group) >= least)


def _groups(examples: list[Example], key: Callable[[Example], str]) -> list[list[Example]]:
    """Group the examples by a key, with the largest group first."""
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(key(example), []).append(example)
    return sorted(groups.values(), key=len, reverse=True)


def _in_rotation(groups: Iterable[list[Example]]) -> list[Example]:
    return [example for row in zip_longest(*groups) for example in row if example]


def _expert_turns(game: TextGame, seed: int) -> Iterator[Example]:
    text, info = game.reset(seed=seed % min(FIRST_SEEDS.values()))
    while True:
        reply = game.expert_action()
        yield Example(text, reply, info["turn_kind"], info["legal_replies"] is not None)
        text, _, terminated, truncated, info = game.step(reply)
        if terminated or truncated:
            text, info = game.reset()

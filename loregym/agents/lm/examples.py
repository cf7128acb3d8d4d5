"""Few-shot examples: turns of the expert's play, from a game on the training split."""

import random
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from loregym.envs.family import FIRST_SEEDS
from loregym.wrappers.text_game import TextGame

TURNS_PER_EXAMPLE = 25  # So many are played, to choose the examples from.
MAX_CHARACTERS = 12_000  # of all examples together, which is about 4,000 tokens


class Example(NamedTuple):
    """One observation, with the expert's reply."""

    text: str
    reply: str


def choose_examples(game: TextGame, count: int, seed: int) -> list[Example]:
    """Return up to `count` examples, which take the kinds of turn in rotation.

    So a rare action is shown, and on extraction both questions are.
    """
    rng = random.Random(seed)
    by_kind: dict[str, list[Example]] = {}
    for example, info in islice(_expert_turns(game, seed), count * TURNS_PER_EXAMPLE):
        legal_replies = info["legal_replies"]
        if legal_replies is None:
            by_kind.setdefault(str(info["reply_schema"]["required"]), []).append(example)
        elif len(legal_replies) > 1:
            by_kind.setdefault(example.reply, []).append(example)
    for examples in by_kind.values():
        rng.shuffle(examples)

    chosen: list[Example] = []
    room = MAX_CHARACTERS
    commonest_first = sorted(by_kind.values(), key=len, reverse=True)
    for example in filter(None, chain(*zip_longest(*commonest_first))):
        size = len(example.text) + len(example.reply)
        if len(chosen) < count and size <= room and example not in chosen:
            chosen.append(example)
            room -= size
    rng.shuffle(chosen)
    return chosen


def _expert_turns(game: TextGame, seed: int) -> Iterator[tuple[Example, dict[str, Any]]]:
    text, info = game.reset(seed=seed % min(FIRST_SEEDS.values()))
    while True:
        reply = game.expert_action()
        yield Example(text, reply), info
        text, _, terminated, truncated, info = game.step(reply)
        if terminated or truncated:
            text, info = game.reset()

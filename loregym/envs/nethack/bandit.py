"""The corpse bandit: which of two corpses confers the wanted resistance."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from loregym.encoders.features import Featurizer
from loregym.envs.checks import ResetNeeded, check_flags, checked_action
from loregym.envs.family import Family
from loregym.envs.nethack import representations
from loregym.envs.nethack.rendering import render_text
from loregym.envs.nethack.representations import GOALS, REPRESENTATIONS
from loregym.envs.rendering import METADATA, checked_mode
from loregym.errors import LoregymError
from loregym.wiki_cache import Oracle, load_oracle, monster_table
from loregym.wiki_cache.page_groups import by_page

HELD_OUT = 0.2
_SIDES = ("first", "second")


@cache
def bandit_monsters() -> tuple[str, ...]:
    """Return the monsters with a page among the paper's, whatever the env's arguments."""
    names = list(monster_table())
    answers = load_oracle().answer(names, "confers")
    answered = zip(names, answers, strict=True)
    return tuple(name for name, answer in answered if answer.known)


def split_monsters(seed: int, split_by: str = "monster") -> dict[str, tuple[str, ...]]:
    """Split the monsters, or their pages, 80:20.

    The split is stratified by the rarest goal that a monster, or any on a page, confers. Each
    stratum has several members, so both sides have all goals whatever the seed.
    """
    if isinstance(seed, bool) or not isinstance(seed, Integral):
        raise LoregymError(f"split_seed must be a whole number, not {seed!r}")

    def shuffled_place(group: list[str]) -> bytes:
        # Unlike a numpy generator, a hash is the same in every version.
        return hashlib.sha256(f"{seed} {group[0]}".encode()).digest()

    table = monster_table()
    conferred = {name: table[name].confers.intersection(GOALS) for name in bandit_monsters()}
    counts = Counter(goal for goals in conferred.values() for goal in goals)
    strata: dict[str, list[list[str]]] = {}
    for group in sorted(_groups(split_by), key=shuffled_place):
        goals = {goal for name in group for goal in conferred[name]}
        rarest = min(goals, key=lambda goal: (counts[goal], goal), default="")
        strata.setdefault(rarest, []).append(group)
    test: set[str] = set()
    for groups in strata.values():
        held_out = max(1, round(HELD_OUT * len(groups)))
        test.update(*groups[:held_out])
    return {
        "train": tuple(name for name in conferred if name not in test),
        "test": tuple(name for name in conferred if name in test),
    }


def _groups(split_by: str) -> list[list[str]]:
    """Return the groups of monsters that a split keeps on one side."""
    if split_by == "monster":
        return [[name] for name in bandit_monsters()]
    if split_by == "page":
        return by_page(bandit_monsters())
    raise LoregymError(f"split_by must be 'monster' or 'page', not {split_by!r}")


class BanditFamily(Family):
    """Keeps the held-out monsters for test alone: dev draws new episodes of the others."""

    def split_arguments(self, split: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {**arguments, "split": "test" if split == "test" else "train"}

    def split_of(self, env: Any) -> str:
        return env.unwrapped.split


class CorpseBanditEnv(gym.Env[NDArray[np.float32], np.int64]):
    """Choose which of two monsters' corpses to eat, from what a wiki says about them.

    In NetHack, eating some corpses *confers* a resistance, such as to fire. Each episode names a
    *goal*, one of five resistances, and offers two corpses, of which exactly one confers it. The
    test split has only monsters unseen in training, so it measures whether an agent can use what
    it is shown of a monster. This is a *contextual bandit*: an episode is one choice.

    The goal is drawn uniformly. So is each monster, among those of the split that do, or do not,
    confer it.

    ## Actions

    0 eats the first corpse and 1 the second. Both are always legal.

    ## Observations

    A flat `Box`: the goal, one-hot over fire, shock, sleep, poison and cold, then a vector for each
    monster. `representation` chooses that vector. The *oracle* answers questions about a monster
    from its wiki page, and can be wrong. The *game's table* is NetHack's own data.

    | `representation` | a monster's vector | width | its `info["text"]` |
    |---|---|---|---|
    | `"qa"` | the oracle's answer for each goal | 5 | the answer |
    | `"truth"` | the same from the game's table, which **reveals the answer** | 5 | the truth |
    | `"one_hot"` | its identity | 355 | its name |
    | `"tokens"` | its page's words, hashed to 8,191 ids; 0 pads | `max_tokens` | those words |
    | `"language_model"` | a frozen encoder's mean over its page | the encoder's | the page |

    The last two need the *page store*, your local copy of the wiki's pages. The encoder's vectors
    are standardised on the training monsters.

    ## Rewards

    1 if the corpse eaten confers the goal by the game's table, and otherwise 0.

    ## Episode end

    An episode terminates after one step, whose `info["is_success"]` says whether the corpse eaten
    confers the goal.

    ## Arguments

    - `representation="qa"`: see above.
    - `split="train"`: or `"test"`; split by monster, they have 285 and 70 monsters.
    - `split_seed=0`: picks the split.
    - `split_by="monster"`: or `"page"`, which holds out a fifth of the wiki's pages with all their
      monsters, so that no test monster shares a page with a training one. Either way, both splits
      have every goal.
    - `oracle=None`: for `"qa"`, in place of the packaged answers: a model's name or an `Oracle`.
    - `encoder="sentence-transformers/all-MiniLM-L6-v2"`: for `"language_model"`: a model's name or
      folder, or a `Featurizer`.
    - `max_tokens=512`: for `"tokens"`: how much of a page is shown.
    - `text=False`: add `text` and `action_names` to `info`.
    - `render_mode=None`: `"ansi"` or `"rgb_array"`. Both are a spectator's view and name the
      monsters.
    """

    metadata = METADATA
    family = BanditFamily(
        "bandit",
        test_episodes=2000,
        split_by={"split_seed": 0, "split_by": "monster"},
        dialogue="loregym.envs.nethack.dialogues:BanditDialogue",
    )

    def __init__(
        self,
        representation: str = "qa",
        split: str = "train",
        split_seed: int = 0,
        oracle: str | Oracle | None = None,
        encoder: str | Featurizer = "sentence-transformers/all-MiniLM-L6-v2",
        max_tokens: int = 512,
        text: bool = False,
        render_mode: str | None = None,
        split_by: str = "monster",
    ) -> None:
        check_flags(text=text)
        self.reveals = ["truth"] if representation == "truth" else []
        self.render_mode = checked_mode(render_mode)
        self._names = bandit_monsters()
        self.text = text
        row_of = {name: row for row, name in enumerate(self._names)}
        splits = split_monsters(split_seed, split_by)
        if split not in tuple(splits):
            raise LoregymError(
                f"split must be 'train' or 'test' for the corpse bandit, not {split!r}"
            )
        self.split = split
        self.split_seed = split_seed
        self.split_by = split_by
        self.monsters = splits[split]
        match representation:
            case "one_hot":
                shown = representations.one_hot(self._names)
            case "tokens":
                shown = representations.tokens(self._names, max_tokens)
            case "language_model":
                train = [row_of[name] for name in splits["train"]]
                shown = representations.language_model(self._names, encoder, train)
            case "qa":
                oracle = load_oracle(oracle)
                self.oracle_provenance = oracle.provenance
                shown = representations.qa(self._names, oracle)
            case "truth":
                shown = representations.truth(self._names)
            case _:
                raise LoregymError(
                    f"representation must be one of {REPRESENTATIONS}, not {representation!r}"
                )
        self._shown = shown
        # What the observations depend on, which recorded demonstrations are checked against.
        self.feature_settings: dict[str, Any] = {"representation": representation}
        if representation == "language_model":
            self.feature_settings["encoder"] = encoder
        rows = [row_of[name] for name in self.monsters]
        self._candidates = [self._divided(rows, goal) for goal in GOALS]
        self._goal_codes = np.eye(len(GOALS), dtype=np.float32)
        self._pair: list[int] = []  # the rows of the two monsters
        self._eaten: int | None = None
        self._running = False

        self.action_space = gym.spaces.Discrete(len(_SIDES))
        widths = [len(GOALS), len(_SIDES) * shown.vectors.shape[1]]
        low = np.array([0, shown.low], np.float32).repeat(widths)
        high = np.array([1, shown.high], np.float32).repeat(widths)
        self.observation_space = gym.spaces.Box(low, high)

    def _divided(self, rows: list[int], goal: str) -> tuple[list[int], list[int]]:
        """Divide the monsters in `rows` into those that confer the goal and the others."""
        table = monster_table()
        conferring = []
        others = []
        for row in rows:
            if goal in table[self._names[row]].confers:
                conferring.append(row)
            else:
                others.append(row)
        return conferring, others

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Draw a goal and two corpses."""
        super().reset(seed=seed)
        # One call for all four draws, since a reset is half of an episode's work.
        goal, side, good_draw, bad_draw = self.np_random.random(4).tolist()
        self._goal = int(goal * len(GOALS))
        self._right = int(side * len(_SIDES))
        conferring, others = self._candidates[self._goal]
        good = conferring[int(good_draw * len(conferring))]
        bad = others[int(bad_draw * len(others))]
        self._pair = [bad, good] if self._right else [good, bad]
        self._eaten = None
        self._running = True
        return self._observe()

    def step(self, action: np.int64 | int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Eat a corpse, which ends the episode."""
        action = checked_action(action, len(_SIDES))
        if not self._running:
            raise ResetNeeded
        self._eaten = action
        self._running = False
        observation, info = self._observe()
        info["is_success"] = action == self._right
        return observation, float(info["is_success"]), True, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Flag the legal actions, which are both."""
        return np.ones(len(_SIDES), np.bool_)

    def expert_action(self) -> int:
        """Return the right corpse, by the game's table."""
        self._check_started()
        return self._right

    def render(self) -> Any:
        """Show the goal, the monsters' names and, after the step, the outcome."""
        self._check_started()
        lines = self._describe([self._names[row] for row in self._pair])
        if self._eaten is not None:
            outcome = "confers it" if self._eaten == self._right else "does not confer it"
            lines.append(f"You eat the {_SIDES[self._eaten]}, which {outcome}.")
        return render_text(self.render_mode, lines)

    def describe(self, quote: Callable[[str], str] = str) -> str:
        """Put the observation in words, with what is known of each corpse passed to `quote`."""
        corpses = [quote(self._shown.texts[row]) for row in self._pair]
        return "\n".join(self._describe(corpses))

    def _check_started(self) -> None:
        if not self._pair:
            raise ResetNeeded

    def _describe(self, corpses: list[str]) -> list[str]:
        lines = [f"You want {GOALS[self._goal]} resistance."]
        for side, corpse in zip(_SIDES, corpses, strict=True):
            lines.append(f"The {side} corpse: {corpse}")
        return lines

    def _observe(self) -> tuple[NDArray[np.float32], dict[str, Any]]:
        info: dict[str, Any] = {"action_mask": self.action_masks()}
        if self.text:
            info["text"] = self.describe()
            info["action_names"] = [f"eat the {side}" for side in _SIDES]
        vectors = [self._shown.vectors[row] for row in self._pair]
        return np.concatenate([self._goal_codes[self._goal], *vectors]), info

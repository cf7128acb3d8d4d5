"""The Bestiary: the weapon level with monsters that are new at test time, and four questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.envs.checks import check_flags
from loregym.envs.family import Family
from loregym.envs.nethack import tactics
from loregym.envs.nethack.level import BESTIARY
from loregym.envs.nethack.questions import KinResistance, OwnPage, WandQuestion
from loregym.envs.nethack.situation import Situation
from loregym.envs.nethack.species import monsters_of
from loregym.envs.nethack.weapon import ATTACK, DIALOGUE, SWITCH, WeaponEnv
from loregym.envs.registry import env_attribute
from loregym.wiki_cache import Oracle, load_stated_oracle

QUESTION_NAMES = (*tactics.OWN_PAGE, tactics.KIN)  # in the order of their actions


@dataclass(frozen=True)
class BestiaryFamily(Family):
    """Splits by monster, and values each question by masking it."""

    def split_arguments(self, split: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {**arguments, "split": split}

    def split_of(self, env: Any) -> str:
        return env.unwrapped.split

    def ablations(self, env: Any) -> dict[str, dict[str, Any]]:
        offered = env_attribute(env, "offered_questions") or ()
        return {
            name: {"questions": [other for other in offered if other != name]} for name in offered
        }


class BestiaryEnv(WeaponEnv):
    """Fight along the weapon level's corridor, against monsters that training never showed.

    The level tests whether an agent learns *what to ask*. The hero has a wand of fire and a wand of
    cold, and faces 12 sleeping monsters, 2 each of six types. Two types *resist* fire, two resist
    cold, and two neither. The wrong wand wakes a monster without hurting it, which is often fatal.
    The types come from a pool of 124, chosen by a rule from NetHack's own table, and dev and test
    have monsters and wiki pages of their own. The three ids differ in how the agent can find the
    right wand:

    - `MiniHack-Bestiary-v0`: only by trying.
    - `MiniHack-BestiaryQuery-v0`: also by four questions, which cost a turn each. An *oracle*
      answers from the wiki's pages, which are often silent and sometimes mislead.
    - `MiniHack-BestiaryOracle-v0`: it is shown the truth from the game's table.

    ## Actions

    Each action takes one game turn. `action_masks()` flags the legal ones, and an illegal one
    waits. A question is legal beside a monster, once for each type.

    | action | name | effect |
    |---|---|---|
    | 0 to 3 | attack, switch, wait, approach | as on the weapon level |
    | 4 | query resists | ask what its page says that it resists |
    | 5 | query confers | ask what its page says that eating its corpse confers |
    | 6 | query attacks | ask what its page says that it attacks with |
    | 7 | query kin | ask which wand most of its *kin* resist, by their pages |

    Kin are the monsters of its class that have other pages, as a yeti has the ape and the owlbear.
    With `free_movement`, the questions are actions 11 to 14.

    ## Observations

    A flat `Box` of values in [0, 1]. By default neither they nor `info["text"]` say anything of
    how the adjacent monster looks. The env remembers attacks and answers by type.

    | index | value |
    |---|---|
    | 0 to 8 | as on the weapon level: the hero's state, and what attacks on this type have shown |
    | 9, 10 | of the four types that the wand can hurt, the share that are others and were hurt |
    | 11, 12 | of the two types that resist the wand, the share that are others and have shown it |
    | 13 to 15 | as on the weapon level: the hint and the true resistances, if they are revealed |
    | 16 | the turns left, as a share of `horizon` |
    | next 77 | with `appearance=True`: the monster's class (61) and colour (16), each one-hot |
    | last 16 | on `BestiaryQuery`, for each question: asked, has a page, names fire, names cold |

    ## Rewards

    1 for each kill.

    ## Episode end

    An episode terminates at death, at the last kill, or when no turns are left. It is never
    truncated, since the agent sees the turns left. The last `info` has the weapon level's
    `is_success` and `rates`. On `BestiaryQuery`, the rates `asked_resists`, `asked_confers`,
    `asked_attacks` and `asked_kin` are `[questions, 1]`, and so pool to questions an episode.
    They count legal questions only.

    ## Arguments

    - `split="train"`: whose monsters to draw; or `"dev"` or `"test"`.
    - `split_seed=0`: which split. The tests of seeds 0 to 4 hold each monster once.
    - `pool="default"`: or a list of monsters' names, which is split in the same way.
    - `horizon=56`: the turns in an episode, which set the price of a question.
    - `questions`: on `BestiaryQuery`, a list of those that may be asked, by default all four. The
      others are masked, and keep their actions and their place in the observation.
    - `appearance=False`: **reveal** the monster's class and colour.
    - `evidence=False`: set `text`, and quote the wiki's sentences behind each answer there. They
      can name the monster, so this **reveals** it. It needs `loregym wiki fetch`.
    - `oracle=None`: what answers, in place of the packaged answers: a model's name or folder, a
      file from `loregym wiki answers`, or an `Oracle`.
    - `hint`, `show_resistances`, `free_movement`, `observation_keys`, `text` and `render_mode`: as
      on the weapon level.

    There is no `des_file`, since a level that names its monsters would undo the split.
    """

    family = BestiaryFamily(
        "bestiary",
        split_by={"split_seed": 0, "pool": "default"},
        multiprocess=True,
        dialogue=DIALOGUE,
    )
    corridor = BESTIARY

    def __init__(
        self,
        split: str = "train",
        split_seed: int = 0,
        pool: str | Sequence[str] = "default",
        horizon: int = 56,
        appearance: bool = False,
        evidence: bool = False,
        hint: bool = False,
        show_resistances: bool = False,
        oracle: str | Oracle | None = None,
        free_movement: bool = False,
        observation_keys: Sequence[str] | None = None,
        text: bool = False,
        render_mode: str | None = None,
    ) -> None:
        # Here, so that this module loads without the extra.
        from loregym.envs.nethack import appearance as looks

        check_flags(appearance=appearance, evidence=evidence, text=text)
        monsters = monsters_of(pool, split, split_seed)
        self.split = split
        self.split_seed = split_seed
        self.pool = pool if isinstance(pool, str) else list(pool)
        self._looks = looks if appearance else None
        self._evidence = evidence
        self._vector_size = len(Situation._fields) + 1 + (looks.SIZE if appearance else 0)
        super().__init__(
            pool=monsters,
            horizon=horizon,
            hint=hint,
            show_resistances=show_resistances,
            oracle=oracle,
            free_movement=free_movement,
            observation_keys=observation_keys,
            text=text or evidence,
            render_mode=render_mode,
        )
        revealing = {"appearance": appearance, "evidence": evidence}
        self.reveals += [name for name, value in revealing.items() if value]

    @cached_property
    def questions(self) -> tuple[WandQuestion, ...]:
        """The questions for `QueryAction`. Without that wrapper, no oracle is loaded."""
        oracle = load_stated_oracle(self._oracle)
        pool = self.level.pool
        own = [OwnPage(name, oracle, pool, self._evidence) for name in tactics.OWN_PAGE]
        return (*own, KinResistance(oracle, pool, self._evidence))

    def step(self, action: np.int64 | int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one turn. The agent sees the turns left, so running out of them is a true end."""
        observation, reward, terminated, out_of_turns, info = super().step(action)
        return observation, reward, terminated or out_of_turns, False, info

    def informed_action(self, answers: tactics.Replies) -> int | str:
        """Play as `QueryAction`'s expert, by the best short rule that we have found."""
        situation = self.situation
        resists_neither = self._hint and not situation.hint
        if not situation.adjacent or self._show_resistances or resists_neither:
            return self.expert_action()
        question = tactics.worthwhile_question(situation, answers)
        if question:
            return question
        return SWITCH if tactics.should_switch(situation, answers) else ATTACK

    @property
    def _turns_left(self) -> int:
        return self.horizon - self._steps

    def _vector(self) -> NDArray[np.float32]:
        vector = np.array((*self.situation, self._turns_left / self.horizon), np.float32)
        if self._looks:
            return np.concatenate([vector, self._looks.encode(self._hero.monster)])
        return vector

    def _describe(self) -> str:
        sentences = [f"Turns left: {self._turns_left}.", super()._describe()]
        if self._looks and self._hero.monster:
            sentences.append(self._looks.describe(self._hero.monster))
        return " ".join(sentences)

"""The weapon level: two wands, and monsters that each resist at most one of them."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from loregym.envs.checks import ResetNeeded, check_flags, checked_action, checked_count
from loregym.envs.family import Family
from loregym.envs.nethack.level import WANDS, WEAPON, load_level, resisted_wands
from loregym.envs.nethack.questions import OwnPage, WandQuestion
from loregym.envs.nethack.rendering import render_level
from loregym.envs.nethack.situation import Situation, experience
from loregym.envs.nethack.tactics import Replies
from loregym.envs.rendering import METADATA, checked_mode
from loregym.wiki_cache import Oracle, load_oracle

ATTACK, SWITCH, WAIT, APPROACH = range(4)
DIALOGUE = "loregym.envs.nethack.dialogues:CorridorDialogue"
# NetHack's key for each direction.
_COMPASS = {"north": "k", "east": "l", "south": "j", "west": "h"}
_COMPASS |= {"northeast": "u", "southeast": "n", "southwest": "b", "northwest": "y"}


class WeaponEnv(gym.Env[Any, np.int64]):
    """Fight along a corridor in NetHack, choosing for each monster a wand that can hurt it.

    The level tests whether an agent learns *when to ask*. The hero has a wand of fire and a wand of
    cold, and faces 12 sleeping monsters, 3 each of four types. One type *resists* fire, which does
    it no harm; one resists cold, and two neither. The wrong wand wakes a monster without hurting
    it, which is often fatal. The three ids differ in how the agent can find the right one:

    - `MiniHack-Weapon-v0`: only by trying.
    - `MiniHack-WeaponQuery-v0`: also by a *query*, which costs a step. An *oracle* answers it from
      the monster's wiki page, and can be wrong.
    - `MiniHack-WeaponOracle-v0`: it is shown the truth from the *game's table*, NetHack's own data.

    Each reset draws the types, their places and the wand in hand. The hero is a stealthy Rogue with
    an amulet of reflection. NetHack decides hits, damage, kills and death.

    ## Actions

    Each action takes one game turn. `action_masks()` flags the legal ones. An illegal action waits,
    and one outside the action space raises an error.

    | action | name | effect | legal |
    |---|---|---|---|
    | 0 | attack | zap the adjacent monster | with a monster adjacent |
    | 1 | switch | wield the other wand | always |
    | 2 | wait | search on the spot | always |
    | 3 | approach | one step towards the next monster | with none adjacent |
    | 4 | query resists | on `WeaponQuery`: ask which wand it resists | with a monster adjacent |

    With `free_movement`, actions 3 to 10 are north, east, south, west, northeast, southeast,
    southwest and northwest, each legal towards a free cell, and the query is 11.

    ## Observations

    A flat `Box` of values in [0, 1]. They never say which monster is adjacent, nor does
    `info["text"]`: an agent that sees the monster memorises it and has no use for a query. The env
    remembers attacks and answers by type, so a policy needs no memory.

    A pair of indices is (fire, cold), and "this type" is the adjacent monster's.

    | index | value |
    |---|---|
    | 0 | a monster is adjacent; if not, indices from 5 on are 0 |
    | 1, 2 | the wand in hand |
    | 3 | health, as a share of the maximum |
    | 4 | the share of the monsters left |
    | 5, 6 | the wand has hurt this type |
    | 7, 8 | the wand has failed on this type |
    | 9, 10 | the share of the three other types that the wand has hurt |
    | 11, 12 | the wand has failed on another type |
    | 13 | with `hint=True`: this type resists one of the wands. From the game's table |
    | 14, 15 | on `WeaponOracle`: this type resists the wand. From the game's table |
    | 16 to 19 | on `WeaponQuery`: asked, the wiki has a page, and the answer for each wand |

    Indices 5 to 12 come from the game's messages, as a player would read them: a hit that does harm
    ends in "!". `loregym.envs.nethack.situation.Situation.read(observation)` gives the first 16 by
    name.

    ## Rewards

    1 for each kill.

    ## Episode end

    An episode terminates at death or the last kill, and is truncated after `horizon` steps. The
    last `info["is_success"]` says whether every monster was killed.

    The last `info["rates"]` says how often the agent chose the right wand, as `[hits, total]`:

    - `weapon_choice` counts all attacks on monsters that resist a wand.
    - `first_attack_choice` counts only the first attack on each such type.

    ## Arguments

    - `pool="default"`: the types to draw from; or `"wild"`, or a list of monsters' names.
    - `horizon=42`: the steps in an episode. The level takes 24 moves and at least 12 attacks, so
      this sets the price of a query.
    - `hint=False`: reveal index 13.
    - `show_resistances=False`: reveal indices 14 and 15; this is the `WeaponOracle` id.
    - `oracle=None`: what answers queries under `QueryAction`, in place of the packaged answers: a
      model's name or folder, `"live"`, `"rules"`, or an `Oracle`.
    - `free_movement=False`: compass moves, and MiniHack's default arrays unless `observation_keys`
      is given.
    - `observation_keys=None`: MiniHack's arrays, such as `["glyphs_crop", "blstats"]`. The
      observation becomes a Dict of them, `situation` and, on `WeaponQuery`, `answers`. **They show
      the monster.** `[]` keeps it flat.
    - `des_file=None`: a level to play in place of `weapon.des`, as a path or as text.
    - `text=False`: add `text` and `action_names` to `info`.
    - `render_mode=None`: `"ansi"`, or `"rgb_array"` for MiniHack's tiles. Both show the monsters,
      so do not feed them to an agent.
    """

    metadata = METADATA
    family = Family("weapon", multiprocess=True, dialogue=DIALOGUE)
    idle_action = WAIT
    corridor = WEAPON
    _vector_size = len(Situation._fields)

    def __init__(
        self,
        pool: str | Sequence[str] = "default",
        horizon: int = 42,
        hint: bool = False,
        show_resistances: bool = False,
        oracle: str | Oracle | None = None,
        free_movement: bool = False,
        observation_keys: Sequence[str] | None = None,
        des_file: str | Path | None = None,
        text: bool = False,
        render_mode: str | None = None,
    ) -> None:
        # Here, so that this module loads without the extra.
        from loregym.envs.nethack import game, hero

        check_flags(
            hint=hint, show_resistances=show_resistances, free_movement=free_movement, text=text
        )
        horizon = checked_count("horizon", horizon)
        if observation_keys is None:
            observation_keys = game.DEFAULT_KEYS if free_movement else ()
        revealing = {
            "hint": hint,
            "show_resistances": show_resistances,
            "observation_keys": observation_keys,
        }
        self.reveals = [name for name, value in revealing.items() if value]
        self.render_mode = checked_mode(render_mode)
        self.level = load_level(self.corridor, pool, des_file)
        self.is_packaged = des_file is None
        self._oracle = oracle
        self._new_game = partial(game.Game, self.level.des, self.level.source, observation_keys)
        self.game = self._new_game()
        # For each (monster, wand) that has hit, whether the wand has hurt the monster.
        self.trials: dict[tuple[str, str], bool] = {}
        self.horizon = horizon
        self._hint = hint
        self._show_resistances = show_resistances
        self.text = text
        self._compass = tuple(_COMPASS.values()) if free_movement else ()
        moves = list(_COMPASS) if free_movement else ["approach"]
        self._action_names = ("attack", "switch", "wait", *moves)
        self._shows_arrays = bool(observation_keys)
        self._new_hero = hero.Hero
        self._started = False  # whether there is a game to ask about, even one that is over
        self._running = False
        self._closed = False

        self.action_space = gym.spaces.Discrete(len(self._action_names))
        self.observation_space = gym.spaces.Box(0, 1, (self._vector_size,), np.float32)
        if self._shows_arrays:
            spaces = {**self.game.observation_space, "situation": self.observation_space}
            self.observation_space = gym.spaces.Dict(spaces)

    @cached_property
    def questions(self) -> tuple[WandQuestion, ...]:
        """The questions for `QueryAction`. Without that wrapper, no oracle is loaded."""
        return (OwnPage("resists", load_oracle(self._oracle), self.level.pool),)

    @property
    def monster(self) -> str | None:
        """The adjacent monster's name, which the agent does not observe."""
        self._check_started()
        return self._hero.monster

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a new game, with newly drawn monsters and wand."""
        super().reset(seed=seed)
        if self._closed:  # SB3's checker, for one, goes on with an env that it has closed.
            self.game = self._new_game()
            self._closed = False
        self.game.start(int(self.np_random.integers(2**63)))
        wand = WANDS[self.np_random.integers(len(WANDS))]
        self._hero = self._new_hero(self.game, wand)
        self.trials = {}
        self._attacked: set[str] = set()
        self._rates = {
            "weapon_choice": np.zeros(2, np.int64),  # [hits, total]
            "first_attack_choice": np.zeros(2, np.int64),
        }
        self._steps = 0
        self._started = True
        self._running = True
        return self._observe()

    def step(self, action: np.int64 | int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one turn."""
        action = checked_action(action, len(self._action_names))
        if not self._running:
            raise ResetNeeded
        hero = self._hero
        kills_before = hero.kills
        if action == WAIT or not self._legal[action]:
            hero.wait()
        elif action == ATTACK:
            self._attack()
        elif action == SWITCH:
            hero.switch()
        elif self._compass:
            hero.move(self._compass[action - APPROACH])
        else:
            hero.move(self._route)
        self._steps += 1
        reward = float(hero.kills - kills_before)
        # A user's level may list no monsters, and then cannot be cleared.
        cleared = 0 < self.level.monsters <= hero.kills
        terminated = self.game.over or cleared
        truncated = not terminated and self._steps >= self.horizon
        observation, info = self._observe()
        if terminated or truncated:
            self._running = False
            info["is_success"] = cleared
            info["rates"] = self._rates
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Flag the legal actions, as sb3-contrib's `MaskablePPO` expects."""
        self._check_started()
        return np.array(self._legal)

    def expert_action(self) -> int:
        """Return the action of an expert that knows the game's table."""
        monster = self.monster
        resisted = resisted_wands(monster) if monster else frozenset()
        return self._best_action(resisted)

    def informed_action(self, answers: Replies) -> int | str:
        """Play as `QueryAction`'s expert, which has only the observation.

        It asks about each type once, by returning the question's name in place of an action.
        """
        monster = self.monster
        resists_neither = self._hint and not self.situation.hint
        if monster is None or self._show_resistances or resists_neither:
            return self.expert_action()
        tried = [wand for wand in WANDS if (monster, wand) in self.trials]
        if not tried and "resists" not in answers:
            return "resists"
        # What an attack has shown overrules the answer.
        failed = frozenset(wand for wand in tried if not self.trials[monster, wand])
        answered = frozenset(answers.get("resists") or ())
        return self._best_action(failed or answered.difference(tried))

    def render(self) -> Any:
        """Show the map and the situation."""
        self._check_started()
        return render_level(self.render_mode, self.game, self._describe(), self._hero.messages)

    def close(self) -> None:
        """Free the game and its files. A later reset starts another."""
        self._started = False
        self._running = False
        self._closed = True
        self.game.close()

    def _check_started(self) -> None:
        if not self._started:
            raise ResetNeeded

    def _best_action(self, resisted: frozenset[str]) -> int:
        """Return the best action if any adjacent monster resists these wands."""
        if self.monster is not None:
            return SWITCH if resisted == {self._hero.wand} else ATTACK
        if not self._route:
            return WAIT
        if self._compass:
            return APPROACH + self._compass.index(self._route)
        return APPROACH

    def _attack(self) -> None:
        monster = self._hero.monster
        wand = self._hero.wand
        assert monster is not None
        resisted = resisted_wands(monster)
        if len(resisted) == 1:
            right_wand = wand not in resisted
            self._rates["weapon_choice"] += (right_wand, 1)
            if monster not in self._attacked:
                self._rates["first_attack_choice"] += (right_wand, 1)
        self._attacked.add(monster)
        hurt = self._hero.zap()
        if hurt is not None:
            # A hit that hurts can be too weak to show, so one that showed is never overruled.
            self.trials[monster, wand] = hurt or self.trials.get((monster, wand), False)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        hero = self._hero
        monster = hero.monster
        adjacent = monster is not None
        self._route = "" if adjacent else hero.route()
        moves = map(hero.can_move, self._compass) if self._compass else [bool(self._route)]
        self._legal = (adjacent, True, True, *moves)

        resisted = resisted_wands(monster) if monster else frozenset()
        monsters_left = max(0.0, 1 - hero.kills / max(1, self.level.monsters))
        fields = (
            adjacent,
            hero.wand == "fire",
            hero.wand == "cold",
            self.game.health,
            monsters_left,
            *experience(self.corridor, self.trials, monster),
            self._hint and bool(resisted),
            self._show_resistances and "fire" in resisted,
            self._show_resistances and "cold" in resisted,
        )
        self.situation = Situation._make(fields)
        flat = self._vector()
        info: dict[str, Any] = {"action_mask": self.action_masks()}
        if self.text:
            info["text"] = self._describe()
            info["action_names"] = list(self._action_names)
        if self._shows_arrays:
            return {**self.game.observe(), "situation": flat}, info
        return flat, info

    def _vector(self) -> NDArray[np.float32]:
        """Return the flat observation."""
        return np.array(self.situation, np.float32)

    def _describe(self) -> str:
        """Put the flat observation in words."""
        return self.situation.describe(self.corridor, self._hint, self._show_resistances)

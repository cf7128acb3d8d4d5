"""The hero's side of a game: its wands, the monster that it faces and the way to the next one."""

import re
from collections import deque

from loregym.envs.nethack.game import COLUMNS, MONSTER_NAMES, OBSTACLES, Game
from loregym.envs.nethack.level import WANDS
from loregym.errors import LoregymError

# A direction's key and its offset in the flattened map. Straight ones come first, and so win ties.
STEPS = {"k": -COLUMNS, "l": 1, "j": COLUMNS, "h": -1}
STEPS |= {"u": 1 - COLUMNS, "n": 1 + COLUMNS, "b": COLUMNS - 1, "y": -COLUMNS - 1}

# The keys of NetHack's commands.
_TOGGLE_PICKUP = "@"
_PUT_ON = "P"
_WIELD = "w"
_ZAP = "z"
_SEARCH = "s"

_MONSTER_GLYPHS = len(MONSTER_NAMES)  # A glyph below this is a monster.
_KILL = re.compile(r"You (?:kill|destroy) ")
# NetHack ends this message with "!" after a hit of more than 4 points, and otherwise with ".".
_HIT = re.compile(r"The bolt of \w+ hits (?!you!)[^.!]+([.!])")


class Hero:
    """One life in a freshly started game. Each method that acts takes one turn."""

    def __init__(self, game: Game, wand: str) -> None:
        self._game = game
        self._map = game.glyphs.reshape(-1).data
        # The cells that held no monster when the hero was last beside them.
        self._cleared: set[int] = set()
        # Each object's letter in the inventory. "mirror" is the amulet of reflection.
        self._letters = {name: self._letter(name) for name in (*WANDS, "mirror")}
        self.wand = wand
        self.kills = 0
        self.messages = ""
        self.monster: str | None = None  # The adjacent monster that an attack would hit.
        self._aim = ""
        game.command(_TOGGLE_PICKUP)  # Autopickup has done its work.
        game.command(_PUT_ON + self._letters["mirror"])
        self._do(_WIELD + self._letters[wand])

    def zap(self) -> bool | None:
        """Zap the adjacent monster. Return whether that hurt it, or None if the bolt missed."""
        kills = self._do(_ZAP + self._letters[self.wand] + self._aim)
        if kills:
            return True
        endings = _HIT.findall(self.messages)
        return "!" in endings if endings else None

    def switch(self) -> None:
        """Wield the other wand."""
        self.wand = WANDS[1 - WANDS.index(self.wand)]
        self._do(_WIELD + self._letters[self.wand])

    def wait(self) -> None:
        """Search on the spot."""
        self._do(_SEARCH)

    def move(self, direction: str) -> None:
        """Step in a direction, which is a key of `STEPS`."""
        self._do(direction)

    def can_move(self, direction: str) -> bool:
        """Tell whether the next cell in this direction is free."""
        cell = self._game.cell + STEPS[direction]
        return self._is_open(cell) and self._map[cell] >= _MONSTER_GLYPHS

    def route(self) -> str:
        """Return the first step towards the nearest monster or unchecked cell; "" if none."""
        start = self._game.cell
        seen = {start}
        queue = deque([(start, "")])  # breadth first: each cell, and the first step towards it
        while queue:
            cell, first = queue.popleft()
            for direction, offset in STEPS.items():
                neighbour = cell + offset
                if neighbour in seen or not self._is_open(neighbour):
                    continue
                if neighbour not in self._cleared or self._map[neighbour] < _MONSTER_GLYPHS:
                    return first or direction
                seen.add(neighbour)
                queue.append((neighbour, first or direction))
        return ""

    def _do(self, keys: str) -> int:
        """Play a command and look around. Return the kills that it made."""
        self.messages = self._game.command(keys)
        kills = len(_KILL.findall(self.messages))
        self.kills += kills
        self.monster = None
        here = self._game.cell
        self._cleared.add(here)
        for direction, offset in STEPS.items():
            cell = here + offset
            if not self._is_open(cell):
                continue
            if self._map[cell] >= _MONSTER_GLYPHS:
                self._cleared.add(cell)
                continue
            self._cleared.discard(cell)
            if self.monster is None:
                self.monster = MONSTER_NAMES[self._map[cell]]
                self._aim = direction
        return kills

    def _is_open(self, cell: int) -> bool:
        return 0 <= cell < len(self._map) and self._map[cell] not in OBSTACLES

    def _letter(self, name: str) -> str:
        letter = self._game.letter_of(f"named {name}")
        if letter is None:
            raise LoregymError(
                f"the hero starts without an object named {name!r}; "
                "a des_file must put the three objects of weapon.des on its BRANCH cell"
            )
        return letter

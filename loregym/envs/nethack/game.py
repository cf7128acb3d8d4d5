"""A MiniHack game played one command at a time. Only this module imports nle and minihack."""

import functools
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loregym.errors import LoregymError
from loregym.storage import cache_dir, scratch_folder

try:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*pkg_resources")
        from minihack import base
        from minihack.tiles import GlyphMapper
        from nle import nethack
except ImportError as error:
    raise LoregymError(
        f"the MiniHack ids need the game ({error}); "
        "in loregym's folder, run: pip install '.[nethack]' "
        "(nle has wheels for Linux and Python up to 3.13)"
    ) from error

COLUMNS: int = nethack.DUNGEON_SHAPE[1]
# A glyph is the game's number for what stands in a cell of the map.
# A hostile or peaceful monster's glyph is its row in the game's table.
MONSTER_NAMES: tuple[str, ...] = tuple(
    nethack.permonst(row).mname.lower() for row in range(nethack.NUMMONS)
)
_GROUND = {12, *range(19, 25)}  # The map symbols of doorways, floors, corridors and stairs.
OBSTACLES = frozenset(
    nethack.GLYPH_CMAP_OFF + symbol for symbol in set(range(nethack.MAXPCHARS)) - _GROUND
)
DEFAULT_KEYS: tuple[str, ...] = tuple(base.MH_DEFAULT_OBS_KEYS)
_OBSERVATION_KEYS = {*dict(base.NLE_SPACE_ITEMS), *base.MINIHACK_SPACE_FUNCS, "pixel"}
_OBSERVATION_KEYS -= {"internal", "misc", "program_state"}
# The arrays that playing the game reads, whatever the agent observes.
_ALWAYS_FILLED = (
    "glyphs",
    "chars",
    "blstats",
    "message",
    "internal",
    "program_state",
    "inv_strs",
    "inv_letters",
)

# Flags in nle's `internal` array, which say what the game is waiting for.
_WAITS_FOR_CHOICE = 1
_WAITS_FOR_LINE = 2
_WAITS_FOR_SPACE = 3  # at a --More--

_SPACE = 32
_ESCAPE = 27

CLASS_COUNT: int = nethack.MAXMCLASSES
COLOURS = (
    *("black", "red", "green", "brown", "blue", "magenta", "cyan", "gray", "colourless"),
    *("orange", "bright green", "yellow", "bright blue", "bright magenta", "bright cyan", "white"),
)
# Bits of the game's table, by their names in NetHack's monflag.h.
_M1_CONCEAL = 0x80
_M1_HIDE = 0x100
_M2_WERE = 0x4
_M2_SHAPESHIFTER = 0x4000
_G_NOGEN = 0x200
_G_UNIQ = 0x1000


class Species(NamedTuple):
    """What the engine knows of a kind of monster, beyond `loregym.wiki_cache.monster_table`."""

    level: int
    class_number: int  # A class is all the monsters that share a letter on the map.
    class_name: str
    colour: int  # an index of `COLOURS`
    is_common: bool  # whether the game makes it at random
    hides: bool
    changes_shape: bool


def _species(row: int) -> Species:
    monster = nethack.permonst(row)
    return Species(
        level=monster.mlevel,
        class_number=ord(monster.mlet),
        class_name=nethack.class_sym.from_mlet(monster.mlet).explain,
        colour=monster.mcolor,
        is_common=not monster.geno & (_G_NOGEN | _G_UNIQ),
        hides=bool(monster.mflags1 & (_M1_CONCEAL | _M1_HIDE)),
        changes_shape=bool(monster.mflags2 & (_M2_WERE | _M2_SHAPESHIFTER)),
    )


# A were-creature has two rows, of which the first is its animal form.
SPECIES = {name: _species(MONSTER_NAMES.index(name)) for name in MONSTER_NAMES}


class Game(base.MiniHack):
    """A faster MiniHack, which fills only the arrays in use and crops only on request.

    `des` is the level in NetHack's description language, and `source` names it in errors.
    `glyphs`, `cell` and `health` hold the last state of a running game, since nle blanks its arrays
    at death.
    """

    def __init__(self, des: str, source: str, observation_keys: Sequence[str]) -> None:
        unknown = sorted(set(observation_keys) - _OBSERVATION_KEYS)
        if unknown:
            known = sorted(_OBSERVATION_KEYS)
            raise LoregymError(f"unknown observation_keys {unknown}; choose from {known}")
        self._archive = _compile(des, source)
        self._premapped = "premapped" in des
        super().__init__(
            des_file=des,
            observation_keys=observation_keys,
            character="rog-hum-cha-mal",
            fix_moon_phase=True,
        )
        self._arrays = self._fill_only(observation_keys)
        self._internal = self._arrays["internal"].data
        self._stats = self._arrays["blstats"].data
        self.glyphs = self._arrays["glyphs"].copy()  # (rows, columns)
        self.chars = self._arrays["chars"].copy()
        self.cell = 0  # The hero's place in the flattened map.
        self.health = 1.0
        self.over = False

    def _fill_only(self, observation_keys: Sequence[str]) -> dict[str, np.ndarray]:
        """Have nle fill only the arrays in use, and return those.

        MiniHack has it fill every array after each key, whatever `observation_keys` says.
        """
        used = {key.removesuffix("_crop") for key in observation_keys}
        used.update(_ALWAYS_FILLED)
        if any(key.startswith("tty") for key in used):
            used.add("tty_cursor")
        buffers = self.nethack._obs_buffers
        arrays = {key: array for key, array in buffers.items() if key in used}
        self.nethack._pynethack.set_buffers(**arrays)
        return arrays

    def update(self, des_file: str) -> None:
        """Install the checked level. MiniHack's own method ignores the compiler's errors."""
        archive = Path(self.nethack._vardir, "nhdat")
        # It is a link to nle's own archive, which must not be written through.
        archive.unlink()
        archive.write_bytes(self._archive)

    def start(self, seed: int) -> None:
        """Start a new game, which depends on the seed alone."""
        self.seed(seed, seed, reseed=False)
        self.reset()
        self.over = False
        self._read_messages()
        self._look()

    @functools.cached_property
    def extent(self) -> tuple[slice, slice]:
        """The rows and columns that a picture needs: those of a premapped level, otherwise all."""
        if not self._premapped:
            return slice(None), slice(None)
        rows, columns = np.nonzero(self.chars != _SPACE)
        return slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)

    def command(self, keys: str) -> str:
        """Type one command, decline any further question, and return the messages it led to."""
        messages = ""
        if self.over:  # A level of the user's may kill the hero during the opening commands.
            return messages
        for key in keys:
            self.nethack.step(ord(key))
            messages = self._read_messages()
            if not self._is_asking():
                break  # Done or refused. A further key would start another command.
        while self._is_asking():
            self.nethack.step(_ESCAPE)
            messages += self._read_messages()
        self._look()
        return messages

    def letter_of(self, name: str) -> str | None:
        """Return the inventory letter of the object whose description holds `name`, if any."""
        descriptions = self._arrays["inv_strs"]  # (objects, characters)
        place = descriptions.tobytes().find(name.encode())
        if place < 0:
            return None
        return chr(self._arrays["inv_letters"][place // descriptions.shape[1]])

    def observe(self) -> dict[str, np.ndarray]:
        """Return MiniHack's observation, copied because nle reuses its arrays."""
        arrays = self._get_observation(self.last_observation)
        return {key: array.copy() for key, array in arrays.items()}

    def _crop_observation(self, obs: np.ndarray, loc: np.ndarray) -> np.ndarray:
        """Undo MiniHack's padding of the text axis, which takes an array out of its space."""
        crop = super()._crop_observation(obs, loc)
        margin = self.obs_crop_w // 2
        return crop[..., margin:-margin] if crop.ndim == 3 else crop

    def _is_asking(self) -> bool:
        if self.over:
            return False
        return bool(self._internal[_WAITS_FOR_CHOICE] or self._internal[_WAITS_FOR_LINE])

    def _read_messages(self) -> str:
        """Page through the messages, and note whether the game has ended."""
        pages = b""
        while True:
            pages += self._arrays["message"].tobytes().partition(b"\0")[0] + b"  "
            self.over = not self.nethack.in_normal_game()
            if self.over or not self._internal[_WAITS_FOR_SPACE]:
                return pages.decode("latin-1")
            self.nethack.step(_SPACE)

    def _look(self) -> None:
        if self.over:
            self.health = 0.0
            return
        stats = self._stats
        self.glyphs[:] = self._arrays["glyphs"]
        self.chars[:] = self._arrays["chars"]
        self.cell = stats[nethack.NLE_BL_Y] * COLUMNS + stats[nethack.NLE_BL_X]
        self.health = stats[nethack.NLE_BL_HP] / stats[nethack.NLE_BL_HPMAX]


def map_and_hero(game: base.MiniHack) -> tuple[np.ndarray, tuple[int, int]]:
    """Return the glyphs of any MiniHack game's map, and the hero's row and column.

    NLE says only in private attributes where these lie in its last observation.
    """
    column, row = game.last_observation[game._blstats_index][:2]
    return game.last_observation[game._glyph_index], (row, column)


def tiles(glyphs: np.ndarray) -> np.ndarray:
    """Draw a map in MiniHack's tiles: (rows, columns) to (16 * rows, 16 * columns, 3)."""
    return _glyph_mapper().to_rgb(glyphs)


@functools.cache
def _glyph_mapper() -> GlyphMapper:
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        return GlyphMapper()


@functools.lru_cache(maxsize=16)
def _compile(des: str, source: str) -> bytes:
    """Build the game's data archive with this level as its first, as MiniHack builds it."""
    with _build_folder() as scratch:
        folder = scratch / "lib"
        shutil.copytree(base.LIB_DIR, folder, copy_function=shutil.copyfile)
        folder.chmod(0o700)  # The installed folder may be read-only.
        parts = [*sorted(path.name for path in folder.iterdir()), "mylevel.lev"]
        (folder / "mylevel.des").write_text(des, encoding="utf-8")
        compiler = subprocess.run(
            [Path(base.HACKDIR, "lev_comp"), "mylevel.des"],
            cwd=folder,
            capture_output=True,
            errors="replace",
        )
        output = compiler.stdout + compiler.stderr
        complaints = output.replace("mylevel.des: ", "").strip()
        if compiler.returncode or complaints:
            cause = complaints or "the level compiler crashed"
            raise LoregymError(f"{source} does not compile: {cause}")
        if not (folder / "mylevel.lev").exists():
            raise LoregymError(f'{source} must define the level "mylevel": MAZE: "mylevel", \' \'')
        archiver = Path(base.HACKDIR, "dlb")
        subprocess.run([archiver, "cf", "nhdat", *parts], cwd=folder, check=True)
        return (folder / "nhdat").read_bytes()


@contextmanager
def _build_folder() -> Iterator[Path]:
    """Yield a folder to compile in. If a kill leaves it behind, the next compilation removes it.

    It lies in the user's cache, since other users can plant leftovers in the system's temp folder.
    """
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder(cache_dir() / "levels"))
        except OSError:  # The level must also play where the cache is read-only.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="loregym-level-")))
        yield folder

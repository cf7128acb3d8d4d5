"""What a spectator sees of the NetHack tasks, as text or as a picture."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from loregym.errors import LoregymError

if TYPE_CHECKING:
    from loregym.envs.nethack.game import Game

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}
_WIDTH = 832
_LINE_HEIGHT = 18
_LINES = 6
_MARGIN = 12
_LINE_CHARACTERS = 122


def checked_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in METADATA["render_modes"]:
        raise LoregymError(
            f"render_mode must be one of {METADATA['render_modes']} or None, not {mode!r}"
        )
    return mode


def render_text(mode: str | None, lines: list[str]) -> str | NDArray[np.uint8] | None:
    if mode == "rgb_array":
        return _caption(lines)
    return "\n".join(lines) if mode == "ansi" else None


def render_level(
    mode: str | None, game: "Game", status: str, messages: str
) -> str | NDArray[np.uint8] | None:
    """The map and the status. A picture also has the game's messages, and keeps its size."""
    from loregym.envs.nethack.game import tiles

    if mode != "rgb_array":
        return render_text(
            mode, [*(row.tobytes().decode() for row in game.chars[game.extent]), status]
        )
    level = Image.fromarray(tiles(game.glyphs[game.extent]))
    level = level.resize(
        (_WIDTH, round(level.height * _WIDTH / level.width)), Image.Resampling.NEAREST
    )
    return np.concatenate([np.asarray(level), _caption([status, messages])])


def _caption(paragraphs: list[str]) -> NDArray[np.uint8]:
    lines = [
        line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _LINE_CHARACTERS)
    ]
    image = Image.new("RGB", (_WIDTH, _LINES * _LINE_HEIGHT + 2 * _MARGIN))
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(14)
    for row, line in enumerate(lines[:_LINES]):
        draw.text((_MARGIN, _MARGIN + row * _LINE_HEIGHT), line, "white", font)
    return np.array(image)

"""What a spectator sees of the NetHack tasks, as text or as a picture."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFont

from loregym.envs.rendering import TextPanel

if TYPE_CHECKING:
    from loregym.envs.nethack.game import Game

Frame = str | NDArray[np.uint8] | None  # for the modes "ansi", "rgb_array" and None

_LINE_CHARACTERS = 122
_CAPTION = TextPanel(
    width=832, line_count=6, line_height=18, left_margin=12, top_margin=12, background="black"
)
_ANSWERS = _CAPTION._replace(line_count=4, line_height=22, top_margin=8, background="#202020")


def render_text(mode: str | None, lines: list[str]) -> Frame:
    """Show some lines of text."""
    if mode == "rgb_array":
        return _caption(lines)
    return "\n".join(lines) if mode == "ansi" else None


def render_level(mode: str | None, game: "Game", status: str, messages: str) -> Frame:
    """Show the map and the status. A picture also has the game's messages, and keeps its size."""
    # Imported here, so that the bandit renders without the `nethack` extra.
    from loregym.envs.nethack.game import tiles

    if mode != "rgb_array":
        rows = [row.tobytes().decode() for row in game.chars[game.extent]]
        return render_text(mode, [*rows, status])
    level = Image.fromarray(tiles(game.glyphs[game.extent]))
    height = round(level.height * _CAPTION.width / level.width)
    level = level.resize((_CAPTION.width, height), Image.Resampling.NEAREST)
    return np.concatenate([np.asarray(level), _caption([status, messages])])


def with_answers(frame: Frame, answers: list[str]) -> Frame:
    """Add the answers to some questions below a frame, each on a line of its own."""
    if frame is None:
        return None
    if isinstance(frame, str):
        return "\n".join([frame, *answers])
    lines = [(answer, "gold") for answer in answers]
    return np.concatenate([frame, _ANSWERS.draw(lines, ImageFont.load_default(17))])


def _caption(paragraphs: list[str]) -> NDArray[np.uint8]:
    lines = []
    for paragraph in paragraphs:
        lines += [(line, "white") for line in textwrap.wrap(paragraph, _LINE_CHARACTERS)]
    return _CAPTION.draw(lines, ImageFont.load_default(14))

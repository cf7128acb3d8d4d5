"""What the rendering of all envs shares: the render modes, and text drawn as a picture."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.errors import LoregymError

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}


def checked_mode(mode: str | None) -> str | None:
    """Return `mode` if it is one of the envs' render modes, or None."""
    modes = METADATA["render_modes"]
    if mode is not None and mode not in modes:
        raise LoregymError(f"render_mode must be one of {modes} or None, not {mode!r}")
    return mode


class TextPanel(NamedTuple):
    """A picture of lines of text. Its size is fixed, so that the frames of a video all match."""

    width: int  # in pixels, like the other sizes
    line_count: int
    line_height: int
    left_margin: int
    top_margin: int  # and the same below
    background: str

    def draw(self, lines: Iterable[tuple[str, str]], font: Any) -> NDArray[np.uint8]:
        """Draw (text, colour) pairs in a Pillow font. The result is (height, width, 3)."""
        from PIL import Image, ImageDraw  # Training never draws, so it need not load Pillow.

        height = self.line_count * self.line_height + 2 * self.top_margin
        image = Image.new("RGB", (self.width, height), self.background)
        canvas = ImageDraw.Draw(image)
        for row, (text, colour) in zip(range(self.line_count), lines, strict=False):
            top = self.top_margin + row * self.line_height
            canvas.text((self.left_margin, top), text, colour, font)
        return np.array(image)

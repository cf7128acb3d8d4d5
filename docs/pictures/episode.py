"""Draw the manual's worked episode from the env itself: python docs/pictures/episode.py"""

import textwrap
from html import escape
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym

WINDOW = "news-train-0833"
LEFT, TOP = 150, 56  # where the first cell starts, in pixels
COLUMN, ROW = 94, 62  # the space for a token and for a pass, in pixels
# Each pass by its question's opening, with its row's heading and colour.
PASSES = {
    "Which tag": ("Pass 1: tag each token", "#dcebfb"),
    "Which type": ("Pass 2: type each trigger", "#ffe9a8"),
    "Which role": ("Pass 3: give each entity a role", "#dcf3dd"),
}


class Step(NamedTuple):
    """One decision: its pass, the tokens that it is about, and the action taken."""

    row: int
    start: int
    length: int
    action: str


def play() -> tuple[list[str], list[Step]]:
    """Return the window's tokens and the expert's steps, as the env's text shows them."""
    env = gym.make("loregym:EventExtraction-v0", text=True)
    _, info = env.reset(options={"window": WINDOW})
    steps = []
    while "events" not in info:
        lines = info["text"].splitlines()
        before, _, rest = lines[0].removeprefix("Text: ").partition("[[")
        focus, _, after = rest.partition("]]")
        row = next(row for row, opening in enumerate(PASSES) if opening in lines[-1])
        action = env.get_wrapper_attr("expert_action")()
        name = info["action_names"][action]
        steps.append(Step(row, len(before.split()), len(focus.split()), name))
        *_, info = env.step(action)
    return f"{before}{focus}{after}".split(), steps


def label(x: float, y: float, words: str, style: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(words)}</text>'


def cell(number: int, step: Step) -> list[str]:
    x = LEFT + step.start * COLUMN
    y = TOP + step.row * ROW
    width = step.length * COLUMN - 6
    _, colour = list(PASSES.values())[step.row]
    fill = "#f3f4f6" if step.action == "none" else colour
    action = step.action.removeprefix("type:").removeprefix("role:")
    return [
        f'<rect x="{x}" y="{y}" width="{width}" height="{ROW - 12}" rx="6" fill="{fill}"/>',
        label(x + width / 2, y + 17, f"step {number}", 'font-size="12" fill="#555"'),
        label(x + width / 2, y + 38, action, 'font-size="15"'),
    ]


def picture() -> str:
    tokens, steps = play()
    width = LEFT + len(tokens) * COLUMN + 10
    height = TOP + len(PASSES) * ROW + 4
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" text-anchor="middle" fill="#111">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for index, token in enumerate(tokens):
        centre = LEFT + (index + 0.5) * COLUMN - 3
        parts.append(label(centre, 36, token, 'font-size="16" font-weight="bold"'))
    for row, (heading, _) in enumerate(PASSES.values()):
        for line, words in enumerate(textwrap.wrap(heading, 17)):
            y = TOP + row * ROW + 21 + line * 18
            parts.append(label(12, y, words, 'font-size="15" text-anchor="start"'))
    for number, step in enumerate(steps, 1):
        parts += cell(number, step)
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    Path(__file__).with_suffix(".svg").write_text(picture(), encoding="utf-8")

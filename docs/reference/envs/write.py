"""Write each env's page from its docstring: python docs/reference/envs/write.py"""

import inspect
from pathlib import Path

from gymnasium.envs.registration import load_env_creator

from loregym import ENVS
from loregym.envs.registry import family_of

PAGES = {
    "extraction.md": (
        "The extraction envs",
        "EventExtraction-v0",
        "[the decision process](../events.md)",
    ),
    "extraction-query.md": (
        "Extraction with queries",
        "EventExtractionQuery-v0",
        "[extraction that asks](../asking.md)",
    ),
    "weapon.md": ("The weapon level", "MiniHack-Weapon-v0", "[the NetHack tasks](../nethack.md)"),
    "bestiary.md": (
        "The Bestiary",
        "MiniHack-Bestiary-v0",
        "[the NetHack tasks](../nethack.md#the-bestiary)",
    ),
    "bandit.md": (
        "The corpse bandit",
        "CorpseBandit-v0",
        "[the NetHack tasks](../nethack.md#the-corpse-bandit)",
    ),
}


def page(title: str, env_id: str, guide: str) -> str:
    entry_point = ENVS[env_id]["entry_point"]
    ids = ", ".join(f"`{name}`" for name in ENVS if family_of(name) is family_of(env_id))
    source = f"<!-- Made by write.py from the docstring of {entry_point}. -->"
    text = inspect.getdoc(load_env_creator(entry_point))
    return f"{source}\n# {title}\n\n{ids}. See also {guide}.\n\n{text}\n"


if __name__ == "__main__":
    for name, parts in PAGES.items():
        Path(__file__).with_name(name).write_text(page(*parts), encoding="utf-8")

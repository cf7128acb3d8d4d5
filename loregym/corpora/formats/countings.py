"""The ways in which annotation tools count a text's characters."""

import re
from collections.abc import Iterator

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def countings(text: str) -> Iterator[str]:
    """Yield the text as each way counts it, itself first. Quoted spans tell which was used."""
    for lines in (text, text.replace("\r\n", "\n")):
        yield lines
        # Java and JavaScript count an emoji as two.
        yield _ASTRAL.sub(r"\g<0> ", lines)

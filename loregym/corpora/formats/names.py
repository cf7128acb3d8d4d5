"""Names that must differ from each other."""

from collections import Counter


class DistinctNames:
    """This hands out names, and numbers one that is taken by a `pattern` such as "{}#{}".

    Case is ignored, as it is on some disks.
    """

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._asked: Counter[str] = Counter()

    def take(self, wanted: str) -> str:
        """Return the wanted name, or a numbered form of it if it is taken."""
        name = wanted
        while name.casefold() in self._asked:
            self._asked[wanted.casefold()] += 1
            name = self._pattern.format(wanted, self._asked[wanted.casefold()])
        self._asked[name.casefold()] = 1
        return name

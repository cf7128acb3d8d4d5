"""The table of corpus formats. Where several fit a file or a folder, the first is taken."""

from loregym.corpora.readers.ace import ACE
from loregym.corpora.readers.dygie import DYGIE, EEQA
from loregym.corpora.readers.format import Format
from loregym.corpora.readers.nlpcl import NLPCL
from loregym.corpora.readers.rams import RAMS
from loregym.corpora.readers.standoff import STANDOFF
from loregym.corpora.readers.textee import TEXTEE
from loregym.plugins import load_plugins

FORMATS: list[Format] = [ACE, STANDOFF, TEXTEE, NLPCL, RAMS, DYGIE, EEQA]


def known_formats() -> list[Format]:
    """The table, with the formats of installed plugins."""
    load_plugins()
    return FORMATS

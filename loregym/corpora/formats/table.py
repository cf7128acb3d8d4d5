"""The table of corpus formats. Where several fit a file or a folder, the first is taken."""

from loregym.corpora.formats.ace.reader import ACE
from loregym.corpora.formats.brat.reader import STANDOFF
from loregym.corpora.formats.dygie import DYGIE, EEQA
from loregym.corpora.formats.format import Format
from loregym.corpora.formats.label_studio import LABEL_STUDIO
from loregym.corpora.formats.nlpcl import NLPCL
from loregym.corpora.formats.rams import RAMS
from loregym.corpora.formats.textee import TEXTEE
from loregym.plugins import load_plugins

FORMATS: list[Format] = [ACE, STANDOFF, TEXTEE, NLPCL, RAMS, DYGIE, EEQA, LABEL_STUDIO]


def known_formats() -> list[Format]:
    """Return the table, with the formats that installed plugins add to it."""
    load_plugins()
    return FORMATS

"""The table of public corpora."""

from loregym.corpora.catalog.casie import CASIE
from loregym.corpora.catalog.cg import CG
from loregym.corpora.catalog.genia import GENIA
from loregym.corpora.catalog.phee import PHEE
from loregym.corpora.download import Download
from loregym.corpora.formats.ace.release import ACE_LISTS
from loregym.errors import LoregymError

CATALOG = {corpus.download.name: corpus for corpus in (PHEE, GENIA, CG, CASIE)}


def download_named(name: str) -> Download:
    """Return what `loregym corpus get` fetches for a name such as `phee` or `phee:2`."""
    downloads = {corpus_name: corpus.download for corpus_name, corpus in CATALOG.items()}
    downloads[ACE_LISTS.name] = ACE_LISTS
    download = downloads.get(name.partition(":")[0])
    if download is None:
        raise LoregymError(f"{name!r} is not in the catalog, which has: {', '.join(downloads)}")
    return download

"""Cancer Genetics 2013 is read as any folder of BioNLP standoff is."""

from loregym.corpora.catalog.public_corpus import PINS_FILE, PublicCorpus
from loregym.corpora.download import Download

CG = PublicCorpus(
    Download(
        name="cg2013",
        place="cg2013",
        credit="The Cancer Genetics task of the BioNLP Shared Task 2013, by NaCTeM",
        pins_file=PINS_FILE,
    ),
)

"""The languages whose text loregym can cut into tokens and sentences: those of spaCy."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from loregym.errors import LoregymError

# Thai has no spaces between its words, so spaCy finds them with another package. Chinese and
# Japanese need none, because each of their characters is a token.
WORD_FINDERS = {"th": "pythainlp"}

_ABBREVIATION_END = re.compile(r"(\w+)\.$")
_TITLES = "dr drs mr mrs prof fig cf vs"
_ENGLISH_ABBREVIATIONS = """
    ms st mt jr sr gen lt col maj capt cmdr sgt cpl pvt pfc spc adm brig gov sen rep rev hon pres
    supt det insp al figs eq ref refs approx ca sp spp vol ave blvd
"""
_ENGLISH_OPENERS = """
    a an the this that these those it its he his she her they their we our you your there here
    in on at by for from to of with as after before during since until when while if although
    because and but yet so however moreover furthermore therefore thus then thereafter also
    no not all both each some many most several such other another what why how who
"""
_ENGLISH_CONNECTORS = """
    a an the its their his our your of to in on at by for from with into between during against
    and or but nor that which whose than as is are was were be been has have had
"""
_NAME_PARTICLES = "al da de del des di du el la le van von"


@dataclass(frozen=True)
class WordLists:
    """These are the words of one language that tell where its sentences end.

    Attributes:
        spacy_abbreviations: The last part of each of spaCy's, in its own case: "Chr" of "n.Chr.".
        abbreviations: Further ones. These and the words below are in lower case.
        function_words: spaCy's stop words.
        openers: Words that have a capital only where they begin a sentence.
        connectors: Words with which a sentence seldom ends.
    """

    spacy_abbreviations: frozenset[str]
    abbreviations: frozenset[str]
    function_words: frozenset[str]
    openers: frozenset[str]
    connectors: frozenset[str]

    def opens_sentence(self, word: str) -> bool:
        """Tell whether this is a word such as "The", with its capital."""
        return word.istitle() and word.lower() in self.openers


@cache
def language_codes() -> tuple[str, ...]:
    """List the codes of spaCy's languages without importing spaCy, which takes seconds."""
    spec = find_spec("spacy")
    assert spec and spec.origin
    packages = Path(spec.origin).parent.glob("lang/*/__init__.py")
    return tuple(sorted(package.parent.name for package in packages))


def checked_language(code: str) -> str:
    """Refuse a code that spaCy lacks, or a language that needs a package which is missing."""
    # spaCy would import whatever module an unknown code names.
    if code not in language_codes():
        raise LoregymError(
            f"unknown language {code!r}; choose from {', '.join(language_codes())} "
            "(xx is for any other language)"
        )
    package = WORD_FINDERS.get(code)
    if package and not find_spec(package):
        raise LoregymError(
            f"the language {code!r} needs the package {package} to find its words; "
            f"run `pip install {package}`"
        )
    return code


@cache
def word_lists(code: str) -> WordLists:
    """Return a language's word lists. All but English make do with spaCy's stop words."""
    from spacy.util import get_lang_class  # spaCy takes seconds to import

    rules = get_lang_class(checked_language(code)).Defaults
    function_words = frozenset(rules.stop_words)
    endings = map(_ABBREVIATION_END.search, rules.tokenizer_exceptions)
    spacy_abbreviations = frozenset(ending[1] for ending in endings if ending)
    if code == "en":
        return WordLists(
            spacy_abbreviations,
            abbreviations=_words(_TITLES) | _words(_ENGLISH_ABBREVIATIONS),
            function_words=function_words,
            openers=_words(_ENGLISH_OPENERS),
            connectors=_words(_ENGLISH_CONNECTORS),
        )
    return WordLists(
        spacy_abbreviations,
        abbreviations=_words(_TITLES),
        function_words=function_words,
        openers=function_words - _words(_NAME_PARTICLES),
        connectors=frozenset(),
    )


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())

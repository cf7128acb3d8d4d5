import pytest

from loregym.wiki_cache.wikitext import to_prose

ARTICLE = """{{monster
 |resistances=[[Cold]]
 |resistances conveyed={{frac|1|3}} cold
}}
[[File:Yeti.png|thumb|A [[yeti]] that resists fire]]
The '''yeti''', {{monsym|yeti}}, is kin to the {{monsymlink|ape}} and [[monkey]]s.\
<ref>acid</ref><!-- acid -->
{{upcoming|It resists shock.}}__TOC__
==Strategy==
* Bring a [[wand of fire|hot wand]] &amp; win {{frac|2|3}} of [https://example.org fights].
{| class="wikitable"
! Form !! Speed
|-
| style="color:red" | young || 15
|}
==Variants==
===Lairs===
It resists sleep.
==Food==
It eats ''meat.
===SLASH'EM===
It resists poison.
[[Category:Monsters]]"""


def test_an_article():
    assert to_prose(ARTICLE).splitlines() == [
        "The yeti, , is kin to the ape and monkeys.",
        "== Strategy ==",
        "Bring a hot wand & win 2/3 of fights.",
        "Form | Speed |",
        "young | 15 |",
        "== Food ==",
        "It eats meat.",
    ]


@pytest.mark.parametrize("text", ["Yeti\nIt's 3 < 4, “sí” [sic].", "== Food ==\nMeat."])
def test_prose_stays_as_it_is(text):
    assert to_prose(text) == text

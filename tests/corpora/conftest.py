"""Small corpora in each format, written from sentences of our own."""

import json
import re
from xml.sax.saxutils import escape

import pytest

from loregym.corpora import load_corpus


@pytest.fixture
def write(tmp_path):
    """Write text as it is, or a list of objects as JSON Lines, and give the path."""

    def write(name, content):
        if not isinstance(content, str | bytes):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read():
    """Every window of a corpus, read with these options."""
    return lambda path, format=None, **options: load_corpus(path, format, options).windows("all")


@pytest.fixture
def events():
    """The events of some windows, in words."""
    return lambda windows: [
        (
            event.type,
            window.words(event.trigger),
            [(role, window.words(span)) for span, role in event.arguments],
        )
        for window in windows
        for event in window.events
    ]


@pytest.fixture
def line():
    """A TextEE line about an attack."""

    def line(name="w1", **changes):
        return {
            "doc_id": name,
            "wnd_id": name,
            "tokens": ["Rebels", "shelled", "the", "old", "port", "."],
            "entity_mentions": [
                {"id": "e0", "entity_type": "PER", "start": 0, "end": 1, "text": "Rebels"},
                {"id": "e1", "entity_type": "FAC", "start": 3, "end": 5, "text": "old port"},
            ],
            "event_mentions": [
                {
                    "event_type": "Attack",
                    "trigger": {"start": 1, "end": 2, "text": "shelled"},
                    "arguments": [
                        {"entity_id": "e0", "role": "Attacker"},
                        {"entity_id": "e1", "role": "Target"},
                    ],
                }
            ],
        } | changes

    return line


@pytest.fixture
def brat(write):
    """A brat document in which `trigger` is an Attack on `target`."""

    def brat(text, trigger="shelled", target="port", name="doc"):
        lines = [
            f"{id_}\t{label} {text.index(words)} {text.index(words) + len(words)}\t{words}"
            for id_, label, words in (("T1", "Attack", trigger), ("T2", "FAC", target))
        ]
        write(f"{name}.txt", text)
        return write(f"{name}.ann", "\n".join([*lines, "E1\tAttack:T1 Target:T2", ""]))

    return brat


SGM = """<DOC>
<DOCID> {name} </DOCID>
<DOCTYPE SOURCE="newswire"> NEWS STORY </DOCTYPE>
<DATETIME> 2031-04-02 </DATETIME>
<BODY>
<HEADLINE>
Port town under fire
</HEADLINE>
<TEXT>
<TURN>
<SPEAKER> Zo\u00eb </SPEAKER>
Guards of Lind &amp; Sons <QUOTE PREVIOUSPOST="over
two lines"/>shelled the old
port on Monday, Dr. Okafor said. A court fined him $40.
</TURN>
</TEXT>
</BODY>
</DOC>
"""

APF = """<?xml version="1.0"?>
<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">
<source_file URI="{name}.sgm" SOURCE="newswire" TYPE="text" AUTHOR="LDC" ENCODING="UTF-8">
<document DOCID="{name}">
<entity ID="{name}-E1" TYPE="PER" SUBTYPE="Group" CLASS="SPC">
  <entity_mention ID="{name}-E1-1" TYPE="NOM">
    <extent>[[Guards of Lind &amp; Sons]]</extent><head>[[Guards]]</head>
  </entity_mention>
</entity>
<entity ID="{name}-E2" TYPE="ORG" SUBTYPE="Commercial" CLASS="SPC">
  <entity_mention ID="{name}-E2-1" TYPE="NAM">
    <extent>[[Lind &amp; Sons]]</extent><head>[[Lind &amp; Sons]]</head>
  </entity_mention>
  <entity_attributes><name NAME="Lind &amp; Sons">[[Lind &amp; Sons]]</name></entity_attributes>
</entity>
<entity ID="{name}-E3" TYPE="FAC" SUBTYPE="Plant" CLASS="SPC">
  <entity_mention ID="{name}-E3-1" TYPE="NOM">
    <extent>[[the old
port]]</extent><head>[[port]]</head>
  </entity_mention>
</entity>
<value ID="{name}-V1" TYPE="Numeric" SUBTYPE="Money">
  <value_mention ID="{name}-V1-1"><extent>[[$40]]</extent></value_mention>
</value>
<timex2 ID="{name}-T1">
  <timex2_mention ID="{name}-T1-1"><extent>[[Monday]]</extent></timex2_mention>
  <timex2_mention ID="{name}-T1-2"><extent>[[2031-04-02]]</extent></timex2_mention>
</timex2>
<relation ID="{name}-R1" TYPE="ORG-AFF"><relation_mention ID="{name}-R1-1"/></relation>
<event ID="{name}-EV1" TYPE="Conflict" SUBTYPE="Attack">
  <event_argument REFID="{name}-E1" ROLE="Attacker"/>
  <event_mention ID="{name}-EV1-1">
    <anchor>[[shelled]]</anchor>
    <event_mention_argument REFID="{name}-E1-1" ROLE="Attacker"/>
    <event_mention_argument REFID="{name}-E3-1" ROLE="Target"/>
    <event_mention_argument REFID="{name}-T1-1" ROLE="Time-Within"/>
  </event_mention>
</event>
<event ID="{name}-EV2" TYPE="Justice" SUBTYPE="Fine">
  <event_mention ID="{name}-EV2-1">
    <anchor>[[fined]]</anchor>
    <event_mention_argument REFID="{name}-V1-1" ROLE="Money"/>
  </event_mention>
</event>
</document>
</source_file>
"""


@pytest.fixture
def ace(write):
    """An ACE document. Each [[quotation]] of the template becomes a charseq with its offsets."""

    def ace(name="XIN_ENG_20310402.0001", folder="."):
        sgm = SGM.format(name=name)
        counted = re.sub(r"<[^>]*>", "", sgm)

        def charseq(found):
            start = counted.index(found[1])
            text = escape(found[1].replace("&amp;", "&"))
            return f'<charseq START="{start}" END="{start + len(found[1]) - 1}">{text}</charseq>'

        write(f"{folder}/{name}.sgm", sgm)
        return write(
            f"{folder}/{name}.apf.xml", re.sub(r"\[\[([^]]*)]]", charseq, APF.format(name=name))
        )

    return ace

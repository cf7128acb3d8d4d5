"""Wikitext to prose: one paragraph, list item, table row or `== heading ==` to a line."""

import re

import mwparserfromhell
from mwparserfromhell.nodes import (
    ExternalLink,
    Heading,
    HTMLEntity,
    Node,
    Tag,
    Template,
    Text,
    Wikilink,
)
from mwparserfromhell.wikicode import Wikicode

from loregym.wiki_cache.monsters import name_key
from loregym.wiki_cache.sentences import VARIANT

# Sections that are not about the monster as it is in the game.
_OFF_TOPIC = {
    "history",
    "origin",
    "origins",
    "encyclopedia entry",
    "references",
    "see also",
    "external links",
}
_HIDDEN_TAGS = {"ref", "references", "gallery", "math", "includeonly", "style", "script"}
_BEHAVIOUR_SWITCH = re.compile(r"__[A-Z]+__")  # such as __TOC__
_HIDDEN_LINKS = re.compile(r"\s*(?:file|image|category):", re.IGNORECASE)


def to_prose(wikitext: str) -> str:
    """Turn wikitext into prose. Templates such as the infobox go, unless they stand for words."""
    parts = []
    skipped_level = None  # of the heading whose section is being left out
    for node in _parse(wikitext).nodes:
        if isinstance(node, Heading) and (skipped_level is None or node.level <= skipped_level):
            title = _text(node.title)
            is_off_topic = VARIANT.search(title) or name_key(title) in _OFF_TOPIC
            skipped_level = node.level if is_off_topic else None
        if skipped_level is None:
            parts.append(_node_text(node))
    text = _BEHAVIOUR_SWITCH.sub("", "".join(parts))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(line for line in lines if line)


def redirect_target(wikitext: str) -> str | None:
    """Return the title to which a page redirects, or None if it is no redirect."""
    match = re.match(r"\s*#redirect\s*:?\s*\[\[:?([^\]#|]+)", wikitext, re.IGNORECASE)
    return match[1].strip() if match else None


def is_disambiguation(wikitext: str) -> bool:
    """Tell whether a page only lists the several meanings of its title."""
    templates = _parse(wikitext).ifilter_templates()
    return any(name_key(str(template.name)).startswith("disambig") for template in templates)


def _parse(wikitext: str) -> Wikicode:
    # An unclosed '' would otherwise swallow the headings and templates after it.
    return mwparserfromhell.parse(wikitext, skip_style_tags=True)


def _text(code: Wikicode) -> str:
    return "".join(map(_node_text, code.nodes))


def _node_text(node: Node) -> str:
    match node:
        case Text():
            return re.sub(r"'{2,}", "", node.value)
        case HTMLEntity():
            return node.normalize()
        case Heading():
            return f"\n{'=' * node.level} {_text(node.title)} {'=' * node.level}\n"
        case Wikilink() if not _HIDDEN_LINKS.match(str(node.title)):
            return _text(node.text or node.title)
        case ExternalLink() if node.title:
            return _text(node.title)
        case Template():
            return _template_text(node)
        case Tag() if node.tag.lower() not in _HIDDEN_TAGS:
            return _tag_text(node)
    return ""


def _template_text(template: Template) -> str:
    positional = [parameter for parameter in template.params if not parameter.showkey]
    words = [_text(parameter.value).strip() for parameter in positional]
    match name_key(str(template.name)), words:
        case (("monsymlink" | "monlink"), [name, *_]):
            return name
        case "frac", [denominator]:
            return f"1/{denominator}"
        case "frac", [*whole, numerator, denominator]:
            return " ".join([*whole, f"{numerator}/{denominator}"])
        case "of", [thing, *kinds]:
            return f"{thing} of {', '.join(kinds)}"
    return ""


def _tag_text(tag: Tag) -> str:
    text = _text(tag.contents)
    match tag.tag.lower():
        case "td" | "th":
            return f"{' '.join(text.split())} | "
        case "table" | "tr" | "p" | "div" | "li":
            return f"\n{text}\n"
        case "br":
            return " "
    return text

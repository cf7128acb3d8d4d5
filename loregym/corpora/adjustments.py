"""All that reading a corpus can drop or change. Readers count each, so that none is silent."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from loregym.corpora.annotations import Window


class Adjustment(StrEnum):
    """An adjustment is one way in which reading drops or changes an annotation.

    `loregym corpus stats` shows its value, and converted files store it.
    """

    # Out of the process's reach, and still wanted by the scorer.
    ARGUMENT_OUTSIDE = "argument outside its trigger's window"
    TRIGGER_OUTSIDE = "event whose trigger is not within one window"
    # No part of the task, so neither learned nor scored.
    EVENT_ARGUMENT = "argument that is an event"
    TIME_ARGUMENT = "argument that is a time or value"
    NO_TRIGGER = "event without a trigger"
    PROTOCOL_EVENT = "event off TextEE's tokens or windows"
    PROTOCOL_ARGUMENT = "argument off TextEE's tokens or windows"
    EMPTY_TRIGGER = "event whose trigger is empty"
    EMPTY_ARGUMENT = "argument whose span is empty"
    MISPLACED_TRIGGER = "event whose trigger has wrong offsets"
    MISPLACED_ARGUMENT = "argument with wrong offsets"
    # Beside the events.
    EMPTY_ENTITY = "entity whose span is empty"
    MISPLACED_ENTITY = "entity with wrong offsets"
    STRAY_LINE = "line that is no annotation"
    PREDICTIONS = "document's predictions, which are not gold"
    ENTITY_OUTSIDE = "entity that is not within one window's tokens"
    TRIGGER_ENTITY = "entity that repeats a trigger"
    ANSWER_SPAN = "span of an .a2 file that no event uses"
    TIME_MENTION = "mention of a time or value"
    RELATION = "relation or coreference link"
    ATTRIBUTE = "attribute, note or normalisation"
    # Kept, in another form.
    WIDENED = "span widened to whole tokens"
    TRIMMED = "span trimmed of edge space"
    MOVED = "span moved to where its quoted text stands"
    JOINED = "discontinuous span joined over its gaps"
    ROLE_MERGED = "numbered role merged"
    EQUIVALENT = "argument added for an Equiv partner"
    UNLISTED_ENTITY = "argument read from its offsets, as no entity has its id"
    MISQUOTED = "span read from its offsets, against its quoted text"
    RECOUNTED = "document whose offsets count line ends, a byte-order mark or emoji another way"


AGAINST_RECALL = (Adjustment.ARGUMENT_OUTSIDE, Adjustment.TRIGGER_OUTSIDE)
UNSCORED = (
    Adjustment.EVENT_ARGUMENT,
    Adjustment.TIME_ARGUMENT,
    Adjustment.NO_TRIGGER,
    Adjustment.PROTOCOL_EVENT,
    Adjustment.PROTOCOL_ARGUMENT,
    Adjustment.EMPTY_TRIGGER,
    Adjustment.EMPTY_ARGUMENT,
    Adjustment.MISPLACED_TRIGGER,
    Adjustment.MISPLACED_ARGUMENT,
)
EMPTY_SPANS = (Adjustment.EMPTY_TRIGGER, Adjustment.EMPTY_ARGUMENT, Adjustment.EMPTY_ENTITY)
# All other adjustments drop something.
CHANGES = (
    Adjustment.WIDENED,
    Adjustment.TRIMMED,
    Adjustment.MOVED,
    Adjustment.JOINED,
    Adjustment.ROLE_MERGED,
    Adjustment.EQUIVALENT,
    Adjustment.UNLISTED_ENTITY,
    Adjustment.MISQUOTED,
    Adjustment.RECOUNTED,
)


def count_adjustments(windows: Iterable[Window]) -> Counter[str]:
    """Count the adjustments of each kind that were made to these windows."""
    counts: Counter[str] = Counter()
    for window in windows:
        for adjustment, count in window.adjustments:
            counts[adjustment] += count
    return counts


def unlearnable_notes(windows: Iterable[Window]) -> list[str]:
    """Return notes on the gold that no agent can learn from these windows."""
    counts = count_adjustments(windows)
    notes = []
    for effect, adjustments in (
        ("Agents cannot learn these, and they count against recall", AGAINST_RECALL),
        ("Agents cannot learn these, and they are not scored", UNSCORED),
    ):
        made = [adjustment for adjustment in adjustments if counts[adjustment]]
        if made:
            listed = "; ".join(f"{adjustment} ({counts[adjustment]:,})" for adjustment in made)
            notes.append(f"{effect}: {listed}.")
    return notes
